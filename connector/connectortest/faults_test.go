package connectortest_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

// faulty is a memory connector with one of the faults that the suite is there to catch.
type faulty struct {
	memconn.Config
	fault string
}

type abilities interface {
	connector.Conn
	connector.Iterable
	connector.Finder
	connector.Applier
	connector.Caller
	connector.Pager
	connector.Resumer
}

type faultyConn struct {
	abilities
	fault string
}

func (f faulty) Open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	if f.fault == "dry_run" && env.DryRun {
		f.Table.Add(entry.New().Set("id", entry.Text("stray")))
	}
	conn, err := f.Config.Open(ctx, env)
	return faultyConn{conn.(abilities), f.fault}, err
}

func (c faultyConn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	if c.fault == "find" && link[0][0].Values.String() == "a*c" {
		link = try.Link("name", "abc")
	}
	return c.abilities.Find(ctx, link)
}

func (c faultyConn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	if c.fault == "resume" {
		from.Marks = nil
	}
	return c.abilities.Resume(ctx, from)
}

func TestSuiteCatchesFaults(t *testing.T) {
	if fault := os.Getenv("CONNECTORTEST_FAULT"); fault != "" {
		connectortest.Run(t, connectortest.Subject{Key: "id", Text: "name", New: func(_ *testing.T, entries []*entry.Entry) connector.Connector {
			table := new(memconn.Table)
			table.Add(entries...)
			return faulty{memconn.Config{Table: table}, fault}
		}})
		return
	}
	for _, fault := range []string{"find", "resume", "dry_run"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSuiteCatchesFaults$")
		child.Env = append(os.Environ(), "CONNECTORTEST_FAULT="+fault)
		output, _ := child.CombinedOutput()
		if text := string(output); !strings.Contains(text, "FAIL: TestSuiteCatchesFaults/"+fault) || strings.Count(text, "Faults/") != 1 {
			t.Errorf("want just the test %s to fail:\n%s", fault, output)
		}
	}
}

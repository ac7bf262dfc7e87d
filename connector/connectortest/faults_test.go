package connectortest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/jsonparser"
)

// A fault is named by the test that must catch it, and then by what tells it from that test's other faults.
var faults = []string{
	"find", "resume", "dry_run", "mode_checker", "news_checker", "parser_chooser", "traits filter", "traits stages",
	"locator secret", "locator digest", "locator unstable", "identifier secret", "identifier unstable", "columns", "repeater",
	"witness", "doubt keys", "doubt forgotten", "tree base", "tree circle", "comparer", "predictor", "lasting_IDs", "unique",
	"stager writes", "stager changes", "stager sinks", "gone",
}

const password = "open-sesame-42"

// faulty is a memory connector with every optional ability, and with one of the faults that the suite is there to catch.
type faulty struct {
	Password string `setting:"password,secret"`
	memory   memconn.Config
	fault    string
	// calls makes answers differ that should not.
	calls *atomic.Int32
}

// pick returns wrong if the connector has that fault.
func pick[T any](f faulty, fault string, wrong, right T) T {
	if f.fault == fault {
		return wrong
	}
	return right
}

func (f faulty) Modes() connector.Mode { return f.memory.Modes() }

func (f faulty) CheckMode(connector.Mode) error {
	return pick(f, "mode_checker", errors.New("no"), nil)
}

func (f faulty) CheckNews([]string) error { return pick(f, "news_checker", errors.New("no"), nil) }

func (f faulty) DefaultParser() (parsers.Parser, error) {
	return pick[parsers.Parser](f, "parser_chooser", nil, jsonparser.Config{}), nil
}

func (f faulty) Traits() connector.Traits {
	return connector.Traits{Stages: true, Filter: pick(f, "traits filter", "where", "")}
}

func (f faulty) Location() connector.Location {
	return connector.Location{
		System:    pick(f, "locator secret", password, "people"),
		Base:      pick(f, "locator unstable", fmt.Sprint(f.calls.Add(1)), ""),
		Selection: pick(f, "locator digest", f.Password[:1], ""),
	}
}

type witness string

func (w witness) Incomplete(time.Duration) string { return string(w) }
func (witness) Close() error                      { return nil }

func (f faulty) Open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	if f.fault == "dry_run" && env.DryRun {
		f.memory.Table.Add(try.Entry("id", "stray"))
	}
	if _, err := connector.Share(env, "witness", func() (witness, error) { return pick[witness](f, "witness", "cut", ""), nil }); err != nil {
		return nil, err
	}
	conn, err := f.memory.Open(ctx, env)
	if err != nil {
		return nil, err
	}
	c := &faultyConn{abilities: conn.(abilities), faulty: f, number: f.calls.Add(1)}
	return pick[connector.Conn](f, "traits stages", c, stagingConn{c}), nil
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
	faulty
	number   int32
	readings int
}

func (c *faultyConn) System() string {
	return pick(c.faulty, "identifier secret", password, pick(c.faulty, "identifier unstable", fmt.Sprint(c.number), "people"))
}

func (c *faultyConn) Columns() []string {
	return []string{pick(c.faulty, "columns", "uid", "id"), "name"}
}

func (*faultyConn) Repeatable() bool { return true }

func (c *faultyConn) Base() string { return pick(c.faulty, "tree base", "elsewhere", "top") }

func (c *faultyConn) Parent(id string) string {
	if id == "top" && c.fault != "tree circle" {
		return ""
	}
	return "top"
}

func (c *faultyConn) Rule(_ context.Context, attribute string) (connector.Rule, error) {
	switch {
	case c.fault == "comparer" && attribute == "name":
		return connector.Rule{Key: func(entry.Value) string { return "" }}, nil
	case c.fault == "predictor":
		return connector.Rule{Key: func(v entry.Value) string { return strings.ToLower(v.String()) }}, nil
	}
	return connector.Rule{}, nil
}

func (*faultyConn) Unpredictable(context.Context, []string) (string, error) { return "", nil }

func (*faultyConn) LastingIDs(context.Context) (bool, error) { return true, nil }

func (c *faultyConn) Unique(context.Context, []string) (bool, error) { return c.fault == "unique", nil }

// listed gives records that were read beforehand.
type listed struct {
	connector.Iterator // at its end
	records            []connector.Record
}

func (l *listed) Next(ctx context.Context) (record connector.Record, err error) {
	if len(l.records) == 0 {
		return l.Iterator.Next(ctx)
	}
	record, l.records = l.records[0], l.records[1:]
	return record, nil
}

func list(ctx context.Context, it connector.Iterator) *listed {
	l := &listed{Iterator: it}
	for record, err := it.Next(ctx); err == nil; record, err = it.Next(ctx) {
		l.records = append(l.records, record)
	}
	return l
}

func (c *faultyConn) Iterate(ctx context.Context) (connector.Iterator, error) {
	it, err := c.abilities.Iterate(ctx)
	if c.readings++; err != nil || c.fault != "repeater" || c.readings == 1 {
		return it, err
	}
	l := list(ctx, it)
	l.records[0], l.records[1] = l.records[1], l.records[0]
	return l, nil
}

func (c *faultyConn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	if c.fault == "find" && link[0][0].Values.String() == "a*c" {
		link = try.Link("name", "abc")
	}
	found, err := c.abilities.Find(ctx, link)
	if c.fault == "lasting_IDs" && len(found) == 1 && len(c.memory.Table.Entries()) < 9 {
		found[0].ID = "0" + found[0].ID // as if the rows had moved up
	}
	return found, err
}

func (c *faultyConn) Apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	record, err := c.abilities.Apply(ctx, change)
	if err != nil && c.fault == "gone" {
		err = errors.New(err.Error())
	}
	return record, err
}

func (c *faultyConn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	if c.fault == "resume" {
		from.Marks = nil
	}
	it, err := c.abilities.Resume(ctx, from)
	if err != nil {
		return nil, err
	}
	l := list(ctx, it)
	for _, record := range l.records {
		marks := record.Progress.Marks
		forget := []connector.Mark{{Key: pick(c.faulty, "doubt keys", "other", marks[0].Key)}}
		record.Progress.Doubt = pick(c.faulty, "doubt forgotten", marks, forget)
	}
	return l, nil
}

type stagingConn struct{ *faultyConn }

type sink struct {
	table  *memconn.Table
	number int32
}

func (c stagingConn) Stage(_ context.Context, e *entry.Entry) (connector.Sink, error) {
	switch c.fault {
	case "stager writes":
		c.memory.Table.Add(e)
	case "stager changes":
		e.Remove("name")
	}
	return sink{c.memory.Table, pick(c.faulty, "stager sinks", c.number, 0)}, nil
}

func (s sink) Write(e *entry.Entry) error {
	s.table.Add(e)
	return nil
}

func (sink) Drop() {}

func runSuite(t *testing.T, fault string) {
	connectortest.Run(t, connectortest.Subject{Key: "id", Text: "name", ReportsGone: true,
		New: func(_ *testing.T, entries []*entry.Entry) connector.Connector {
			table := new(memconn.Table)
			table.Add(entries...)
			return faulty{Password: password, memory: memconn.Config{Table: table}, fault: fault, calls: new(atomic.Int32)}
		}})
}

func TestSuitePassesEveryAbility(t *testing.T) { runSuite(t, "") }

func TestSuiteCatchesFaults(t *testing.T) {
	if fault := os.Getenv("CONNECTORTEST_FAULT"); fault != "" {
		runSuite(t, fault)
		return
	}
	for _, fault := range faults {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSuiteCatchesFaults$")
		child.Env = append(os.Environ(), "CONNECTORTEST_FAULT="+fault)
		output, _ := child.CombinedOutput()
		test, _, _ := strings.Cut(fault, " ")
		if text := string(output); !strings.Contains(text, "FAIL: TestSuiteCatchesFaults/"+test+" ") || strings.Count(text, "Faults/") != 1 {
			t.Errorf("with the fault %q, want just the test %s to fail:\n%s", fault, test, output)
		}
	}
}

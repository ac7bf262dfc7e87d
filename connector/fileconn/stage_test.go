package fileconn_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/fixedparser"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/linesparser"
	"github.com/loopline/loopline/parsers/xlsxparser"
	"github.com/loopline/loopline/parsers/xmlparser"
)

func stage(t *testing.T, conn connector.Stager, e *entry.Entry) connector.Sink {
	t.Helper()
	sink, err := conn.Stage(t.Context(), e)
	try.Must(t, err)
	return sink
}

func TestStageFailsAsWritingWould(t *testing.T) {
	good, several := try.Entry("dn", "a=1"), entry.New().Set("dn", entry.List(entry.Text("a"), entry.Text("b")))
	for name, c := range map[string]struct {
		parser parsers.Parser
		bad    *entry.Entry
		want   string
	}{
		"unknown column": {csvparser.Config{}, try.Entry("other", "1"), "has no column"},
		"several values": {csvparser.Config{}, several, "set separator"},
		"csv encoding":   {csvparser.Config{Encoding: "latin1"}, try.Entry("dn", "☃"), "cannot hold"},
		"json encoding":  {jsonparser.Config{Encoding: "latin1"}, try.Entry("dn", "☃"), "cannot hold"},
		"jsonl encoding": {jsonparser.Lines{Encoding: "latin1"}, try.Entry("dn", "☃"), "cannot hold"},
		"too wide":       {fixedparser.Config{Columns: []string{"dn:3"}}, try.Entry("dn", "1234"), "longer than its column"},
		"xml name":       {xmlparser.Config{}, try.Entry("a b", "1"), "does not allow this name"},
		"cell":           {xlsxparser.Config{}, try.Entry("dn", "\x01"), `attribute "dn"`},
		"line break":     {linesparser.Config{Attribute: "dn"}, try.Entry("dn", "a\nb"), "line break"},
	} {
		t.Run(name, func(t *testing.T) {
			writer, err := c.parser.NewWriter(io.Discard, parsers.WriteOptions{})
			try.Must(t, err)
			defer writer.Close()
			try.Must(t, writer.Write(good))
			want := writer.Write(c.bad)
			try.Fails(t, want, c.want)

			host, config := try.Host(t), fileconn.Config{FilePath: filepath.Join(t.TempDir(), "out"), Parser: c.parser}
			conn := try.Open[connector.Stager](t, config, host.Env(connector.Add))
			for range 2 { // before the file has a writer, and after
				sink := stage(t, conn, good)
				_, err = conn.Stage(t.Context(), c.bad)
				try.Equal(t, fmt.Sprint(err), want.Error())
				try.Must(t, sink.Write(good))
			}
			stage(t, conn, good).Drop()
			try.Must(t, host.Publish(t.Context()))
			try.Equal(t, try.Read(t, config).Values("dn"), "a=1 a=1")
		})
	}
}

func TestStageLooksAtTheFile(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	refusals := map[string]string{
		try.Write(t, dir, "a.json", "[]"):                          "cannot be appended to",
		try.Write(t, dir, "a.csv", "other\n"):                      "has no column",
		filepath.Join(dir, "new", strings.Repeat("n", 300)+".csv"): "cannot write",
	}
	if _, err := os.Stat("/proc/self"); err == nil {
		refusals["/proc/self/new/a.csv"] = "cannot write"
	}
	for path, want := range refusals {
		_, err := try.Open[connector.Stager](t, appending(path), host.Env(connector.Add)).Stage(t.Context(), try.Entry("n", "1"))
		try.Fails(t, err, want)
	}
	stage(t, try.Open[connector.Stager](t, appending(filepath.Join(dir, "new", "b.csv")), host.Env(connector.Add)), try.Entry("n", "1")).Drop()
	try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))
	try.Equal(t, try.Names(t, dir)+" "+try.Text(t, dir, "a.json")+" "+try.Text(t, dir, "a.csv"), "a.csv a.json [] other\n")
}

func TestColumnsOfStagedRows(t *testing.T) {
	wide, narrow, other := try.Entry("a", "1", "b", "2"), try.Entry("a", "3"), try.Entry("c", "4")
	for name, c := range map[string]struct {
		play func(*testing.T, connector.Stager) error
		want string
	}{
		"the first is dropped": {func(t *testing.T, conn connector.Stager) error {
			stage(t, conn, wide).Drop()
			return stage(t, conn, other).Write(other)
		}, "c\n4\n"},
		"the first is dropped late": {func(t *testing.T, conn connector.Stager) error {
			first, second := stage(t, conn, wide), stage(t, conn, narrow)
			first.Drop()
			return second.Write(narrow)
		}, "a\n3\n"},
		"the first is refused": {func(t *testing.T, conn connector.Stager) error {
			_, err := conn.Stage(t.Context(), entry.New().Set("a", entry.List(entry.Int(1), entry.Int(2))))
			try.Fails(t, err, "separator")
			return stage(t, conn, other).Write(other)
		}, "c\n4\n"},
		"the first is overtaken": {func(t *testing.T, conn connector.Stager) error {
			first := stage(t, conn, wide)
			_, err := conn.(connector.Applier).Apply(t.Context(), connector.Change{Operation: entry.Add, Entry: narrow})
			return errors.Join(err, conn.(connector.Conn).Close(), first.Write(wide))
		}, "a,b\n3,\n1,2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, host := t.TempDir(), try.Host(t)
			var out strings.Builder
			for _, config := range []fileconn.Config{file(filepath.Join(dir, "a.csv")), appending(filepath.Join(dir, "b.csv")), {Writer: &out, Parser: csvparser.Config{}}} {
				try.Must(t, c.play(t, try.Open[connector.Stager](t, config, host.Env(connector.Add))))
			}
			try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))
			for _, got := range []string{try.Text(t, dir, "a.csv"), try.Text(t, dir, "b.csv"), out.String()} {
				try.Equal(t, got, c.want)
			}
		})
	}
}

func TestFileThatLostAllItsRows(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	open := func(name string, byParams bool) connector.Stager {
		env := host.Env(connector.Add)
		env.Attributes, env.ByParams = []string{"n"}, byParams
		return try.Open[connector.Stager](t, file(try.Write(t, dir, name, "old")), env)
	}
	row := try.Entry("n", "1")
	stage(t, open("dropped.csv", true), row).Drop()
	stage(t, open("static.csv", false), row).Drop()
	open("idle.csv", true)
	_, err := open("refused.csv", true).Stage(t.Context(), try.Entry("other", "1"))
	try.Fails(t, err, "has no column")
	partly := open("partly.csv", true)
	stage(t, partly, row).Drop()
	try.Must(t, stage(t, partly, row).Write(row))
	try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))
	for name, want := range map[string]string{"dropped.csv": "old", "refused.csv": "old", "static.csv": "n\n", "idle.csv": "n\n", "partly.csv": "n\n1\n"} {
		try.Equal(t, name+" "+try.Text(t, dir, name), name+" "+want)
	}
}

func TestStagingForManyFiles(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	var configs []fileconn.Config
	for i := range 100 {
		at := func(name string) string { return filepath.Join(dir, fmt.Sprint(i, name)) }
		configs = append(configs, file(at(".csv")), appending(at(".json")), appending(at(".csv.gz")))
	}
	before, _ := os.ReadDir("/proc/self/fd")
	row := try.Entry("n", "1")
	for range 2 {
		var sinks []connector.Sink
		for _, config := range configs {
			sinks = append(sinks, stage(t, try.Open[connector.Stager](t, config, host.Env(connector.Add)), row))
		}
		again := try.Open[connector.Stager](t, configs[0], host.Fiber().Env(connector.Add))
		_, err := again.Stage(t.Context(), try.Entry("other", "1"))
		try.Fails(t, err, "has no column")
		try.Equal(t, stage(t, again, row), sinks[0])
		sinks[0].Drop()
		var fibers sync.WaitGroup
		for _, sink := range sinks {
			fibers.Go(func() { try.Equal(t, sink.Write(row), nil) })
		}
		fibers.Wait()
		try.Must(t, host.Commit(t.Context()))
	}
	if after, _ := os.ReadDir("/proc/self/fd"); len(after)-len(before) > 140 {
		t.Errorf("%d more descriptors are open", len(after)-len(before))
	}
	try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))
	for _, config := range configs {
		try.Equal(t, try.Read(t, config).Values("n"), "1 1")
	}
}

func BenchmarkStageRow(b *testing.B) {
	row := try.Entry("a", "12345", "b", "some name", "c", "a@example.test", "d", "12.50", "e", "2020-01-01")
	conn := try.Open[connector.Stager](b, file(filepath.Join(b.TempDir(), "out.csv")), try.Host(b).Env(connector.Add))
	b.ReportAllocs()
	for b.Loop() {
		sink, err := conn.Stage(b.Context(), row)
		if err == nil {
			err = sink.Write(row)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

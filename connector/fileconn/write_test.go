package fileconn_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/xlsxparser"
)

func add(t *testing.T, env connector.Env, config fileconn.Config, values ...string) {
	t.Helper()
	conn := try.Open[connector.Applier](t, config, env)
	for _, value := range values {
		_, err := conn.Apply(t.Context(), try.Add("n", value))
		try.Must(t, err)
	}
}

func run(t *testing.T, config fileconn.Config, values ...string) {
	t.Helper()
	host := try.Host(t)
	env := host.Env(connector.Add)
	env.Attributes = []string{"n"}
	add(t, env, config, values...)
	try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))
}

func TestReplacedFileAppearsOnlyWhenPublished(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	path := try.Write(t, dir, "a.csv", "old")
	add(t, host.Env(connector.Add), file(path), "1")
	try.Must(t, errors.Join(host.Commit(t.Context()), host.Close()))
	try.Equal(t, try.Names(t, dir)+" "+try.Text(t, path), "a.csv old")

	try.Write(t, dir, filepath.Base(move.WorkFile(path, "-99999999-KILLED-X.tmp")), "")
	run(t, file(path))
	try.Equal(t, try.Names(t, dir)+" "+try.Text(t, path), "a.csv n\n")

	for _, name := range []string{"new/b.csv.gz", "new/b.jsonl.gz", "new/b.json"} {
		for _, values := range [][]string{{"1", "2"}, nil} {
			run(t, file(filepath.Join(dir, name)), values...)
			got := try.Read(t, file(filepath.Join(dir, name)))
			try.Must(t, got.Err)
			try.Equal(t, got.Values("n"), strings.Join(values, " "))
		}
	}
}

func TestLinksPermissionsAndDevices(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these are of Unix")
	}
	dir, host := t.TempDir(), try.Host(t)
	path, link := try.Write(t, dir, "a.csv", "old"), filepath.Join(dir, "link.csv")
	try.Must(t, errors.Join(os.Chmod(path, 0o440), os.Symlink("a.csv", link)))
	add(t, host.Env(connector.Add), file(link), "1")
	add(t, host.Env(connector.Add), file(path), "2")
	_, err := appending(path).Open(t.Context(), host.Env(connector.Add))
	try.Fails(t, err, "append:")
	try.Must(t, host.Publish(t.Context()))
	info, err := os.Lstat(path)
	try.Must(t, err)
	try.Equal(t, fmt.Sprint(info.Mode(), " ", try.Text(t, path)), "-r--r----- n\n1\n2\n")

	pipe := filepath.Join(dir, "pipe.csv")
	try.Must(t, exec.CommandContext(t.Context(), "mkfifo", pipe).Run())
	read := make(chan []byte)
	go func() {
		data, _ := os.ReadFile(pipe)
		read <- data
	}()
	run(t, file(pipe), "1")
	try.Equal(t, string(<-read), "n\n1\n")
}

func TestDryRunCreatesNothing(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	env := host.Env(connector.Add)
	env.DryRun, env.Dir = true, dir
	add(t, env, file("new/a.csv"))
	try.Must(t, host.Publish(t.Context()))
	try.Equal(t, try.Names(t, dir), "")
}

func TestAppend(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	path := try.Write(t, dir, "a.csv", "n\r\n1")
	conn := try.Open[connector.Applier](t, appending(path), host.Env(connector.Add))
	for _, want := range []string{"n\r\n1\r\n2\r\n", "n\r\n1\r\n2\r\n2\r\n"} { // a server keeps the connection
		_, err := conn.Apply(t.Context(), try.Add("n", "2"))
		try.Must(t, errors.Join(err, host.Commit(t.Context())))
		try.Equal(t, try.Text(t, path), want)
		try.Must(t, host.Close())
	}
	document := try.Write(t, dir, "a.json", "[]")
	_, err := try.Open[connector.Applier](t, appending(document), host.Env(connector.Add)).Apply(t.Context(), try.Add("n", "1"))
	try.Fails(t, err, "cannot be appended to")
	try.Must(t, host.Close())
	try.Equal(t, try.Text(t, document), "[]")
}

func TestTornWriteIsCutOff(t *testing.T) {
	for _, name := range []string{"a.csv", "a.csv.gz"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		run(t, appending(path), "1")
		killed := connectortest.NewHost()
		var long strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&long, "x%d,\n", i*i*7919)
		}
		add(t, killed.Env(connector.Add), appending(path), long.String())
		try.Must(t, killed.Commit(t.Context()))
		note := try.Text(t, move.WorkFile(path, ".append"))
		try.Must(t, errors.Join(killed.Close(), os.Truncate(path, 4096)))
		try.Write(t, dir, filepath.Base(move.WorkFile(path, ".append")), note)

		run(t, appending(path), "2")
		got := try.Read(t, file(path))
		try.Must(t, got.Err)
		try.Equal(t, got.Values("n")+" "+try.Names(t, dir), "1 2 "+name)
	}
}

func TestManyFilesFromManyFibers(t *testing.T) {
	dir, host := t.TempDir(), try.Host(t)
	var configs []fileconn.Config
	for i := range 70 {
		at := func(name string) string { return filepath.Join(dir, fmt.Sprint(i, name)) }
		configs = append(configs, file(at(".csv")), file(at(".json")), file(at(".csv.gz")), appending(at("a.csv")))
	}
	before, _ := os.ReadDir("/proc/self/fd")
	var fibers sync.WaitGroup
	for range 3 {
		env := host.Fiber().Env(connector.Add)
		fibers.Go(func() {
			for _, config := range configs {
				conn, err := config.Open(t.Context(), env)
				if err == nil {
					_, err = conn.(connector.Applier).Apply(t.Context(), try.Add("n", "1"))
				}
				try.Equal(t, err, nil)
			}
		})
	}
	fibers.Wait()
	for _, config := range configs {
		add(t, host.Env(connector.Add), config, "2")
	}
	if after, _ := os.ReadDir("/proc/self/fd"); len(after)-len(before) > 140 {
		t.Errorf("%d more descriptors are open", len(after)-len(before))
	}
	try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))
	for _, config := range configs {
		got := try.Read(t, config)
		try.Must(t, got.Err)
		try.Equal(t, got.Values("n"), "1 1 1 2")
	}
	try.Equal(t, len(strings.Fields(try.Names(t, dir))), len(configs))
}

func TestStreams(t *testing.T) {
	var out strings.Builder
	host := try.Host(t)
	env := host.Env(connector.Add)
	env.Stdout = &out
	for _, value := range []string{"1", "2"} {
		add(t, env, fileconn.Config{FilePath: "-", Parser: csvparser.Config{}}, value)
		out.WriteString("log\n")
	}
	add(t, env, fileconn.Config{Writer: &out, Parser: jsonparser.Config{}})
	try.Must(t, host.Close())
	try.Equal(t, out.String(), "n\n1\nlog\n2\nlog\n") // a failed run gives no empty document

	out.Reset()
	run(t, fileconn.Config{Writer: &out, Parser: jsonparser.Config{}})
	try.Equal(t, strings.TrimSpace(out.String()), "[]")
}

func TestSheetsOnOneWriterMakeOneWorkbook(t *testing.T) {
	var out bytes.Buffer
	host := try.Host(t)
	env := host.Env(connector.Add)
	env.Attributes = []string{"n"}
	sheet := func(name string) fileconn.Config {
		return fileconn.Config{Writer: &out, Parser: xlsxparser.Config{Sheet: name}}
	}
	add(t, env, sheet("A"))
	add(t, env, sheet("B"))
	add(t, env, sheet("C"), "3")
	add(t, env, sheet("Empty"))
	add(t, env, sheet("B"), "2")
	add(t, env, sheet("A"), "1")
	_, err := sheet("b").Open(t.Context(), env)
	try.Fails(t, err, "letter case")
	try.Must(t, errors.Join(host.Publish(t.Context()), host.Close()))

	for name, want := range map[string]string{"*": "1 2 3", "B": "2", "Empty": ""} {
		got := try.Read(t, fileconn.Config{Reader: bytes.NewReader(out.Bytes()), Parser: xlsxparser.Config{Sheet: name}})
		try.Must(t, got.Err)
		try.Equal(t, got.Values("n"), want)
	}
}

func TestFailedRunLeavesAStreamUnfinished(t *testing.T) {
	var out strings.Builder
	host := try.Host(t)
	add(t, host.Env(connector.Add), fileconn.Config{Writer: &out, Parser: jsonparser.Config{}}, "1")
	try.Must(t, host.Close())
	try.Equal(t, out.String(), "[\n"+`{"n":"1"}`)
}

func BenchmarkCopyRow(b *testing.B) {
	dir, host := b.TempDir(), try.Host(b)
	from := try.Write(b, dir, "in.csv", "a,b,c,d,e\n"+strings.Repeat("12345,some name,a@example.test,12.50,2020-01-01\n", b.N))
	it, err := try.Open[connector.Iterable](b, file(from), host.Env(connector.Iterate)).Iterate(b.Context())
	try.Must(b, err)
	defer it.Close()
	to := try.Open[connector.Applier](b, file(filepath.Join(dir, "out.csv")), host.Env(connector.Add))
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N {
		record, err := it.Next(b.Context())
		if err == nil {
			_, err = to.Apply(b.Context(), connector.Change{Operation: entry.Add, Entry: record.Entry})
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

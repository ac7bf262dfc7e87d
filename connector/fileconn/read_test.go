package fileconn_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/jsonparser"
)

func Example() {
	ctx := context.Background()
	upload := fileconn.Config{FilePath: "people.csv", Reader: strings.NewReader("uid;name\nal;Al\n"), Parser: csvparser.Config{}}
	host := connectortest.NewHost()
	defer host.Close()
	conn, err := upload.Open(ctx, host.Env(connector.Iterate))
	if err != nil {
		log.Panic(err)
	}
	defer conn.Close()
	it, err := conn.(connector.Iterable).Iterate(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer it.Close()
	record, err := it.Next(ctx)
	fmt.Println(record.Entry.String("name"), record.Place, err)
	// Output: Al people.csv:2 <nil>
}

func file(path string) fileconn.Config {
	return fileconn.Config{FilePath: path, ByExtension: map[string]parsers.Parser{
		".csv": csvparser.Config{}, ".json": jsonparser.Config{}, ".jsonl": jsonparser.Lines{},
	}}
}

func appending(path string) fileconn.Config {
	config := file(path)
	config.Append = new(true)
	return config
}

func packed(text string) string {
	var data bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	_, _ = io.WriteString(zip, text)
	zip.Close()
	return data.String()
}

func TestConformance(t *testing.T) {
	for name, pack := range map[string]func(string) string{"a.jsonl": strings.Clone, "A.JSONL.GZ": packed} {
		t.Run(name, func(t *testing.T) {
			connectortest.Run(t, connectortest.Subject{Key: "id", Text: "name", New: func(t *testing.T, entries []*entry.Entry) connector.Connector {
				return appending(try.Write(t, t.TempDir(), name, pack(try.Lines(entries))))
			}})
		})
	}
}

func TestBrokenSources(t *testing.T) {
	dir, whole := t.TempDir(), packed("n\n1\n2\n")
	for size := range len(whole) {
		try.Fails(t, try.Read(t, file(try.Write(t, dir, "cut.csv.gz", whole[:size]))).Err, "cut short")
	}
	try.Fails(t, try.Read(t, file(try.Write(t, dir, "plain.csv.gz", "n\n1\n2\n3\n4\n5\n6\n"))).Err, "not gzip")
	try.Fails(t, try.Read(t, file(filepath.Join(dir, "missing.csv"))).Err, "missing.csv")
	_, err := file("a.txt").DefaultParser()
	try.Fails(t, err, "parser:", "a.txt", ".csv")
}

func TestDenseGzip(t *testing.T) {
	dir, member := t.TempDir(), packed(strings.Repeat("1"+strings.Repeat(" ", 1022)+"\n", 1<<10))
	read := func(members int) try.Reading {
		config := file(try.Write(t, dir, "a.csv.gz", packed("n\n")+strings.Repeat(member, members)))
		config.MaxGzipRatio = 10
		return try.Read(t, config)
	}
	within, past := read(2), read(40)
	try.Must(t, within.Err)
	try.Equal(t, strings.Count(within.Values("n"), "1"), 2<<10)
	try.Fails(t, past.Err, "maxGzipRatio")
	if rows := strings.Count(past.Values("n"), "1"); rows > 100 {
		t.Errorf("%d rows came before the refusal", rows)
	}
}

func TestReadingKeepsToTheSizeAtItsStart(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{"n\n1\n2\n3\n": "<nil>", "n\n1\n": "cut short"} {
		config := file(try.Write(t, dir, "a.csv", "n\n1\n2\n"))
		it, err := try.Open[connector.Iterable](t, config, try.Host(t).Env(connector.Iterate)).Iterate(t.Context())
		try.Write(t, dir, "a.csv", text)
		got := try.Drain(t, it, err)
		if !strings.Contains(fmt.Sprint(got.Err), want) || len(got.Records) > 2 {
			t.Errorf("%q gives %q, %v", text, got.Values("n"), got.Err)
		}
	}
}

func TestStandardInput(t *testing.T) {
	env := try.Host(t).Env(connector.Iterate)
	input, writer := io.Pipe()
	defer writer.Close()
	env.Stdin = input
	conn := try.Open[connector.Iterable](t, fileconn.Config{FilePath: "-", Parser: jsonparser.Lines{}}, env)
	it, err := conn.Iterate(t.Context())
	try.Must(t, err)
	defer it.Close()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, cancel)
	_, err = it.Next(ctx)
	try.Equal(t, errors.Is(err, context.Canceled), true)
	_, err = conn.Iterate(t.Context())
	try.Fails(t, err, "only once")
}

func TestAReaderNeedsANameToBeAZip(t *testing.T) {
	config := fileconn.Config{Reader: strings.NewReader("PK"), Member: "*.csv", Parser: csvparser.Config{}}
	_, err := config.Open(t.Context(), try.Host(t).Env(connector.Iterate))
	try.Fails(t, err, "FilePath", ".zip")
}

type countedFS struct {
	fstest.MapFS
	opened int
}

func (c *countedFS) Open(name string) (fs.File, error) {
	c.opened++
	return c.MapFS.Open(name)
}

func TestLookupReadsOnceUntilTheFileChanges(t *testing.T) {
	host, config, files := try.Host(t), file("a.csv"), &countedFS{MapFS: fstest.MapFS{}}
	config.FS = files
	find := func(text string) (int, error) {
		files.MapFS["a.csv"] = &fstest.MapFile{Data: []byte(text)}
		found, err := try.Open[connector.Finder](t, config, host.Env(connector.Lookup)).Find(t.Context(), try.Link("n", "1"))
		return len(found), err
	}
	for i, text := range []string{"n,m\n1,a\n", "n,m\n1,a\n", "n,m\n1,a\n1,b\n"} {
		count, err := find(text)
		try.Must(t, err)
		try.Equal(t, [2]int{count, files.opened}, [2]int{1 + i/2, 1 + i/2})
	}
	_, err := find("n,m\n1,a\n2,b,c\n3,d\n")
	try.Fails(t, err, "a.csv:3")
}

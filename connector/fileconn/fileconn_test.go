package fileconn_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/xlsxparser"
)

// State is stored under a location, so these texts must never change.
func TestLocation(t *testing.T) {
	tabs := csvparser.Config{Delimiter: "tab"}
	for _, c := range []struct {
		config fileconn.Config
		want   connector.Location
	}{
		{file("./a.csv"), connector.Location{Path: "./a.csv"}},
		{fileconn.Config{FilePath: "a.csv", Parser: csvparser.Config{MaxRecordSize: 9}, Append: new(true), MaxGzipRatio: 5}, connector.Location{Path: "a.csv"}},
		{fileconn.Config{FilePath: "a.tsv", ByExtension: map[string]parsers.Parser{".tsv": tabs}}, connector.Location{Path: "a.tsv", Selection: `parser.delimiter="tab"`}},
		{fileconn.Config{FilePath: "a.tsv", Parser: tabs}, connector.Location{Path: "a.tsv", Selection: `parser.delimiter="tab"`}},
		{fileconn.Config{FilePath: "a.xlsx", Parser: xlsxparser.Config{Sheet: "B"}}, connector.Location{Path: "a.xlsx", Selection: `parser.sheet="B"`}},
		{file("-"), connector.Location{System: "standard stream"}},
		{file(""), connector.Location{}},
		{fileconn.Config{FilePath: "./a.csv", FS: fstest.MapFS{}}, connector.Location{Selection: `filePath="a.csv"`}},
		{fileconn.Config{FilePath: "a.csv", Reader: strings.NewReader("")}, connector.Location{Selection: `filePath="a.csv"`}},
		{fileconn.Config{FilePath: "a.csv", Writer: io.Discard}, connector.Location{Selection: `filePath="a.csv"`}},
	} {
		try.Equal(t, c.config.Location(), c.want)
	}
}

func TestTraitsAndNews(t *testing.T) {
	type facts struct{ replaces, stages, jsonLines, refusesNews bool }
	for _, c := range []struct {
		config fileconn.Config
		want   facts
	}{
		{file("a.csv"), facts{replaces: true, stages: true, refusesNews: true}},
		{file("a.json"), facts{replaces: true, stages: true, refusesNews: true}},
		{fileconn.Config{FilePath: "a", Parser: jsonparser.Lines{}, Append: new(false)}, facts{replaces: true, stages: true, jsonLines: true}},
		{appending("a.jsonl.gz"), facts{stages: true, jsonLines: true}},
		{file(os.DevNull), facts{stages: true}},
		{fileconn.Config{Writer: io.Discard}, facts{stages: true}},
		{file("-"), facts{}},
		{file("/dev/stdout"), facts{}},
	} {
		traits := c.config.Traits()
		try.Equal(t, facts{traits.Replaces, traits.Stages, traits.JSONLines, c.config.CheckNews(nil) != nil}, c.want)
	}
	try.Fails(t, file("a.csv").CheckNews([]string{"parser"}), "append: true", "append: false")
	try.Must(t, errors.Join(file("").CheckNews([]string{"filePath"}), file("a.csv").CheckNews([]string{"append"})))
}

func TestWitness(t *testing.T) {
	iterate := func(t *testing.T, config fileconn.Config, env connector.Env) {
		it, err := try.Open[connector.Iterable](t, config, env).Iterate(t.Context())
		try.Must(t, try.Drain(t, it, err).Err)
	}
	lookUp := func(t *testing.T, config fileconn.Config, env connector.Env) {
		_, err := try.Open[connector.Finder](t, config, env).Find(t.Context(), try.Link("n", "1"))
		try.Must(t, err)
	}
	grow := func(t *testing.T, env connector.Env) { try.Write(t, env.Dir, "a.csv", "n\n1\n2\n") }
	const changed = "a.csv has changed since it was read"
	for name, c := range map[string]struct {
		play func(t *testing.T, read, write connector.Env, files *witness.Files)
		want string
	}{
		"unchanged": {func(t *testing.T, read, _ connector.Env, _ *witness.Files) { iterate(t, file("a.csv"), read) }, ""},
		"iterated": {func(t *testing.T, read, _ connector.Env, _ *witness.Files) {
			iterate(t, file("a.csv"), read)
			grow(t, read)
		}, changed},
		"looked up from a kept index": {func(t *testing.T, read, _ connector.Env, files *witness.Files) {
			lookUp(t, file("a.csv"), read)
			try.Equal(t, files.Incomplete(0), "")
			lookUp(t, file("a.csv"), read)
			grow(t, read)
		}, changed},
		"in an FS": {func(t *testing.T, read, _ connector.Env, _ *witness.Files) {
			config, held := file("a.csv"), &fstest.MapFile{Data: []byte("n\n")}
			config.FS = fstest.MapFS{"a.csv": held}
			iterate(t, config, read)
			held.Data = []byte("n\n1\n")
		}, changed},
		"resumed": {func(t *testing.T, read, _ connector.Env, _ *witness.Files) {
			it, err := try.Open[connector.Resumer](t, file("a.csv"), read).Resume(t.Context(), connector.Position{})
			try.Must(t, try.Drain(t, it, err).Err)
			grow(t, read)
		}, ""},
		"appended to by the run": {func(t *testing.T, read, write connector.Env, _ *witness.Files) {
			iterate(t, file("a.csv"), read)
			add(t, write, appending("./a.csv"), "2")
			iterate(t, file("a.csv"), read)
		}, ""},
		"replaced by the run": {func(t *testing.T, read, write connector.Env, _ *witness.Files) {
			iterate(t, file("a.csv"), read)
			add(t, write, file("a.csv"), "2")
		}, ""},
		"changed before the run replaced it": {func(t *testing.T, read, write connector.Env, _ *witness.Files) {
			iterate(t, file("a.csv"), read)
			add(t, write, file("a.csv"), "2")
			grow(t, read)
		}, changed},
	} {
		t.Run(name, func(t *testing.T) {
			host := try.Host(t)
			read := host.Env(connector.Iterate)
			read.Dir, read.InfersDeletes = t.TempDir(), true
			write := read
			write.Mode = connector.Add
			try.Write(t, read.Dir, "a.csv", "n\n1\n")
			files, err := witness.Of(read)
			try.Must(t, err)
			c.play(t, read, write, files)
			try.Must(t, host.Publish(t.Context()))
			try.Equal(t, files.Incomplete(0), c.want)
		})
	}
}

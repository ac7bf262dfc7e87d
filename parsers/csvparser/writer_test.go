package csvparser_test

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/jsonparser"
)

func TestWriteMarksAndRepeatedColumns(t *testing.T) {
	twice := []string{"a", "b", "a"}
	for _, c := range []struct {
		config             csvparser.Config
		existing, in, want string
	}{
		{csvparser.Config{BOM: true}, "", `{"a":"é"}`, "\ufeffa\né\n"},
		{csvparser.Config{BOM: true}, "\ufeffa\n1\n", `{"a":"2"}`, "2\n"},
		{csvparser.Config{BOM: true, Encoding: "utf-16"}, "", `{"a":"1"}`, "\xff\xfea\x00\n\x001\x00\n\x00"},
		{csvparser.Config{BOM: true, Encoding: "utf-16be"}, "", `{"a":"1"}`, "\xfe\xff\x00a\x00\n\x001\x00\n"},
		{csvparser.Config{BOM: true, Encoding: "windows-1252"}, "", `{"a":"1"}`, "bom: encoding windows-1252 has no"},
		{csvparser.Config{Columns: twice}, "", `{"a":["x","y"],"b":1}` + "\n" + `{"a":"z"}`, "a,b,a\nx,1,y\nz,,\n"},
		{csvparser.Config{}, "a,b,a\n", `{"a":["x","y"],"b":1}`, "x,1,y\n"},
		{csvparser.Config{Columns: twice, Separator: "|"}, "", `{"a":["x","y","z"]}`, "a,b,a\nx|y|z,,\n"},
	} {
		var options parsers.WriteOptions
		if c.existing != "" {
			options.Existing = strings.NewReader(c.existing)
		}
		got, err := readtest.Convert(jsonparser.Lines{}, c.in, c.config, options)
		if err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want %q", c.in, got, err, c.want)
		}
	}
}

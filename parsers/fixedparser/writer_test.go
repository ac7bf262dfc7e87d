package fixedparser_test

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/fixedparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/jsonparser"
)

func TestAHeaderIsWrittenOnceAndCutToItsColumns(t *testing.T) {
	config := fixedparser.Config{Columns: []string{"id:3", ":1", "fullname:5"}, Header: true}
	const in, header, row = `{"id":"1","fullname":"Zoë"}`, "id  fulln\n", "1   Zoë  \n"
	if got, err := readtest.Convert(jsonparser.Lines{}, in, config, parsers.WriteOptions{}); got != header+row || err != nil {
		t.Errorf("a new file: got %q, %v", got, err)
	}
	if got, err := readtest.Convert(jsonparser.Lines{}, in, config, parsers.WriteOptions{Existing: strings.NewReader(header + row)}); got != row || err != nil {
		t.Errorf("appending: got %q, %v", got, err)
	}
	readtest.Check(t, []readtest.Case{{Parser: config, In: header + row, Want: in}})
}

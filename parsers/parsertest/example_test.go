package parsertest_test

import (
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/parsertest"
)

func ExampleRun() {
	var t *testing.T // that of your test
	parsertest.Run(t, parsertest.Subject{
		Parser:       jsonparser.Config{},
		Entries:      []*entry.Entry{entry.New().SetString("id", "007")},
		RefusesEmpty: true,
		ShowsCuts:    true,
	})
}

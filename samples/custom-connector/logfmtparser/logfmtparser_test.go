package logfmtparser_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/custom-connector/logfmtparser"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/parsertest"
)

func TestContract(t *testing.T) {
	parsertest.Run(t, parsertest.Subject{
		Parser: logfmtparser.Config{},
		Entries: []*entry.Entry{
			entry.New().SetString("id", "007").SetString("name", "Zoë \"Z\"\nExample"),
			entry.New().Set("mail", entry.Texts("a@example.com", "b=c", "")),
		},
	})
}

func TestABadLineFailsAlone(t *testing.T) {
	reader, _ := logfmtparser.Config{}.NewReader(strings.NewReader("a=\"open\n\na=1\n"))
	_, line, err := reader.Read()
	if _, bad := errors.AsType[*parsers.BadRecord](err); !bad || line != 1 {
		t.Errorf("got %v on line %d", err, line)
	}
	if e, line, err := reader.Read(); e.String("a") != "1" || line != 3 {
		t.Errorf("got %v, %v on line %d", e, err, line)
	}
}

package linesparser_test

import (
	"testing"

	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/linesparser"
)

func cases() []readtest.Case {
	return []readtest.Case{
		{Parser: linesparser.Config{}, In: "a\r\n\r\n b", Want: `{"line":"a"} {"line":" b"}`},
		{Parser: linesparser.Config{KeepEmpty: true}, In: "\na\n", Want: `{"line":""} {"line":"a"}`},
	}
}

func TestRead(t *testing.T) { readtest.Check(t, cases()) }

func FuzzRead(f *testing.F) { readtest.Fuzz(f, cases()) }

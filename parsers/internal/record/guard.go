package record

import (
	"errors"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// End makes a reader's end, good or bad, final: reading on after a broken source can never reach [io.EOF].
type End struct {
	line int
	err  error
}

// Read calls read, unless an earlier call has ended the document.
func (end *End) Read(read func() (*entry.Entry, int, error)) (*entry.Entry, int, error) {
	if end.err != nil {
		return nil, end.line, end.err
	}
	e, line, err := read()
	if err != nil {
		if _, bad := errors.AsType[*parsers.BadRecord](err); !bad {
			end.line, end.err = line, err
		}
	}
	return e, line, err
}

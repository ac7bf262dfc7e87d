package sqlconn

import (
	"errors"
	"fmt"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

// A position is a cursor value that all lower rows have been read with, and the digests of the rows that were read at or above
// it, since more may yet come there. Each mark starts with the version.
const (
	// cursorMark holds the value and one digest as cells.
	cursorMark = "cursor"
	// Each further digest follows tiePrefix in the key of a mark of its own.
	tiePrefix = "tie "
	// waitingMark holds an [unsettled] value, its sessions and the end of its transaction IDs as cells.
	waitingMark   = "waiting"
	cursorVersion = "1"
)

type position struct {
	// value is nil until one is settled.
	value any
	// known has the stored digests. It is true for those with a mark of their own.
	known   map[string]bool
	waiting *unsettled
}

func loadPosition(marks map[string][]byte) (*position, error) {
	p := &position{known: map[string]bool{}}
	if stored, ok := marks[cursorMark]; ok {
		cells, err := parseMark(stored, 2)
		if err != nil {
			return nil, err
		}
		p.value = cells[0]
		p.known[fmt.Sprint(cells[1])] = false
	}
	if stored, ok := marks[waitingMark]; ok {
		cells, err := parseMark(stored, 3)
		if err != nil {
			return nil, err
		}
		end, _ := cells[2].(int64)
		p.waiting = &unsettled{cells[0], dialect.Writers{Sessions: fmt.Sprint(cells[1]), End: end}}
	}
	for key := range marks {
		if digest, ok := strings.CutPrefix(key, tiePrefix); ok {
			p.known[digest] = true
		}
	}
	return p, nil
}

func parseMark(stored []byte, count int) ([]any, error) {
	cells, ok := strings.CutPrefix(string(stored), cursorVersion+" ")
	if !ok {
		return nil, errors.New("the stored position is in a format that this release cannot read; use a later Loopline")
	}
	return schema.ParseCells(cells, count)
}

func newMark(key string, cells ...any) connector.Mark {
	return connector.Mark{Key: key, Value: schema.AppendCells(append(make([]byte, 0, 96), cursorVersion+" "...), cells)}
}

func tieMark(digest string) connector.Mark {
	return connector.Mark{Key: tiePrefix + digest, Value: []byte(cursorVersion)}
}

// markWaiting returns the marks that replace what the position waits for. That may be nil.
func (p *position) markWaiting(waiting *unsettled) []connector.Mark {
	switch waiting {
	case p.waiting:
		return nil
	case nil:
		return []connector.Mark{{Key: waitingMark}}
	}
	return []connector.Mark{newMark(waitingMark, waiting.value, waiting.Sessions, waiting.End)}
}

package stage

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

type countingSink struct {
	connector.Sink
	rows int
}

func (s *countingSink) Write(*entry.Entry) error {
	s.rows++
	return nil
}

func TestRowsLeaveMemoryOnceTheyFillIt(t *testing.T) {
	var rows Rows
	sink, row := &countingSink{}, entry.New().Set("text", entry.Text(strings.Repeat("x", MemoryBytes/3)))
	for range 8 {
		if err := rows.Add(Kind{Sink: sink}, row, 0); err != nil {
			t.Fatal(err)
		}
	}
	if rows.spool.Len() != 6 || len(rows.recent) != 2 {
		t.Errorf("%d rows are spooled and %d in memory, want 6 and 2", rows.spool.Len(), len(rows.recent))
	}
	if err := rows.Write(); err != nil || sink.rows != 8 {
		t.Errorf("wrote %d of 8 rows: %v", sink.rows, err)
	}
}

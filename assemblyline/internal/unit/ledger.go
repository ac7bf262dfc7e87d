package unit

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/spool"
	"github.com/loopline/loopline/internal/store"
)

// Ledger is what must follow once the targets have committed: the state to store, and then what to settle, such as a file
// to move. The zero Ledger is empty and ready for use.
type Ledger struct {
	marks map[store.Key]map[string][]byte
	// Rows wait in a spool, as all of a first run's do while a file is being replaced.
	rows    map[store.Key]*spool.Spool
	dropped []store.Key
	// resolved counts the logged changes whose outcome is in here.
	resolved int
	settling []func() error
	buffer   []byte
}

// Mark adds marks to a set.
func (l *Ledger) Mark(set store.Key, marks ...connector.Mark) {
	if len(marks) == 0 {
		return
	}
	if l.marks == nil {
		l.marks = map[store.Key]map[string][]byte{}
	}
	pending := l.marks[set]
	if pending == nil {
		pending = map[string][]byte{}
		l.marks[set] = pending
	}
	for _, mark := range marks {
		pending[mark.Key] = mark.Value
	}
}

// Save adds a change to a snapshot.
func (l *Ledger) Save(snapshot store.Key, row store.Row) error {
	if l.rows == nil {
		l.rows = map[store.Key]*spool.Spool{}
	}
	rows := l.rows[snapshot]
	if rows == nil {
		rows = &spool.Spool{}
		l.rows[snapshot] = rows
	}
	l.buffer = row.Append(l.buffer[:0])
	return rows.Append(l.buffer)
}

// Drop removes a whole set.
func (l *Ledger) Drop(set store.Key) { l.dropped = append(l.dropped, set) }

// Resolve notes that the ledger has the outcome of a change which [Doubts.Add] noted.
func (l *Ledger) Resolve() { l.resolved++ }

// Then adds something to do after the state is stored.
func (l *Ledger) Then(settle func() error) { l.settling = append(l.settling, settle) }

// HasState reports whether there is anything to store.
func (l *Ledger) HasState() bool { return len(l.marks)+len(l.rows)+len(l.dropped) > 0 }

// IsEmpty reports whether there is nothing to store or to settle.
func (l *Ledger) IsEmpty() bool { return !l.HasState() && len(l.settling) == 0 }

// MoveTo empties l into other.
func (l *Ledger) MoveTo(other *Ledger) error {
	defer l.Clear()
	for set, marks := range l.marks {
		other.Mark(set, markList(marks)...)
	}
	other.settling, other.dropped = append(other.settling, l.settling...), append(other.dropped, l.dropped...)
	other.resolved += l.resolved
	return l.eachChunk(func(snapshot store.Key, rows []store.Row) error {
		for _, row := range rows {
			if err := other.Save(snapshot, row); err != nil {
				return err
			}
		}
		return nil
	})
}

// Store writes the state into the store's transaction.
func (l *Ledger) Store(ctx context.Context, to *store.Store) error {
	for set, marks := range l.marks {
		if err := to.PutMarks(ctx, set, markList(marks)); err != nil {
			return err
		}
	}
	for _, set := range l.dropped {
		if err := to.Drop(ctx, set); err != nil {
			return err
		}
	}
	return l.eachChunk(func(snapshot store.Key, rows []store.Row) error { return to.PutRows(ctx, snapshot, rows) })
}

func markList(marks map[string][]byte) []connector.Mark {
	list := make([]connector.Mark, 0, len(marks))
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		list = append(list, connector.Mark{Key: key, Value: marks[key]})
	}
	return list
}

// eachChunk hands over the rows in order. No chunk has an ID twice.
func (l *Ledger) eachChunk(visit func(store.Key, []store.Row) error) error {
	const chunkSize = 2000
	for snapshot, records := range l.rows {
		var chunk []store.Row
		ids := map[int64]bool{}
		for {
			record, err := records.Next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			row, err := store.ParseRow(record)
			if err != nil {
				return err
			}
			if len(chunk) == chunkSize || ids[row.ID] {
				if err := visit(snapshot, chunk); err != nil {
					return err
				}
				chunk, ids = nil, map[int64]bool{}
			}
			chunk, ids[row.ID] = append(chunk, row), true
		}
		if err := visit(snapshot, chunk); err != nil {
			return err
		}
	}
	return nil
}

// Settle does what waited for the state, all of it even if some fails.
func (l *Ledger) Settle() error {
	var failures []error
	for _, settle := range l.settling {
		failures = append(failures, settle())
	}
	return errors.Join(failures...)
}

// keepOnlyMarks is for a dry run, which stores and moves nothing, but must read on from where it has come to.
func (l *Ledger) keepOnlyMarks() {
	marks := l.marks
	l.Clear()
	l.marks = marks
}

// Clear drops everything.
func (l *Ledger) Clear() {
	for _, records := range l.rows {
		_ = records.Close() // only a temporary file is at stake
	}
	*l = Ledger{buffer: l.buffer}
}

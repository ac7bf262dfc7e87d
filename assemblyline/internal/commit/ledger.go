package commit

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/spool"
	"github.com/loopline/loopline/internal/store"
)

// Source names a position: a step, and what it reads.
type Source struct{ Step, Identity string }

// Ledger is what must follow once the targets have committed: the state to store, and then what to settle, such as a file
// to move. The zero Ledger is empty and ready for use.
type Ledger struct {
	marks map[Source]map[string][]byte
	// Rows wait in a spool, as all of a first run's do while a file is being replaced.
	rows     map[*delta.Snapshot]*spool.Spool
	settling []func() error
	buffer   []byte
}

// Mark adds marks to a position.
func (l *Ledger) Mark(source Source, marks []connector.Mark) {
	if len(marks) == 0 {
		return
	}
	if l.marks == nil {
		l.marks = map[Source]map[string][]byte{}
	}
	pending := l.marks[source]
	if pending == nil {
		pending = map[string][]byte{}
		l.marks[source] = pending
	}
	for _, mark := range marks {
		pending[mark.Key] = mark.Value
	}
}

// Overlay brings stored marks up to date with those that wait here.
func (l *Ledger) Overlay(source Source, stored map[string][]byte) {
	maps.Copy(stored, l.marks[source])
	maps.DeleteFunc(stored, func(_ string, value []byte) bool { return value == nil })
}

// Save adds a snapshot's changes.
func (l *Ledger) Save(snapshot *delta.Snapshot, save delta.Save) error {
	l.Mark(Source{snapshot.Step, snapshot.TakeoverSource()}, save.Marks)
	for _, row := range save.Rows {
		l.buffer = binary.BigEndian.AppendUint64(l.buffer[:0], uint64(row.ID))
		l.buffer = append(append(append(l.buffer, row.Key[:]...), row.Content[:]...), row.Data...)
		if err := l.spoolOf(snapshot).Append(l.buffer); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) spoolOf(snapshot *delta.Snapshot) *spool.Spool {
	if l.rows == nil {
		l.rows = map[*delta.Snapshot]*spool.Spool{}
	}
	if l.rows[snapshot] == nil {
		l.rows[snapshot] = &spool.Spool{}
	}
	return l.rows[snapshot]
}

// Then adds something to do after the state is stored.
func (l *Ledger) Then(settle func() error) { l.settling = append(l.settling, settle) }

// HasState reports whether there is anything to store.
func (l *Ledger) HasState() bool { return len(l.marks)+len(l.rows) > 0 }

// IsEmpty reports whether there is nothing to store or to settle.
func (l *Ledger) IsEmpty() bool { return !l.HasState() && len(l.settling) == 0 }

// MoveTo empties l into other.
func (l *Ledger) MoveTo(other *Ledger) error {
	defer l.Clear()
	for source, marks := range l.marks {
		other.Mark(source, markList(marks))
	}
	other.settling = append(other.settling, l.settling...)
	return l.eachChunk(func(snapshot *delta.Snapshot, rows []store.Row) error {
		return other.Save(snapshot, delta.Save{Rows: rows})
	})
}

// Store writes the state into the store's transaction.
func (l *Ledger) Store(ctx context.Context, to *store.Store) error {
	for source, marks := range l.marks {
		if err := to.PutMarks(ctx, source.Step, source.Identity, markList(marks)); err != nil {
			return err
		}
	}
	return l.eachChunk(func(snapshot *delta.Snapshot, rows []store.Row) error {
		return to.PutRows(ctx, snapshot.Step, snapshot.Name, rows)
	})
}

func markList(marks map[string][]byte) []connector.Mark {
	list := make([]connector.Mark, 0, len(marks))
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		list = append(list, connector.Mark{Key: key, Value: marks[key]})
	}
	return list
}

// eachChunk hands over the rows in order. No chunk has an ID twice.
func (l *Ledger) eachChunk(visit func(*delta.Snapshot, []store.Row) error) error {
	const chunkSize, idSize, digestSize = 2000, 8, len(store.Digest{})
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
			row := store.Row{
				ID: int64(binary.BigEndian.Uint64(record)), Key: store.Digest(record[idSize:]),
				Content: store.Digest(record[idSize+digestSize:]), Data: append([]byte(nil), record[idSize+2*digestSize:]...),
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

// Settle does what waited for the state, all of it even if some fails, and empties l.
func (l *Ledger) Settle() error {
	defer l.Clear()
	var errs []error
	for _, settle := range l.settling {
		errs = append(errs, settle())
	}
	return errors.Join(errs...)
}

// Clear drops everything.
func (l *Ledger) Clear() {
	for _, records := range l.rows {
		_ = records.Close() // only a temporary file is at stake
	}
	*l = Ledger{buffer: l.buffer}
}

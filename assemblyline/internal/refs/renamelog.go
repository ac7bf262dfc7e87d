package refs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/store"
)

// RenameLog has the renames and deletes whose references have yet to be corrected. Under delta, a row that refers to a renamed
// entry may never be passed on again, and once the rename is made nothing else knows the former name. So it is logged first, and
// a later run finishes the work if this one fails or dies. The zero RenameLog is empty, and safe for concurrent use.
type RenameLog struct {
	mu      sync.Mutex
	renames []Rename
	// marks has the same renames in their stored form. The state already has marks[:stored].
	marks  []connector.Mark
	stored int
}

// renamesKey is where the state has a mark for each rename. The marks' keys sort by time.
var renamesKey = store.Key{Kind: store.Renames}

// encode returns a mark's value. Its bytes are part of the state's format.
func (r Rename) encode() []byte {
	return entrycodec.AppendValues(packed.AppendPart(packed.AppendPart(nil, r.system), r.attribute), r.Old, r.New)
}

func decodeRename(data []byte) (rename Rename, ok bool) {
	r := reader{packed.NewReader(data)}
	rename = Rename{system: r.text(), attribute: r.text(), Old: r.value(), New: r.value()}
	return rename, !r.Damaged
}

// Load takes up what earlier runs have left. It comes before any write.
func (l *RenameLog) Load(ctx context.Context, u *unit.Unit) error {
	marks, err := u.Marks(ctx, renamesKey)
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		rename, ok := decodeRename(marks[key])
		if !ok {
			return fmt.Errorf("state: the rename %s cannot be read", key)
		}
		l.renames, l.marks = append(l.renames, rename), append(l.marks, connector.Mark{Key: key, Value: marks[key]})
	}
	l.stored = len(l.marks)
	return err
}

func (l *RenameLog) add(u *unit.Unit, rename Rename) {
	l.mu.Lock()
	defer l.mu.Unlock()
	mark := connector.Mark{Key: fmt.Sprintf("%020d.%010d", time.Now().UnixNano(), len(l.marks)), Value: rename.encode()}
	l.renames, l.marks = append(l.renames, rename), append(l.marks, mark)
	u.Doubts.Add([]store.Doubt{{Of: renamesKey, Entry: []byte(mark.Key), Done: mark.Value, Data: mark.Value}})
}

// All returns the renames in order. No fiber may be writing.
func (l *RenameLog) All() []Rename { return slices.Clip(l.renames) }

// Settle takes the first count renames out of the log. Unless all their references have followed, the state keeps them for the
// next run. No fiber may be writing.
func (l *RenameLog) Settle(ledger *unit.Ledger, count int, followed bool) {
	for i, mark := range l.marks[:count] {
		isStored := i < l.stored
		switch {
		case followed && isStored:
			ledger.Mark(renamesKey, connector.Mark{Key: mark.Key})
		case !followed && !isStored:
			ledger.Mark(renamesKey, mark)
		}
		if !isStored {
			ledger.Resolve()
		}
	}
	l.renames, l.marks, l.stored = l.renames[count:], l.marks[count:], max(l.stored-count, 0)
}

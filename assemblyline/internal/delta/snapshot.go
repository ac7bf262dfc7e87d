// Package delta finds what changed in a source since the last run, and decides which deletes are safe.
package delta

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/store"
)

// Snapshot is the index of what one step last passed on from one source. It is safe for concurrent use.
type Snapshot struct {
	// Step and Name are what it is stored under.
	Step, Name string

	mu     sync.Mutex
	slots  []slot
	byKey  map[store.Digest]int32
	live   int
	lastID int64
	// unsaved has the data of the rows that moved on in this run, and may not be stored yet, if the source may be read again.
	unsaved map[int64][]byte
	// takeovers has, for each new key whose cycle linked to an entry that was already there, those entries. The key may be
	// the new name of one whose delete is still to come, perhaps in a later run, and that delete must spare them.
	takeovers map[string][]byte
}

// slot is a key's place in the index. An ID of 0 means that no row has the key.
type slot struct {
	id      int64
	content store.Digest
}

// Save is what must be stored for a snapshot to move on.
type Save struct {
	Rows  []store.Row
	Marks []connector.Mark
}

// TakeoverSource returns the source under which the snapshot's marks are stored.
func (s *Snapshot) TakeoverSource() string { return "pending deletes " + s.Name }

// Load reads a snapshot's index. With revisited set, it may be read more than once in this run.
func Load(ctx context.Context, from *store.Store, step, name string, revisited bool) (*Snapshot, error) {
	s := &Snapshot{Step: step, Name: name}
	if revisited {
		s.unsaved = map[int64][]byte{}
	}
	var keys []store.Digest
	err := from.Scan(ctx, step, name, func(id int64, key, content store.Digest) {
		keys, s.slots, s.lastID = append(keys, key), append(s.slots, slot{id, content}), max(s.lastID, id)
	})
	if err != nil {
		return nil, err
	}
	s.byKey, s.live = make(map[store.Digest]int32, len(keys)), len(keys)
	for i, key := range keys {
		s.byKey[key] = int32(i)
	}
	marks, err := from.Marks(ctx, step, s.TakeoverSource())
	s.takeovers = map[string][]byte{}
	maps.Copy(s.takeovers, marks)
	return s, err
}

// slotOf returns the index of a key's slot, and makes one if need be.
func (s *Snapshot) slotOf(key store.Digest) int32 {
	i, ok := s.byKey[key]
	if !ok {
		i = int32(len(s.slots))
		s.byKey[key], s.slots = i, append(s.slots, slot{})
	}
	return i
}

// MoveOn records that a change has been dealt with, and adds what must be stored to save. The links are the entries that its
// cycle found in targets.
func (s *Snapshot) MoveOn(change *Change, links []Fingerprint, save *Save) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := &s.slots[change.slot]
	row := store.Row{ID: at.id, Key: change.key, Content: change.content, Data: change.data}
	switch {
	case change.data == nil && at.id == 0:
		return
	case change.data == nil:
		*at, s.live = slot{}, s.live-1
	case at.id == 0:
		s.lastID, s.live = s.lastID+1, s.live+1
		row.ID = s.lastID
		fallthrough
	default:
		*at = slot{row.ID, change.content}
	}
	save.Rows = append(save.Rows, row)
	if s.unsaved != nil {
		s.unsaved[row.ID] = row.Data
	}
	if change.mayTakeOver && len(links) > 0 {
		mark := connector.Mark{Key: hex.EncodeToString(change.key[:]), Value: []byte{takeoverVersion}}
		for _, link := range links {
			mark.Value = binary.BigEndian.AppendUint64(mark.Value, uint64(link))
		}
		s.takeovers[mark.Key] = mark.Value
		save.Marks = append(save.Marks, mark)
	}
}

const takeoverVersion = 1

// Package delta finds what changed in a source since the last run, and decides which deletes are safe.
package delta

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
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
	// offered has the slots of the keys that this run has passed on, if the source may be read again.
	offered map[int32]bool
	// takeovers has, for each changed key whose cycle linked to an entry that was already there, those entries. They may have
	// belonged to a key whose delete is still to come, perhaps in a later run, and that delete must spare them.
	takeovers map[string][]byte
}

// slot is a key's place in the index. An ID of 0 means that no row has the key.
type slot struct {
	id      int64
	content store.Digest
}

// A row in doubt has one of these bytes and then zeros in place of its content's digest.
const doubtedKey, doubtedNewKey = 1, 2

// isNew reports whether the key has never been committed.
func (s slot) isNew() bool { return s.id == 0 || s.content == store.Digest{doubtedNewKey} }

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
		s.unsaved, s.offered = map[int64][]byte{}, map[int32]bool{}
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
	switch {
	case change.Operation != entry.Delete:
		save.Rows = append(save.Rows, s.put(change, change.content))
	case at.id != 0 && !change.postponed:
		save.Rows = append(save.Rows, store.Row{ID: at.id})
		delete(s.unsaved, at.id)
		*at, s.live = slot{}, s.live-1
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

// put gives a change's key a row with that content.
func (s *Snapshot) put(change *Change, content store.Digest) store.Row {
	at := &s.slots[change.slot]
	if at.id == 0 {
		s.lastID, s.live = s.lastID+1, s.live+1
		at.id = s.lastID
	}
	if at.content = content; s.unsaved != nil {
		s.unsaved[at.id] = change.data
	}
	return store.Row{ID: at.id, Key: change.key, Content: content, Data: change.data}
}

// Postpone keeps a delete that was not made for the next run, and reports true, if this run has passed its key on before:
// the link that spared the entry may then be the key's own. The change may be nil.
func (c *Change) Postpone() bool {
	if c == nil {
		return false
	}
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	c.postponed = c.of.offered[c.slot]
	return c.postponed
}

// Doubt records that a target may hold the change though the snapshot has not moved on, and returns what must be stored.
// Whatever the source then says of the key counts as a change.
func (c *Change) Doubt() (*Snapshot, Save) {
	s := c.of
	s.mu.Lock()
	defer s.mu.Unlock()
	content := store.Digest{doubtedKey}
	if s.slots[c.slot].isNew() {
		content = store.Digest{doubtedNewKey}
	}
	if s.slots[c.slot].content == content {
		return s, Save{}
	}
	return s, Save{Rows: []store.Row{s.put(c, content)}}
}

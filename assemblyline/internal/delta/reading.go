package delta

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/store"
)

// Reading is one pass through a source, compared with its snapshot. It is used by one goroutine.
type Reading struct {
	*Snapshot
	digester
	// Known is the number of entries that the snapshot had at the start, and Count the number seen since.
	Known, Count int

	// hasPast means that some key came before this pass, whose entry another may take over.
	hasPast bool
	seen    []bool
	// added has the slots of new keys by their folded text. Until one has moved on, it may be an old key in other
	// letter case whose entry has not been linked yet.
	added map[string]int32
}

// Change is an entry that differs from the snapshot.
type Change struct {
	Operation entry.Operation

	of           *Snapshot
	slot         int32
	key, content store.Digest
	// data has the entry's values; for a delete, its last ones.
	data        []byte
	mayTakeOver bool
	postponed   bool
}

// Sighting identifies a key that was seen. The zero Sighting is none.
type Sighting int32

// Read starts a pass.
func (s *Snapshot) Read(key, ignore []string) *Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Reading{
		Snapshot: s, digester: digester{key: key, ignore: ignore},
		Known: s.live, hasPast: s.live+len(s.offered) > 0, seen: make([]bool, len(s.slots)), added: map[string]int32{},
	}
}

// Compare notes that the source has the entry, and returns how it changed, or nil. An empty or repeated key is an error.
func (r *Reading) Compare(e *entry.Entry) (*Change, Sighting, error) {
	key, err := r.keyOf(e)
	if err != nil {
		return nil, 0, err
	}
	content := r.contentOf(e)
	r.mu.Lock()
	i := r.slotOf(key)
	was := r.slots[i]
	unchanged := was.id != 0 && was.content == content
	if !unchanged && r.offered != nil {
		r.offered[i] = true
	}
	r.mu.Unlock()
	if missing := int(i) + 1 - len(r.seen); missing > 0 {
		r.seen = append(r.seen, make([]bool, missing)...)
	}
	if r.seen[i] {
		return nil, 0, fmt.Errorf("the delta key %s comes twice in the source", r.describe(e))
	}
	r.seen[i] = true
	r.Count++
	if unchanged {
		return nil, Sighting(i + 1), nil
	}
	change := &Change{Operation: entry.Modify, of: r.Snapshot, slot: i, key: key, content: content, data: entrycodec.Append(nil, e), mayTakeOver: r.hasPast}
	if was.isNew() {
		if change.Operation = entry.Add; change.mayTakeOver {
			r.added[strings.ToLower(r.describe(e))] = i
		}
	}
	return change, Sighting(i + 1), nil
}

// Forget takes a sighting back, so that its entry can be compared again.
func (r *Reading) Forget(sighting Sighting) {
	if sighting != 0 {
		r.seen[sighting-1] = false
		r.Count--
	}
}

func (r *Reading) hasSeen(i int32) bool { return int(i) < len(r.seen) && r.seen[i] }

// Missing returns the deletes of the entries that the snapshot has and the pass did not see, oldest first.
func (r *Reading) Missing() []*Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	var missing []*Change
	for key, i := range r.byKey {
		if !r.hasSeen(i) && r.slots[i].id != 0 {
			missing = append(missing, &Change{Operation: entry.Delete, of: r.Snapshot, slot: i, key: key})
		}
	}
	slices.SortFunc(missing, func(a, b *Change) int { return cmp.Compare(r.slots[a.slot].id, r.slots[b.slot].id) })
	return missing
}

// LastValues returns the record that each delete stands for. Its Entry is nil if the delete must wait for another run.
func (r *Reading) LastValues(ctx context.Context, from *store.Store, deletes []*Change) ([]connector.Record, error) {
	data := make([][]byte, len(deletes))
	var ids []int64
	r.mu.Lock()
	for i, change := range deletes {
		id := r.slots[change.slot].id
		if data[i] = r.unsaved[id]; data[i] == nil {
			ids = append(ids, id)
		}
	}
	r.mu.Unlock()
	stored, err := from.Data(ctx, r.Step, r.Name, ids)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	records := make([]connector.Record, len(deletes))
	for i := range deletes {
		if data[i] == nil {
			data[i], stored = stored[0], stored[1:]
		}
		e, err := entrycodec.Decode(data[i])
		if err != nil {
			return nil, fmt.Errorf("the snapshot cannot be read: %w", err)
		}
		deletes[i].data = data[i]
		key := r.describe(e)
		if twin, ok := r.added[strings.ToLower(key)]; !ok || !r.slots[twin].isNew() || r.unsaved != nil {
			e.Operation = entry.Delete
			records[i] = connector.Record{Entry: e, Place: connector.Place{Source: key}}
		}
	}
	return records, nil
}

// TakenOver returns the entries that keys which are still in the source took over in earlier runs.
func (r *Reading) TakenOver() []Fingerprint {
	r.mu.Lock()
	defer r.mu.Unlock()
	var links []Fingerprint
	for text, value := range r.takeovers {
		var key store.Digest
		if decoded, err := hex.DecodeString(text); err == nil {
			copy(key[:], decoded)
		}
		if i, ok := r.byKey[key]; ok && r.hasSeen(i) && len(value) > 0 {
			for link := range slices.Chunk(value[1:], 8) {
				links = append(links, Fingerprint(binary.BigEndian.Uint64(link)))
			}
		}
	}
	return links
}

// Finish ends a complete pass. If no delete is left to come, it adds to save the removal of what guarded against one.
func (r *Reading) Finish(save *Save) {
	if len(r.Missing()) > 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.takeovers {
		save.Marks = append(save.Marks, connector.Mark{Key: key})
	}
	clear(r.takeovers)
}

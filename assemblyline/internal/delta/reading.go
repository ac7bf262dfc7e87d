package delta

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/store"
)

// Reading is one pass through a source, compared with its snapshot. It is used by one goroutine at a time.
type Reading struct {
	*Snapshot
	digester
	// Count is the number of entries seen.
	Count int
	// OffersAll makes an unchanged entry count as changed.
	OffersAll bool

	// copiedWhole is the answer of [copiesWhole], and mayRepeat means that the run may read the source again.
	copiedWhole, mayRepeat bool
	// hasPast means that some key came before this pass, whose entry another may take over.
	hasPast bool
	seen    []bool
	// added has the slots of new keys, by their text in lower case. Until the snapshot takes one, it may be an old key in another
	// letter case, whose entry has not been linked yet.
	added map[string]int32
}

// Sighting identifies a key that was seen. The zero Sighting is none.
type Sighting int32

// Read starts a pass.
func (s *Snapshot) Read(key, ignore []string) *Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = &Reading{Snapshot: s, digester: digester{key: key, ignore: ignore}, hasPast: s.live > 0, seen: make([]bool, len(s.slots))}
	return s.latest
}

// IsLatest reports whether no later pass through the same source has begun.
func (r *Reading) IsLatest() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest == r
}

// Compare notes that the source has the entry, and returns how it changed, or nil. An empty or repeated key is an error.
func (r *Reading) Compare(e *entry.Entry) (*Change, Sighting, error) {
	key, err := r.keyOf(e)
	if err != nil {
		return nil, 0, err
	}
	content := r.recipe.withGeneration(r.contentOf(e))
	r.mu.Lock()
	defer r.mu.Unlock()
	i := r.slotOf(key)
	if r.hasSeen(i) {
		return nil, 0, fmt.Errorf("the delta key %s comes twice in the source", r.describe(e))
	}
	if missing := int(i) + 1 - len(r.seen); missing > 0 {
		r.seen = append(r.seen, make([]bool, missing)...)
	}
	r.seen[i] = true
	r.Count++
	// An earlier pass of the same cycle may have changed the target, so a pending key counts as changed.
	if at := r.slots[i]; at.id != 0 && at.content == content && r.flags[i]&pending == 0 && !r.OffersAll {
		return nil, Sighting(i + 1), nil
	}
	r.flags[i] |= offered | pending
	change := r.change(entry.Modify, key, i)
	change.content, change.data = content, entrycodec.Append(nil, r.recipe.toStore(e))
	if r.slots[i].isNew() {
		change.Operation = entry.Add
		r.noteAdded(e, i)
	}
	return change, Sighting(i + 1), nil
}

func (r *Reading) noteAdded(e *entry.Entry, slot int32) {
	if !r.hasPast {
		return
	}
	if r.added == nil {
		r.added = map[string]int32{}
	}
	r.added[strings.ToLower(r.describe(e))] = slot
}

func (s *Snapshot) change(operation entry.Operation, key store.Digest, i int32) *Change {
	c := &Change{Operation: operation, of: s, key: key, wasParked: s.slots[i].content == store.Digest{parkedKey}}
	if s.flags[i]&linked != 0 {
		c.fate |= wasLinked
	}
	if !s.slots[i].isNew() {
		c.fate |= wasCommitted
	}
	return c
}

// Forget takes a sighting back, so that its entry can be compared again.
func (r *Reading) Forget(sighting Sighting) {
	if sighting == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[sighting-1] = false
	r.flags[sighting-1] &^= offered | pending
	r.Count--
}

// TurnAway notes that a hook has refused an entry that was sighted, so that the run must not offer it either.
func (r *Reading) TurnAway(sighting Sighting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flags[sighting-1] |= pending
}

func (r *Reading) hasSeen(i int32) bool { return int(i) < len(r.seen) && r.seen[i] }

// Missing returns the deletes of the entries that the snapshot has and the pass did not see, oldest first.
func (r *Reading) Missing() []*Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	var unseen []int32
	for i, at := range r.slots {
		if !r.hasSeen(int32(i)) && at.id != 0 {
			unseen = append(unseen, int32(i))
		}
	}
	slices.SortFunc(unseen, func(a, b int32) int { return cmp.Compare(r.slots[a].id, r.slots[b].id) })
	var missing []*Change
	for _, i := range unseen {
		missing = append(missing, r.change(entry.Delete, r.index.keys[i], i))
	}
	return missing
}

// MayLackKeys reports whether Missing may return any, once the snapshot has taken the changes of earlier passes.
func (r *Reading) MayLackKeys() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, at := range r.slots {
		if !r.hasSeen(int32(i)) && (at.id != 0 || r.flags[i]&pending != 0) {
			return true
		}
	}
	return false
}

// Recall returns the record that each of the snapshot's own changes stands for: its last values, tagged with the operation.
// Its Entry is nil for a delete that must wait for another run.
func (r *Reading) Recall(ctx context.Context, from *store.Store, changes []*Change) ([]connector.Record, error) {
	if err := r.fetch(ctx, from, changes); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	records := make([]connector.Record, len(changes))
	for i, change := range changes {
		e, err := entrycodec.Decode(change.data)
		if err != nil {
			return nil, fmt.Errorf("the snapshot cannot be read: %w", err)
		}
		records[i].Place.Source = r.describe(e)
		if err := r.recipe.dropOmitted(e); err != nil {
			return nil, fmt.Errorf("%s: %w", records[i].Place, err)
		}
		if twin, ok := r.added[strings.ToLower(r.describe(e))]; !ok || !r.slots[twin].isNew() || change.Operation != entry.Delete {
			e.Operation = change.Operation
			records[i].Entry = e
		}
	}
	return records, nil
}

// fetch gives the changes the data of their rows.
func (s *Snapshot) fetch(ctx context.Context, from *store.Store, changes []*Change) error {
	var ids []int64
	var lacking []*Change
	s.mu.Lock()
	for _, change := range changes {
		id := s.slots[s.index.of(change.key)].id
		change.data = s.unsaved[id]
		if change.data == nil {
			ids, lacking = append(ids, id), append(lacking, change)
		}
	}
	s.mu.Unlock()
	stored, err := from.Data(ctx, s.Key, ids)
	for i := range stored {
		lacking[i].data = stored[i]
	}
	return err
}

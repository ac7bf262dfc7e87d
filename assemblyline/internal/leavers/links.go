package leavers

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// link is how far a step has come with one source entry.
type link struct {
	step  *program.Step
	state linkState
}

type linkState uint8

const (
	found linkState = iota
	// absent is an entry that is yet to be added, and added one whose add may still be rolled back.
	absent
	added
)

func (l link) isUnadded(undone bool) bool { return l.state == absent || l.state == added && undone }

func (v *visit) unadded(undone bool) *link {
	if at := slices.IndexFunc(v.links, func(l link) bool { return l.isUnadded(undone) }); at >= 0 {
		return &v.links[at]
	}
	return nil
}

func (v *visit) linkOf(step *program.Step) *link {
	for i := range v.links {
		if v.links[i].step == step {
			return &v.links[i]
		}
	}
	return nil
}

func (t *Tracker) setLink(step *program.Step, state linkState) {
	v := t.top()
	if v == nil {
		return
	}
	if known := v.linkOf(step); known != nil {
		known.state = state
	} else {
		v.links = append(v.links, link{step, state})
	}
}

// Author is the source entry on whose behalf a write is made. It stays valid while the write is buffered.
type Author struct {
	rows   []Row
	serial uint64
}

// Author returns the entry in hand.
func (t *Tracker) Author() Author {
	v := t.top()
	if v == nil {
		return Author{}
	}
	if v.serial == 0 && t.line.TracksLinks {
		v.serial = t.book.nextSerial()
	}
	return Author{v.rows, v.serial}
}

// Rows returns the changes that the author stands for.
func (a Author) Rows() []Row { return a.rows }

// keep keeps entries from the deletes of this run and, as the claims of the author's rows, from those of later ones.
func (t *Tracker) keep(by Author, target *Target, digests []uint64, claimed, isNew bool) {
	t.book.link(target, digests, isNew)
	if !claimed {
		return
	}
	for _, row := range by.rows {
		own := slices.Contains(row.Source.Linkers, target.Step)
		for _, digest := range digests {
			row.Claim(row.claimOn(target, digest), own)
		}
	}
}

// claimOn names the target by its step, which a snapshot's recipe follows when the line changes. A change feed has no recipe.
func (r Row) claimOn(target *Target, entry uint64) store.Claim {
	if r.Source.Snapshot == nil {
		return store.Claim{Target: target.name, Entry: entry}
	}
	return store.Claim{Target: target.claim, Entry: entry}
}

// Linked notes what a step that adds or modifies has looked for and found. It returns the link's keys.
func (t *Tracker) Linked(ctx context.Context, target *Target, sought connector.Link, records []connector.Record) (keys []uint64) {
	by := t.Author()
	keys = target.keysOfLink(ctx, nil, sought)
	t.keep(by, target, keys, true, false)
	for _, record := range records {
		t.keep(by, target, []uint64{digest(record.ID)}, target.LastingIDs, false)
		if !target.LastingIDs {
			t.keep(by, target, target.keysOfEntry(ctx, nil, record.Entry), true, false)
		}
	}
	if len(records) == 0 {
		t.setLink(target.Step, absent)
	} else {
		t.setLink(target.Step, found)
	}
	if target.Step.Prune != nil {
		t.Evidence.of(target.Step).Linked++
		t.book.visit(target)
	}
	if len(records) > 1 {
		return nil // they do not tell which entry is meant
	}
	return keys
}

// Repeats reports whether another source entry has come to the same entry by this pruning step. The match may be nil.
func (t *Tracker) Repeats(target *Target, keys []uint64, match *connector.Record) (repeats bool) {
	by := t.Author()
	for _, key := range keys {
		repeats = !t.isFirst(by, target, key) || repeats
	}
	if match != nil && target.LastingIDs {
		repeats = !t.isFirst(by, target, digest(match.ID)) || repeats
	}
	return repeats
}

func (t *Tracker) isFirst(by Author, target *Target, digest uint64) bool {
	key := (target.name+uint64(target.Step.ID))*oddMultiplier ^ digest
	first, isNew := t.book.first(key, by.serial)
	if isNew {
		t.firsts = append(t.firsts, key)
	}
	return first == by.serial
}

// Writing is called before an add or a modify. Where IDs do not last, the entry must be known by the keys that it will have.
func (t *Tracker) Writing(ctx context.Context, target *Target, change connector.Change) {
	if !target.LastingIDs && change.Operation != entry.Delete {
		t.keep(t.Author(), target, target.keysAfter(ctx, change), true, false)
	}
}

// Added notes that the entry in hand has been added. With undoable set, a failure of its cycle takes that back.
func (t *Tracker) Added(target *Target, undoable bool) {
	switch {
	case target.Step.Link == nil:
	case undoable:
		t.setLink(target.Step, added)
	default:
		t.setLink(target.Step, found)
	}
}

// Written notes the ID that an entry has after an add or a modify, or may have if the write is in doubt.
func (t *Tracker) Written(by Author, target *Target, change connector.Change, id string, certain bool) {
	if id == "" || id == change.Target.ID || change.Operation == entry.Delete {
		return
	}
	if certain && change.Operation == entry.Modify {
		for _, row := range by.rows {
			row.Unclaim(row.claimOn(target, digest(change.Target.ID)))
		}
	}
	isNew := change.Operation == entry.Add
	if !isNew {
		_, isNew = t.book.linked(target, digest(change.Target.ID)) // an entry that the run added stays new under another name
	}
	t.keep(by, target, []uint64{digest(id)}, target.LastingIDs, isNew)
	if target.Step.Prune != nil && target.LastingIDs {
		t.isFirst(by, target, digest(id))
	}
}

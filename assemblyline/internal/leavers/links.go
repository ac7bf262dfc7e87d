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
	// hasLeft means that it is an inferred delete.
	hasLeft bool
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
	return Author{v.rows, v.serial, v.inferred != nil}
}

// Rows returns the changes that the author stands for.
func (a Author) Rows() []Row { return a.rows }

// claimant returns the row that the author's links count for: the innermost, since the rows around it have entries of their own.
func (a Author) claimant() (row Row, ok bool) {
	if len(a.rows) == 0 {
		return row, false
	}
	return a.rows[len(a.rows)-1], true
}

// keep protects entries from this run's deletes. With stored set, they also become the author's claims, which later runs respect.
func (t *Tracker) keep(by Author, target *Target, digests []uint64, stored bool, how tie) {
	s := target.Step
	row, hasRow := by.claimant()
	if !s.ReadsBack && (!by.hasLeft || !s.DeletesSoftly) {
		how |= tieClaimed
	}
	if s.Prune != nil || hasRow && slices.Contains(row.Source.OwnWriters, s) {
		how |= tieOwned
	}
	t.book.link(target, digests, how)
	if !stored || !hasRow || s.ReadsBack {
		return
	}
	for _, digest := range digests {
		row.Claim(row.claimOn(target, digest), slices.Contains(row.Source.Linkers, s))
	}
}

// outerClaims reports whether a row around the innermost has claimed one of the entries, as a person's row has claimed the entry that
// its roles add to. That entry goes with the outer row.
func (a Author) outerClaims(digests []uint64) bool {
	return len(a.rows) > 1 && slices.ContainsFunc(a.rows[:len(a.rows)-1], func(outer Row) bool { return outer.Claims(digests) })
}

// Unlinked notes that the entry in hand has had its target entry deleted, so that its row claims none there.
func (t *Tracker) Unlinked(target *Target) {
	const noEntry = 0
	if row, ok := t.Author().claimant(); ok {
		row.Claim(row.claimOn(target, noEntry), true)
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
	keys, hints := target.keysOfLink(ctx, sought)
	digests := slices.Clip(keys)
	for _, record := range records {
		if target.LastingIDs {
			digests = append(digests, digest(record.ID))
		} else {
			t.keep(by, target, []uint64{digest(record.ID)}, false, 0)
			digests = target.keysOfEntry(ctx, digests, record.Entry)
		}
	}
	isOwn := !by.outerClaims(digests)
	t.keep(by, target, digests, isOwn, 0)
	if len(by.rows) > 0 && len(hints) > 0 {
		t.keep(by, target, hints, isOwn, 0)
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

// LinkedAgain is Linked for an entry that the step has linked to before, in a line whose rows keep no claims.
func (t *Tracker) LinkedAgain(step *program.Step) { t.setLink(step, found) }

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
		by, keys := t.Author(), target.keysAfter(ctx, change)
		t.keep(by, target, keys, !by.outerClaims(keys), 0)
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
	if row, ok := by.claimant(); ok && certain && change.Operation == entry.Modify {
		row.Unclaim(row.claimOn(target, digest(change.Target.ID)))
	}
	how := tieAdded
	if change.Operation == entry.Modify {
		how &= t.book.linked(target, digest(change.Target.ID)) // an entry that the run added stays new under another name
	}
	t.keep(by, target, []uint64{digest(id)}, target.LastingIDs, how)
	if target.Step.Prune != nil && target.LastingIDs {
		t.isFirst(by, target, digest(id))
	}
}

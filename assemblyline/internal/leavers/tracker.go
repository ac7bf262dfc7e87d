package leavers

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
)

// Tracker follows one fiber's entries: the feed's, and that of each loop around the step in hand. For each it learns which
// target entries it stands for, and what went wrong. One goroutine uses it at a time.
type Tracker struct {
	Evidence Evidence
	// WorkOutLink returns what a step would have looked for, had the entry in hand not failed at another, if that can be known.
	WorkOutLink func(linker, at *program.Step, cause error) (Sought, bool)

	line *program.Line
	book *Book
	// visits has the entries in hand, from the outermost.
	visits []visit
	// firsts has the keys that this fiber has put into the book's firsts since its last checkpoint.
	firsts []uint64
}

// visit is one cycle or iteration.
type visit struct {
	// source is the loop, or the root for the feed.
	source *program.Step
	// serial tells the entry from all others of the run. It is 0 until that is needed.
	serial uint64
	// rows has the changes that the entry and those around it stand for.
	rows []Row
	// inferred is set while the entry in hand, or one around it, is an inferred delete.
	inferred *InferredDelete
	// sparedBy has the steps that have spared an entry from that delete.
	sparedBy []*program.Step
	links    []link
	troubles []Trouble
}

// Row is the change that an entry in hand stands for.
type Row struct {
	*delta.Change
	// Source is the iterator or the loop that gave it.
	Source *program.Step
}

// NewTracker returns a tracker with no entry in hand.
func NewTracker(line *program.Line, book *Book) *Tracker {
	return &Tracker{Evidence: NewEvidence(line), line: line, book: book}
}

// Enter begins a cycle or an iteration.
func (t *Tracker) Enter(source *program.Step) {
	if !t.line.NeedsLock {
		return // the line keeps no state, and infers no delete
	}
	depth := len(t.visits)
	t.visits = slices.Grow(t.visits, 1)[:depth+1]
	v := &t.visits[depth]
	*v = visit{source: source, links: v.links[:0]}
	if depth > 0 {
		v.rows, v.inferred = t.visits[depth-1].rows, t.visits[depth-1].inferred
	}
}

func (t *Tracker) top() *visit {
	if len(t.visits) == 0 {
		return nil
	}
	return &t.visits[len(t.visits)-1]
}

// Take says which change the entry in hand stands for.
func (t *Tracker) Take(row Row) {
	if v := t.top(); v != nil && row.Change != nil {
		v.rows = append(slices.Clip(v.rows), row)
	}
}

// Rows returns the changes of all the entries in hand. The list stays as it is.
func (t *Tracker) Rows() []Row {
	if v := t.top(); v != nil {
		return v.rows
	}
	return nil
}

// Leave ends the innermost visit, and weighs its troubles. With undone set, its writes have been rolled back.
func (t *Tracker) Leave(undone bool) {
	v := t.top()
	if v == nil {
		return
	}
	var rest []Trouble
	for _, trouble := range v.troubles {
		if t.weigh(trouble, v, undone) {
			rest = append(rest, trouble)
		}
	}
	t.visits = t.visits[:len(t.visits)-1]
	if outer := t.top(); outer != nil {
		outer.adopt(v.links, rest)
	}
}

// Abandon drops all the entries in hand.
func (t *Tracker) Abandon() { t.visits = t.visits[:0] }

func (v *visit) adopt(links []link, troubles []Trouble) {
	for _, inner := range links {
		if v.linkOf(inner.step) == nil {
			v.links = append(v.links, link{inner.step, found})
		}
	}
	for _, trouble := range troubles {
		v.add(trouble)
	}
}

// Suspend ends the main fiber's part of a cycle, and returns the troubles that the lane's part may yet make harmless.
func (t *Tracker) Suspend() (troubles []Trouble) {
	if v := t.top(); v != nil {
		troubles = v.troubles
	}
	t.Abandon()
	return troubles
}

// Resume takes up what [Tracker.Suspend] returned.
func (t *Tracker) Resume(troubles []Trouble) {
	if v := t.top(); v != nil {
		v.adopt(nil, troubles)
	}
}

// Fork lets a helper of a parallel loop start from this fiber's entries in hand.
func (t *Tracker) Fork(helper *Tracker) {
	helper.visits = helper.visits[:0]
	for _, v := range t.visits {
		helper.visits = append(helper.visits, visit{source: v.source, rows: v.rows, inferred: v.inferred, sparedBy: slices.Clip(v.sparedBy)})
	}
}

// Join takes over what a helper has found.
func (t *Tracker) Join(helper *Tracker) {
	if v := t.top(); v != nil && len(helper.visits) >= len(t.visits) {
		theirs := &helper.visits[len(t.visits)-1]
		v.adopt(theirs.links, theirs.troubles)
	}
	t.Absorb(helper)
	t.firsts = append(t.firsts, helper.firsts...)
	helper.firsts = nil
	helper.Abandon()
}

// Absorb moves another fiber's evidence into this one's.
func (t *Tracker) Absorb(other *Tracker) {
	t.Evidence.Add(other.Evidence)
	other.Evidence.Reset()
}

// Checkpoint returns what [Tracker.Rewind] goes back to. It replaces any earlier one.
func (t *Tracker) Checkpoint() Evidence {
	t.firsts = t.firsts[:0]
	return slices.Clone(t.Evidence)
}

// Rewind forgets what the cycles since the checkpoint found, as they are about to be run again.
func (t *Tracker) Rewind(checkpoint Evidence) {
	t.RewindTo(Mark{evidence: checkpoint})
}

// Firsts returns the entries that pruning steps have linked for the first time since the checkpoint.
func (t *Tracker) Firsts() []uint64 { return slices.Clone(t.firsts) }

// LinkedElsewhere notes what [Tracker.Firsts] returned in another process.
func (t *Tracker) LinkedElsewhere(firsts []uint64) {
	serial := t.book.nextSerial()
	for _, key := range firsts {
		t.book.first(key, serial)
	}
}

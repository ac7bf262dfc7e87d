package source

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Outcome is what became of an item. The numbers are part of the wire's format.
type Outcome uint8

// The outcomes.
const (
	// Abandoned is an item that was never finished, so the next run gets it again.
	Abandoned Outcome = iota
	Committed
	Skipped
	// Failed is within the line's tolerance, and Stopping has failed and stops the run.
	Failed
	Stopping
	// Handed has gone on to another fiber.
	Handed
	// Postponed is a delete that must wait for others.
	Postponed
)

// Item is an arrival on its way through a cycle or an iteration.
type Item struct {
	Arrival
	// From is nil in a line without a feed.
	From *Reading
	// Number is the cycle's, or 0 if the item has not become one.
	Number  int
	Outcome Outcome
	// Unread means that a hook left before the item's turn had come.
	Unread bool

	Change   *delta.Change
	Sighting delta.Sighting
	// Late is set for an item that comes when the run has seen everything.
	Late *Late
	// Lane is set in a line whose Flow splits.
	Lane *Handover
	// PartOfGroup is [Item.MayLackRows], as of when the item was taken in.
	PartOfGroup bool
}

// Late describes an inferred delete, or a row that is offered again because of one.
type Late struct {
	// Inferred is nil for a row that is offered again.
	Inferred *leavers.InferredDelete
	// Recalled means that the entry has the snapshot's last values, and has been through its source's hooks and map.
	Recalled bool
	// Tentative lets the delete be postponed if other entries stand in its way.
	Tentative bool
	// Concluded is told the item's outcome.
	Concluded func(*Item)
}

// IsRecalled reports whether the entry comes from a snapshot.
func (it *Item) IsRecalled() bool { return it.Late != nil && it.Late.Recalled }

// Retried returns the item's line in the rejects of an earlier run, or 0 if it comes from elsewhere.
func (it *Item) Retried() int {
	if it.From == nil || it.From.Retry == nil {
		return 0
	}
	return it.Place.Line
}

// Handover is what a cycle brings from the main fiber to a lane, and back.
type Handover struct {
	Work *entry.Entry
	// By picks the lane. Keys stand for the entries that the cycle will probably link to.
	By   uint64
	Keys []uint64
	// After has a channel for each earlier batch with one of the Keys, which closes when that batch is done.
	After    []<-chan struct{}
	Troubles []leavers.Trouble
	Faults   *Faults
	// Secrets are the secret values in Work, which may have lost the names that told so.
	Secrets []string
	// Copied has the columns of the sources that were copied into Work on the way, by their steps' IDs.
	Copied map[int][]string
	// Gaps has what the whole feed lacks, by the attributes' paths, if the lane may be a worker.
	Gaps map[string]Gap
	// Effects follow from the main fiber's part of the cycle, once the lane has committed the rest.
	Effects []unit.Effect
}

// Faults lists the steps of one cycle at which an iteration or a write has failed.
type Faults struct{ Steps []*program.Step }

// Add notes steps.
func (f *Faults) Add(steps ...*program.Step) {
	for _, s := range steps {
		if !slices.Contains(f.Steps, s) {
			f.Steps = append(f.Steps, s)
		}
	}
}

// Outside reports whether any of them lies outside a loop, and so may have needed what all its iterations brought.
func (f *Faults) Outside(loop *program.Step) bool {
	return slices.ContainsFunc(f.Steps, func(s *program.Step) bool { return !s.Within(loop) })
}

// Passes reports whether the source's position moves past the item.
func (it *Item) Passes() bool {
	return it.Outcome == Committed || (it.Outcome == Skipped || it.Outcome == Failed) && !it.Progress.Again
}

// HasSequel reports whether anything follows from the item's outcome.
func (it *Item) HasSequel() bool {
	return it.Progress != nil || it.Change != nil || it.Late != nil || it.Retried() > 0
}

// Conclude enters in the ledger what follows from the item's outcome. With blocked set, an earlier item has yet to be done, so
// that the position cannot pass this one.
func (it *Item) Conclude(u *unit.Unit, blocked bool) error {
	if it.Late != nil {
		defer it.Late.Concluded(it)
	}
	if it.Outcome == Postponed {
		return nil
	}
	if it.Change != nil {
		if err := it.Change.Conclude(it.Outcome == Committed, &u.Ledger); err != nil {
			return err
		}
	}
	if it.Progress != nil && it.Passes() && (!blocked || it.Progress.Again) {
		it.From.Mark(u, it.Progress.Marks)
	}
	it.Settle(u)
	return nil
}

// Settle does what follows from the item's outcome apart from the state: it has a file moved, or takes a reject off its list.
func (it *Item) Settle(u *unit.Unit) {
	committed := it.Outcome == Committed
	if committed && it.Retried() > 0 && it.Entry != nil {
		it.From.Retry.Mended(it.Place.Line)
	}
	if it.Progress == nil || it.Progress.Settle == nil || it.Outcome == Skipped || it.Outcome == Abandoned {
		return
	}
	settle := it.Progress.Settle
	u.AfterDeletes(func(ledger *unit.Ledger) { ledger.Then(func() error { return settle(committed) }) })
}

// Mark moves the position.
func (r *Reading) Mark(u *unit.Unit, marks []connector.Mark) {
	if !u.KeepsPositions {
		u.AfterDeletes(func(ledger *unit.Ledger) { ledger.Mark(r.Position, marks...) })
	}
}

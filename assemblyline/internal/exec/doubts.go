package exec

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/delta"
)

// A snapshot moves on after its targets. If a run dies in between, and the source then takes the change back, source and
// snapshot would agree while the target differs. So a key is stored as in doubt before a target can hold its change, and
// is then passed on by every run until one commits it.

// doubtBeforeWrite is called before a connection writes on behalf of the entries in hand.
func (f *fiber) doubtBeforeWrite(c *connection) error {
	if f.store == nil || f.turn != nil || f.DryRun || !c.step.KeepsChanges {
		return nil
	}
	if slices.ContainsFunc(c.joined, func(tx *commit.Tx) bool { return tx.Transaction == f.store.Transaction() }) {
		return nil // target and snapshot commit as one
	}
	if !c.undoable() {
		return f.doubtAllInHand()
	}
	for _, spot := range f.trail {
		if change := spot.change; change != nil {
			f.journal = append(f.journal, effect{done: func() error { return f.doubt(change) }})
		}
	}
	return nil
}

func (f *fiber) doubtAllInHand() error {
	for _, spot := range f.trail {
		if err := f.doubt(spot.change); err != nil {
			return fatal{err}
		}
	}
	return nil
}

// doubtBeforeHandingOver stores as in doubt the changes that other fibers are about to write: a batch's, or with none
// those in hand.
func (f *fiber) doubtBeforeHandingOver(batch []*item) error {
	if f.store == nil || f.turn != nil || f.DryRun || !f.line.KeepsChanges {
		return nil
	}
	for _, it := range batch {
		if err := f.doubt(it.change); err != nil {
			return fatal{err}
		}
	}
	if batch == nil {
		if err := f.doubtAllInHand(); err != nil {
			return err
		}
	}
	return f.storeDoubts()
}

func (f *fiber) doubt(change *delta.Change) error {
	if change == nil {
		return nil
	}
	snapshot, save := change.Doubt()
	return f.doubts.Save(snapshot, save)
}

// storeDoubts commits the state database alone. It cannot while a step's writes wait in that same transaction.
func (f *fiber) storeDoubts() error {
	if !f.doubts.HasState() {
		return nil
	}
	defer f.doubts.Clear()
	tx := f.txs.Find(f.store.Transaction())
	if f.writesThrough(tx) {
		return nil
	}
	err := f.doubts.Store(f.closing, f.store)
	if err == nil {
		err = tx.CommitAlone(f.closing)
	}
	if err != nil {
		return f.lose(err)
	}
	return nil
}

// writesThrough reports whether any of the fiber's steps may have written in a transaction.
func (f *fiber) writesThrough(tx *commit.Tx) bool {
	return slices.ContainsFunc(f.steps, func(state stepState) bool {
		c := state.connection
		return c != nil && c.step.KeepsChanges && c.hasJoined(tx) ||
			slices.ContainsFunc(state.helpers, func(helper *fiber) bool { return helper.writesThrough(tx) })
	})
}

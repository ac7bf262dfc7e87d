package exec

import (
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/entry"
)

// level is a part of the work that may be undone alone: a batching window, a cycle, an iteration, an element. A fiber's
// first level holds the finished work that is not yet durable.
type level struct {
	// journal and held are the lengths of those lists when the part began.
	journal, held int
	writes        []writeCount
}

// writeCount counts a step's writes that can still be undone.
type writeCount struct {
	step      int
	operation entry.Operation
	tx        *commit.Tx
	count     int
}

// effect is something that follows from a part of the work, if that is kept.
type effect struct {
	// done is called once the cycle has finished, and undo if the part is undone. Either may be nil.
	done func() error
	undo func()
	// lasting keeps done when the part is undone, as for a write that cannot be taken back.
	lasting bool
}

// depth counts the parts that are open in the fiber's transactions.
func (f *fiber) depth() int {
	if f.turn != nil {
		return f.turn.base + len(f.levels) - 1
	}
	return len(f.levels) - 1
}

// begin opens a part, and returns its index in f.levels.
func (f *fiber) begin() int {
	index := len(f.levels)
	f.levels = slices.Grow(f.levels, 1)[:index+1]
	f.levels[index] = level{journal: len(f.journal), held: len(f.window.held), writes: f.levels[index].writes[:0]}
	return index
}

func (f *fiber) hasTransactions() bool { return f.turn == nil || f.turn.held }

// keep ends a part and any still open within it, and keeps their work.
func (f *fiber) keep(index int) error {
	for _, ended := range f.levels[index:] {
		f.levels[index-1].add(ended.writes...)
	}
	f.levels = f.levels[:index]
	if f.hasTransactions() {
		if err := f.txs.Keep(f.closing, f.depth()+1); err != nil {
			return f.lose(err)
		}
	}
	return nil
}

// undo ends a part and any still open within it, and takes their work back so far as that can be done.
func (f *fiber) undo(index int) error {
	part := f.levels[index]
	f.dropWrites(index, func(*commit.Tx) bool { return true })
	f.levels = f.levels[:index]
	f.window.held = f.window.held[:part.held]
	for _, effect := range slices.Backward(f.journal[part.journal:]) {
		if effect.undo != nil {
			effect.undo()
		}
	}
	lasting := slices.DeleteFunc(f.journal[part.journal:], func(e effect) bool { return !e.lasting })
	f.journal = f.journal[:part.journal+len(lasting)]
	if f.hasTransactions() {
		if err := f.txs.Undo(f.closing, f.depth()+1); err != nil {
			return f.lose(err)
		}
	}
	return nil
}

// dropWrites takes back the counts of the writes, from a level on, that went into the transactions picked.
func (f *fiber) dropWrites(index int, picked func(*commit.Tx) bool) {
	for i := index; i < len(f.levels); i++ {
		for _, writes := range f.levels[i].writes {
			if picked(writes.tx) {
				f.tally.countWrite(writes.step, writes.operation, -writes.count)
				f.forgetLookups()
			}
		}
		f.levels[i].writes = f.levels[i].writes[:0]
	}
}

// lose gives up all that is not durable, because a transaction is beyond repair.
func (f *fiber) lose(cause error) error {
	f.lost = true
	return fatal{fmt.Errorf("the work since the last commit is lost, and the next run repeats it: %w", cause)}
}

func (l *level) add(writes ...writeCount) {
	for _, more := range writes {
		at := slices.IndexFunc(l.writes, func(w writeCount) bool {
			return w.step == more.step && w.operation == more.operation && w.tx == more.tx
		})
		if at < 0 {
			l.writes = append(l.writes, more)
		} else {
			l.writes[at].count += more.count
		}
	}
}

// finishEffects does what follows from all the work so far, which can no longer be undone.
func (f *fiber) finishEffects() error {
	var failed error
	for _, effect := range f.journal {
		if effect.done != nil {
			failed = firstOf(failed, effect.done())
		}
	}
	clear(f.journal)
	f.journal = f.journal[:0]
	for i := range f.levels {
		f.levels[i].journal = 0
	}
	if failed != nil {
		return fatal{failed}
	}
	return nil
}

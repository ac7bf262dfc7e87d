package exec

import (
	"context"
	"log/slog"
	"maps"

	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/store"
)

// fiber runs steps on one goroutine. A run has a main one, which reads the feed; one more for each thread of its
// flowControl; and helpers for the elements of each parallel loop, which share their parent's transactions.
type fiber struct {
	*run
	scope *hooks.Scope
	// vars has the variables of the line and of each line that it has called.
	vars map[*program.Home]*hooks.Vars
	// largeVars means that they take too long to copy for a replay.
	largeVars bool
	steps     []stepState
	tally     tally
	shown     progressCounts
	// shownSteps is how much of the tally the watcher has; nil stands for none of it.
	shownSteps []shownStep

	// at is the step in hand, and trail the entry of the feed and of each loop around it.
	at    *program.Step
	trail []spot
	this  cycleState
	// ahead is the reading whose next entries will come to the step in hand, if any.
	ahead *reading

	txs *commit.Transactions
	// lost means that a transaction could not be undone or committed, so that nothing more may be.
	lost    bool
	levels  []level
	journal []effect
	ledger  commit.Ledger
	// doubts has the snapshots' rows that must be stored before the targets have their writes.
	doubts commit.Ledger
	group  group
	store  *store.Store
	window window

	dispatcher     *dispatcher // of the main fiber, if the Flow splits
	isLane, hasRun bool
	turn           *turn // of a helper
}

// stepState is what a fiber keeps for one step between its uses.
type stepState struct {
	connection *connection
	// reading is where a loop with init: none stopped.
	reading *reading
	helpers []*fiber
	// columns are those of the step's source, or nil if it has no fixed ones or has not been read.
	columns []string
}

func (r *run) newFiber(txs *commit.Transactions, scope *hooks.Scope) *fiber {
	f := &fiber{
		run: r, scope: scope, txs: txs, at: r.line.Root, vars: map[*program.Home]*hooks.Vars{},
		steps: make([]stepState, len(r.line.Steps)), tally: newTally(r.line), levels: make([]level, 1),
	}
	*scope = hooks.Scope{
		Runtime: scope.Runtime, Logger: slog.New(heldLog{r.Logger.Handler(), f}), Stdout: fiberOutput{f}, Commit: f.commitNow,
	}
	f.window.size = firstWindowSize
	return f
}

func (r *run) mainFiber() *fiber {
	kept := r.Kept.take()
	f := r.newFiber(kept.txs, kept.scope)
	f.scope.Vars = f.varsOf(r.line.Root.Home)
	for name, value := range r.Vars {
		f.scope.Vars.Set(name, value.Clone())
	}
	return f
}

// varsOf returns the variables of a line, which start at their declared values.
func (f *fiber) varsOf(home *program.Home) *hooks.Vars {
	vars := f.vars[home]
	if vars == nil {
		vars = &hooks.Vars{}
		for name, value := range home.Vars {
			vars.Set(name, value.Clone())
		}
		f.vars[home] = vars
	}
	return vars
}

func cloneVars(all map[*program.Home]*hooks.Vars) map[*program.Home]*hooks.Vars {
	clones := maps.Clone(all)
	for home, vars := range all {
		clones[home] = vars.Clone()
	}
	return clones
}

// dispose ends the main fiber, or hands what it can reuse to the next run.
func (f *fiber) dispose() {
	if f.Kept != nil {
		f.Kept.put(keptFiber{f.txs, f.scope})
		return
	}
	f.closeRuntime()
}

func (f *fiber) closeRuntime() {
	if f.scope.Runtime != nil {
		f.scope.Runtime.Close()
		f.scope.Runtime = nil
	}
}

// splits reports whether the steps after flowControl run in other fibers.
func (r *run) splits() bool {
	split := r.line.Split
	return split != nil && !r.Preview && (split.Fibers.Threads > 1 || split.Fibers.Processes > 0)
}

// lineHook runs one of the line's own hooks outside any cycle, and commits what its steps wrote.
func (f *fiber) lineHook(ctx context.Context, point hooks.Point) error {
	if f.line.Root.Hooks[point] == nil {
		return nil
	}
	err := f.apart(ctx, f.line.Root, func() error { return f.hook(ctx, f.line.Root, point) })
	return firstOf(err, f.commit())
}

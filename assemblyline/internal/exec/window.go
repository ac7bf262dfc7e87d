package exec

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

const (
	firstWindowSize, smallestWindow, largestWindow = 1000, 8, 2000
	windowBytes                                    = 16 << 20
	// maxHeldLogs bounds the log lines that wait for one long cycle.
	maxHeldLogs = 10_000
	// varsBudget is the longest that copying the variables may take. Beyond it, a change to them is a barrier instead.
	varsBudget = 3 * time.Millisecond
)

// window is a run of cycles whose writes are held back and sent together, on the bet that none is refused. If one is, the
// window's cycles are replayed with each write sent at once. So nothing that cannot be taken back may happen while the bet
// is open: a barrier first sends what is held.
type window struct {
	isOpen bool
	// live means that the bet is still open.
	live bool
	// wanted means that some connection can hold writes, and memos that those of one cannot be undone once sent.
	wanted, memos bool
	// replaying is set while the cycles of a lost bet run again.
	replaying bool
	// size is the most items in a window. It shrinks after a replay, and grows back.
	size int

	part  int
	items []*item
	bytes int
	// answers counts the lookups in the items' memos.
	answers int
	held    []heldWrite
	logs    []heldRecord

	// What a replay goes back to. Without vars, they were too large to copy.
	tally tally
	vars  map[*program.Home]*hooks.Vars
	homes []*program.Home
	group group
}

// mayBatch reports whether this fiber may depart from one request at a time.
func (f *fiber) mayBatch() bool {
	return f.turn == nil && !f.isLane && f.dispatcher == nil && !f.window.replaying && f.Watch.Trace == nil && f.line.CommitEvery > 1
}

func (f *fiber) openWindow() bool {
	w := &f.window
	if !w.wanted || f.DryRun || !f.mayBatch() {
		return false
	}
	w.isOpen, w.live, w.part, w.bytes, w.answers = true, true, f.begin(), 0, 0
	w.tally, w.group, w.vars, w.homes = f.tally.clone(), f.group, nil, slices.Collect(maps.Keys(f.vars))
	if f.line.Usage.Effects&code.ChangesVars != 0 && !f.largeVars {
		w.vars = f.copyVars()
	}
	return true
}

// copyVars copies the variables for a replay to go back to, and notes if they have grown too large for that.
func (f *fiber) copyVars() map[*program.Home]*hooks.Vars {
	start := time.Now()
	vars := cloneVars(f.vars)
	f.largeVars = time.Since(start) > varsBudget && hasObjects(f.vars)
	return vars
}

func hasObjects(all map[*program.Home]*hooks.Vars) bool {
	for _, vars := range all {
		for _, name := range vars.Names() {
			if variable, _ := vars.Load(name); variable.Object != nil || variable.Value.Kind() >= entry.KindNested {
				return true
			}
		}
	}
	return false
}

// takeInWindow runs an item's cycle within the window, and closes that if it must or is full.
func (f *fiber) takeInWindow(ctx context.Context, it *item) error {
	w := &f.window
	kept := new(*it)
	w.items, w.bytes = append(w.items, kept), w.bytes+entry.Nested(it.Entry).Size()
	err := f.cycle(ctx, kept)
	switch {
	case errors.Is(err, errReplay):
		err = f.replay(ctx)
	case err != nil || !w.live || len(w.items) >= w.size || w.bytes >= windowBytes:
		if replayed, closed := f.settleWindow(ctx); replayed || closed != nil {
			err = closed
		}
	}
	it.err = kept.err
	return err
}

// closeWindow makes the window's cycles final.
func (f *fiber) closeWindow(ctx context.Context) error {
	_, err := f.settleWindow(ctx)
	return err
}

func (f *fiber) settleWindow(ctx context.Context) (replayed bool, err error) {
	w := &f.window
	if !w.isOpen {
		return false, nil
	}
	if !f.lost {
		if err = f.barrier(f.closing); errors.Is(err, errReplay) {
			return true, f.replay(ctx)
		}
	}
	w.reset()
	w.size = min(2*w.size, largestWindow)
	if err = firstOf(err, f.keep(w.part)); err != nil || f.lost {
		return false, err
	}
	return false, f.finishEffects()
}

func (w *window) reset() {
	clear(w.items)
	w.isOpen, w.live, w.items, w.held, w.logs = false, false, w.items[:0], nil, nil
}

// barrier ends the bet before something that cannot be taken back. The rest of the cycle sends each write at once.
func (f *fiber) barrier(ctx context.Context) error {
	w := &f.window
	if !w.live {
		return nil
	}
	if err := f.send(ctx); err != nil {
		return err
	}
	w.live = false
	for _, held := range w.logs {
		_ = held.handler.Handle(ctx, held.record) // as a Logger does
	}
	w.logs = nil
	return nil
}

// replay takes back the window's cycles, and runs them again one write at a time.
func (f *fiber) replay(ctx context.Context) error {
	w := &f.window
	items, journal := slices.Clone(w.items), f.levels[w.part].journal
	f.levels[w.part].held = 0
	err := f.undo(w.part)
	f.journal = f.journal[:journal]
	f.tally, f.group = w.tally, w.group
	maps.DeleteFunc(f.vars, func(home *program.Home, _ *hooks.Vars) bool { return !slices.Contains(w.homes, home) })
	for home, saved := range w.vars {
		*f.vars[home] = *saved
	}
	w.reset()
	w.size = max(w.size/4, smallestWindow)
	f.forgetLookups()
	for _, it := range items {
		if it.from != nil && it.from.delta != nil {
			it.from.delta.Forget(it.sighting)
		}
	}
	w.replaying = true
	defer func() { w.replaying = false }()
	for _, it := range items {
		if err != nil {
			f.countLanded(it)
			continue
		}
		again := item{arrival: it.arrival, from: it.from, inferred: it.inferred, memo: it.memo}
		if it.inferred {
			again.change = it.change
		}
		if err = ctx.Err(); err == nil {
			err = f.cycle(ctx, &again)
		}
	}
	return err
}

// heldLog keeps what scripts log until it is certain that their cycle will not be replayed.
type heldLog struct {
	slog.Handler
	fiber *fiber
}

type heldRecord struct {
	handler slog.Handler
	record  slog.Record
}

func (h heldLog) Handle(ctx context.Context, record slog.Record) error {
	if w := &h.fiber.window; w.live {
		w.logs = append(w.logs, heldRecord{h.Handler, record.Clone()})
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h heldLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return heldLog{h.Handler.WithAttrs(attrs), h.fiber}
}

func (h heldLog) WithGroup(name string) slog.Handler {
	return heldLog{h.Handler.WithGroup(name), h.fiber}
}

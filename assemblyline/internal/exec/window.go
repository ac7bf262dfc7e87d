package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/assemblyline/internal/variables"
	"github.com/loopline/loopline/entry"
)

const (
	firstWindowSize, smallestWindow, largestWindow = 1000, 8, 2000
	windowBytes                                    = 16 << 20
)

// window drives the cycles whose writes the gate buffers. It alone knows how to replay them, if a write is refused.
type window struct {
	*fiber
	isOpen bool
	// size is the most items in a window. It shrinks after a replay, and grows back.
	size  int
	items []*source.Item
	bytes int
	saver variables.Saver

	// What a replay goes back to. vars is nil if they cannot change, or are too large to save.
	tally    tally.Tally
	evidence leavers.Evidence
	group    unit.Group
	vars     *variables.Checkpoint
}

// open reports whether the gate has any use for a window.
func (w *window) open(f *fiber) bool {
	if !f.gate.Window.IsWanted() {
		return false
	}
	if w.fiber == nil {
		w.fiber, w.size = f, firstWindowSize
	}
	w.isOpen, w.bytes = true, 0
	w.tally, w.evidence, w.group = f.tally.Clone(), f.tracker.Checkpoint(), f.gate.Unit.Group
	if f.line.Usage.Effects&code.ChangesVars != 0 {
		w.vars = w.saver.Save(f.vars)
	}
	f.gate.Window.Open(w.vars != nil)
	return true
}

// take runs an item's cycle within the window, and closes that if it must or is full.
func (w *window) take(ctx context.Context, it *source.Item) error {
	kept := new(*it)
	w.items, w.bytes = append(w.items, kept), w.bytes+entry.Nested(it.Entry).Size()
	w.saver.CountCycle()
	err := w.cycle.run(ctx, kept, wholeFlow, false, nil)
	it.Err = kept.Err
	switch {
	case errors.Is(err, gate.ErrReplay):
		return w.replay(ctx)
	case err == nil && w.gate.Window.IsLive() && len(w.items) < w.size && w.bytes < windowBytes:
		return nil
	}
	closed := w.finish()
	if errors.Is(closed, gate.ErrReplay) {
		return w.replay(ctx)
	}
	return errs.First(closed, err)
}

// close makes the window's cycles final, if it is open.
func (w *window) close(ctx context.Context) error {
	if !w.isOpen {
		return nil
	}
	if err := w.finish(); !errors.Is(err, gate.ErrReplay) {
		return err
	}
	return w.replay(ctx)
}

func (w *window) finish() error {
	err := w.gate.Window.Close()
	if !errors.Is(err, gate.ErrReplay) {
		w.reset()
		w.size = min(2*w.size, largestWindow)
	}
	return err
}

func (w *window) reset() {
	clear(w.items)
	w.vars.Release()
	w.isOpen, w.items, w.vars = false, w.items[:0], nil
}

// replay takes back the window's cycles, and runs them again one write at a time.
func (w *window) replay(ctx context.Context) error {
	items := slices.Clone(w.items)
	err := w.gate.Window.StartReplay()
	defer w.gate.Window.EndReplay()
	*w.fiber.tally.Tally, w.gate.Unit.Group = w.tally, w.group
	w.tracker.Rewind(w.evidence)
	w.vars.Restore()
	w.reset()
	w.size = max(w.size/4, smallestWindow)
	for _, it := range items {
		if it.Sighting != 0 {
			it.From.Delta.Forget(it.Sighting)
		}
	}
	for _, it := range items {
		if err = errs.First(err, ctx.Err()); err != nil {
			break
		}
		again := source.Item{Arrival: it.Arrival, From: it.From, Late: it.Late}
		if it.IsRecalled() {
			again.Change = it.Change
			it.Change.Rewind(delta.Mark{})
		} else {
			it.Change.Withdraw(&w.units.Doubts)
		}
		err = w.cycle.run(ctx, &again, wholeFlow, false, nil)
	}
	return err
}

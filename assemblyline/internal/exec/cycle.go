package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// maxRepeats bounds the calls of retryEntry and restartEntry in one cycle.
const maxRepeats = 100

// outcome is what became of an item.
type outcome uint8

const (
	abandoned outcome = iota // never finished, so it comes again
	committed
	skipped
	failed   // within the line's tolerance
	stopping // failed, and stops the run
	handed   // gone on to another fiber
)

// cycleState is what a fiber knows of the cycle in hand.
type cycleState struct {
	item    *item
	repeats int
	// tainted keeps snapshots from moving on: an iteration or a write has failed.
	tainted bool
	// irreversible means that the cycle has done something that cannot be undone.
	irreversible bool
	// redoable means that the cycle can start over after a conflict, so long as it is not irreversible.
	redoable bool
	// wrote means that the cycle has made a write without undo, and inFlight that it has held one back.
	wrote, inFlight bool
	// lacksReply means that a dry run has had to do without what the target would have given a new entry, such as an id.
	lacksReply bool
	// found has the entries that the cycle linked to, if a snapshot wants to know.
	found []delta.Fingerprint
	// troubles counts the errors, skips and ignores, and trouble is the last of them.
	troubles int
	trouble  error
	resuming []*connectorLoop
}

// cycle takes one item through the Flow, or through this fiber's part of it. Its error ends the run.
func (f *fiber) cycle(ctx context.Context, it *item) error {
	f.this = cycleState{item: it, redoable: it.redoable, tainted: it.tainted}
	f.trail = append(f.trail[:0], spot{place: it.Place, inferred: it.inferred})
	part := f.begin()
	watch := f.watchLinks(f.line.Root)
	if it.trouble != nil {
		f.noteTrouble(it.trouble)
	}
	it.outcome = committed

	err := f.protect(func() error { return f.flow(ctx, it) })

	jump := jumpOf(err)
	switch {
	case errors.Is(err, errReplay):
		return err
	case jump != nil && jump.Kind == program.SkipCycle:
		f.noteTrouble(jump)
		err = f.skip(ctx, it, part)
	case !isFailure(err):
		err = f.blame(f.line.Root, f.txs.Verify(f.statements, part))
		if err == nil {
			err = f.keep(part)
		}
	}
	if isFailure(err) {
		err = f.fail(ctx, it, part, err)
	}
	if errors.Is(err, errReplay) || f.mayRedo(err) {
		return err
	}
	if it.outcome != handed {
		f.checkLinks(f.line.Root, watch)
	}
	if err == nil && jump != nil && jump.Kind == program.EndRun {
		err = errEndOfRun
	}
	return firstOf(f.endCycle(it), err)
}

// flow runs the steps of a cycle. On the main fiber it first makes work out of the feed's record.
func (f *fiber) flow(ctx context.Context, it *item) error {
	if f.isLane {
		f.scope.Work, f.trail[0].takesOver = it.work, it.mayTakeOver()
		return f.restartable(ctx, f.line.After)
	}
	if ready, err := f.admit(ctx, it); !ready {
		return err
	}
	f.count(it)
	f.at, f.trail[0].takesOver, f.trail[0].change = f.line.Root, it.mayTakeOver(), it.change
	if err := f.blame(f.line.Root, f.hook(ctx, f.line.Root, hooks.StartCycle)); err != nil {
		// The Flow is about to start anyway, so a restart needs nothing more.
		if jump := jumpOf(err); jumps(err, program.Ignore, f.line.Root) {
			f.noteTrouble(err)
		} else if jump == nil || jump.Kind != program.Restart {
			return err
		}
	}
	if f.dispatcher == nil {
		return f.restartable(ctx, f.line.Root.Body)
	}
	if err := f.restartable(ctx, f.line.Before); err != nil {
		return err
	}
	return f.dispatcher.prepare(ctx, it)
}

// count counts an item as a cycle, once.
func (f *fiber) count(it *item) {
	if it.number == 0 {
		f.tally.cycles++
		it.number = f.tally.cycles
	}
}

func (f *fiber) restartable(ctx context.Context, steps []*program.Step) error {
	for {
		err := f.runSteps(ctx, steps)
		jump := jumpOf(err)
		if jump == nil || jump.Kind != program.Restart {
			return err
		}
		if err := f.mayRepeat(jump); err != nil {
			return err
		}
	}
}

func (f *fiber) mayRepeat(jump *program.Jump) error {
	if f.this.repeats++; f.this.repeats > maxRepeats {
		return f.blame(jump.From, fmt.Errorf("%s was called more than %d times in one cycle", jump.Signal.Error(), maxRepeats))
	}
	return nil
}

func (f *fiber) skip(ctx context.Context, it *item, part int) error {
	if err := f.sendBeforeUndo(ctx, part); err != nil {
		return err
	}
	if !it.isEnd() {
		f.count(it)
		f.tally.skipped++
	}
	it.outcome = skipped
	return f.undo(part)
}

// fail undoes and records a failed cycle. It returns nil if the run goes on.
func (f *fiber) fail(ctx context.Context, it *item, part int, cause error) error {
	if ctx.Err() == nil && !f.lost {
		// A write that is still held may have been refused first.
		if err := f.barrier(ctx); err != nil {
			return err
		}
	}
	if part < len(f.levels) {
		if err := f.undo(part); err != nil {
			cause = errors.Join(cause, err)
		}
	}
	it.outcome = abandoned
	if ctx.Err() != nil || f.mayRedo(cause) || is[fatal](cause) && is[broken](cause) {
		return cause
	}
	f.count(it)
	f.tally.failed++
	if err := f.recordFailure(f.blame(f.line.Root, cause), true); err != nil {
		if !is[fatal](cause) {
			it.outcome = stopping
		}
		return err
	}
	it.outcome = failed
	return nil
}

// endCycle notes what follows from an item's outcome.
func (f *fiber) endCycle(it *item) error {
	it.tainted, it.trouble = f.this.tainted, f.this.trouble
	it.found = append(it.found, f.this.found...)
	f.showProgress()
	switch {
	case it.outcome == handed:
		f.putOffEffects(it)
	case f.dispatcher != nil || f.isLane:
		// The dispatcher concludes the items in the feed's order.
	case it.Progress != nil || it.change != nil:
		ended := *it
		f.journal = append(f.journal, effect{done: func() error { return f.conclude(&ended, true) }})
		f.group.add(f.line.CommitAfter)
	case it.number != 0:
		f.group.add(f.line.CommitAfter)
	}
	if f.window.live || len(f.journal) == 0 || f.lost {
		return nil
	}
	return f.finishEffects()
}

// conclude enters in the ledger what follows from an item. Without inOrder, an earlier one has yet to be done, and the
// position cannot pass it.
func (f *fiber) conclude(it *item, inOrder bool) error {
	if progress := it.Progress; progress != nil {
		if it.passes() && (inOrder || progress.Again) {
			f.ledger.Mark(it.from.position, progress.Marks)
		}
		f.settleLater(it)
	}
	if it.change == nil || it.outcome != committed || it.tainted {
		return nil
	}
	var save delta.Save
	it.from.delta.MoveOn(it.change, it.found, &save)
	return f.ledger.Save(it.from.delta.Snapshot, save)
}

func (f *fiber) settleLater(it *item) {
	if settle, outcome := it.Progress.Settle, it.outcome; settle != nil && outcome != skipped && outcome != abandoned {
		f.ledger.Then(func() error { return settle(outcome == committed) })
	}
}

// apart runs code that belongs to no cycle, such as a prolog, as a part that is kept or undone whole.
func (f *fiber) apart(ctx context.Context, s *program.Step, body func() error) error {
	f.this, f.trail, f.scope.Work = cycleState{}, f.trail[:0], entry.New()
	part := f.begin()
	err := f.blame(s, f.protect(body))
	jump := jumpOf(err)
	if !isFailure(err) {
		err = f.blame(s, f.txs.Verify(f.statements, part))
	}
	if err != nil || jump != nil && jump.Kind == program.SkipCycle {
		return firstOf(err, f.undo(part))
	}
	if err = firstOf(f.keep(part), ctx.Err()); err == nil && jump != nil && jump.Kind == program.EndRun {
		return errEndOfRun
	}
	return err
}

package exec

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// intake takes an item of the feed or of a Connector Loop through its step's hooks, map and snapshot.
type intake struct {
	*fiber
	it *source.Item
	// loop is nil for the feed.
	loop *connectorLoop
}

// admit makes a cycle's work entry, and reports whether the Flow is to run on it.
func admit(ctx context.Context, f *fiber, it *source.Item) (bool, error) {
	if err := f.columns.follow(ctx, it); err != nil {
		return false, err
	}
	switch {
	case it.From == nil:
		it.Entry, f.scope.Work = f.Input, entry.New()
		if f.Input != nil {
			f.scope.Work = f.Input.Clone()
			cycleSecrets{f}.note(f.Input)
		}
		return true, nil
	case it.IsRecalled():
		f.scope.Work, f.scope.Conn = it.Entry.Clone(), nil
		cycleSecrets{f}.note(it.Entry)
		f.take(it)
		return true, nil
	}
	s := it.From.Step
	if len(s.Hooks) > 0 || f.scope.Work == nil || it.Err != nil {
		f.scope.Work = entry.New()
	}
	ready, err := intake{fiber: f, it: it}.receive(ctx)
	if ready && f.watcher.WantsTraces() {
		tracer{f}.entry(s)
	}
	if jumps(err, program.Restart, nil) {
		err = f.blame(s, fmt.Errorf("%s needs an entry in the Flow, and the feed has not given one yet", jumpOf(err).Signal.Error()))
	}
	return ready, err
}

// receive reports whether the item goes on to the steps.
func (in intake) receive(ctx context.Context) (ready bool, err error) {
	it, s := in.it, in.it.From.Step
	in.at = s
	if in.loop != nil && it.Entry != nil {
		in.steps[s.ID].latest = it.From
		if err := in.columns.note(ctx, s, it.From.Columns); err != nil {
			return false, err
		}
	}
	if in.loop == nil && len(in.Only) > 0 {
		it.Progress = nil // the source stays where it is, and keeps its files
	}
	if it.Progress != nil && it.Change == nil && it.Entry != nil {
		it.Change = delta.OfFeed(it.From.Position, it.Record)
	}
	in.take(it)
	for {
		it.Unread = false
		ready, err = in.present(ctx)
		if err == nil {
			return ready, nil
		}
		if err = in.offer(ctx, s, err); !jumps(err, program.Retry, s) || it.Sighting != 0 {
			break
		}
		if err = in.cycle.mayRepeat(jumpOf(err)); err != nil {
			break
		}
	}
	if jumpOf(err) != nil && it.Sighting == 0 && it.Err == nil && it.From.Delta != nil {
		in.sightAnyway(ctx)
	}
	if jumps(err, program.Ignore, s) || jumps(err, program.Retry, s) {
		in.tracker.PassedOver(s, err)
		err = nil
	}
	if it.Unread {
		it.Outcome = source.Abandoned
	} else if jumpOf(err) == nil {
		it.Outcome = source.Skipped
	}
	return false, err
}

func (in intake) present(ctx context.Context) (bool, error) {
	it, s := in.it, in.it.From.Step
	if it.Entry == nil && it.Err == nil && s.Hooks[hooks.Override] == nil {
		return false, nil // it only brings marks
	}
	if err := in.noticeReport(); err != nil {
		return false, err
	}
	after, err := in.before(ctx)
	switch {
	case err != nil:
		return false, err
	case it.IsEnd():
		return false, in.endOfData(ctx)
	case it.EndsSource():
		return false, brokenSource(s, it.Err)
	case it.Err != nil:
		return false, it.Err
	case it.From.Retry != nil && len(it.Entry.Names()) == 0:
		if err := it.From.Retry.Unreadable(it.Place.Line); err != nil {
			return false, err
		}
	}
	if s.Link == nil {
		in.counts(s).Read++
	}
	cycleSecrets{in.fiber}.note(it.Entry)
	if it.From.LearnsMarks {
		if err := learnMarks(it); err != nil {
			return false, err
		}
	}
	in.scope.Conn = it.Entry
	if in.mustKeep() {
		in.scope.Conn = it.Entry.Clone()
	}
	if err := in.hook(ctx, s, after); err != nil {
		return false, err
	}
	mapped, err := in.bring(ctx)
	if err == nil && in.loop == nil && !in.chooser.takes(mapped) {
		return false, nil
	}
	if err == nil && it.From.Delta != nil {
		it.Change, it.Sighting, err = it.From.Delta.Compare(mapped)
		if it.Change == nil {
			return false, err
		}
		in.scope.Work.Operation = it.Change.Operation
		in.take(it)
		err = in.markLost(ctx, mapped)
	}
	if err == nil {
		err = in.hook(ctx, s, hooks.OnSuccess)
	}
	return err == nil, err
}

// before does what comes before the item is taken up, and returns the hook that comes after.
func (in intake) before(ctx context.Context) (after hooks.Point, err error) {
	it, s := in.it, in.it.From.Step
	switch {
	case len(s.Hooks) > 0 && s.Hooks[hooks.Override] != nil:
		return hooks.AfterGetNext, in.readByOverride(ctx)
	case s.Link != nil:
		in.scope.Current = it.Entry
		return hooks.AfterLookup, nil
	}
	err = in.blame(s, in.hook(ctx, s, hooks.BeforeGetNext))
	if jump := jumpOf(err); jump != nil {
		it.Unread = jump.Kind == program.EndRun || s.Verb == program.Loop && jump.Kind != program.Ignore && !jumps(err, program.Continue, s)
	}
	return hooks.AfterGetNext, err
}

func (in intake) endOfData(ctx context.Context) error {
	from := in.it.From
	in.scope.Conn = nil
	if from.Retry != nil {
		from.Retry.RetriedAll()
	}
	return in.hook(ctx, from.Step, hooks.OnEndOfData)
}

// brokenSource fails the run for a feed, and for a loop whatever encloses it.
func brokenSource(s *program.Step, cause error) error {
	if s.Verb == program.Iterate {
		return errs.Fatal(loopEnder{cause, s})
	}
	return loopEnder{cause, s}
}

// mustKeep reports whether the feed's entry may be needed as it came, after the cycle has changed it.
func (in intake) mustKeep() bool {
	return in.loop == nil && in.line.ChangesWork && (in.gate.Window.IsLive() || in.showsEntries()) || in.it.Late != nil ||
		in.loop != nil && in.line.Report != "" && in.line.ChangesWork
}

// bring maps conn into work, and returns the entry that a snapshot compares.
func (in intake) bring(ctx context.Context) (*entry.Entry, error) {
	if in.loop != nil {
		return in.loop.bring(ctx)
	}
	s, scope := in.it.From.Step, in.scope
	conn := scope.Conn
	switch {
	case len(s.Hooks) > 0:
	case s.Map.IsIdentity():
		scope.Work = conn
		return conn, nil
	case conn.Partial:
		scope.Work = entry.New()
	default:
		scope.Work = s.Blank.Clone()
	}
	if conn.Operation != "" {
		scope.Work.Operation, scope.Work.Partial = conn.Operation, conn.Partial
	}
	return scope.Work, in.mapIntoWork(ctx, s.Map)
}

// readByOverride lets the hook fill conn in place of a read. If it leaves that empty, the data has ended.
func (in intake) readByOverride(ctx context.Context) error {
	it, s := in.it, in.it.From.Step
	if err := in.gate.Admit(ctx, code.Impure); err != nil {
		return err
	}
	in.scope.Conn = entry.New()
	err := in.blame(s, in.hook(ctx, s, hooks.Override))
	it.Entry = in.scope.Conn
	if len(it.Entry.Names()) == 0 && s.Verb == program.Iterate {
		it.Entry = in.scope.Work
	}
	if errs.IsFailure(err) {
		return brokenSource(s, err)
	} else if err == nil && len(it.Entry.Names()) == 0 {
		it.Err = source.End().Err
	}
	return err
}

// sightAnyway tells the snapshot of an entry that a hook turned away before it was compared: it has not left the source.
func (in intake) sightAnyway(ctx context.Context) {
	it := in.it
	if it.Unread || it.Entry == nil {
		return
	}
	in.scope.Conn = it.Entry.Clone()
	mapped, err := in.bring(ctx)
	if err == nil {
		_, it.Sighting, err = it.From.Delta.Compare(mapped)
	}
	if err != nil {
		in.tracker.Failed(it.From.Step, fmt.Errorf("%s: %s: %w", it.From.Step.Label, it.Place, err))
		return
	}
	it.From.Delta.TurnAway(it.Sighting)
}

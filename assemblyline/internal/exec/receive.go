package exec

import (
	"context"
	"io"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// receive takes an item through its iterator's hooks, map and snapshot, and reports whether it goes on to the steps.
// The bring function maps scope.Conn into work, and returns the entry that a snapshot compares.
func (f *fiber) receive(ctx context.Context, it *item, bring func() (*entry.Entry, error)) (ready bool, err error) {
	s := it.from.step
	f.at, f.steps[s.ID].columns = s, it.from.columns
	for {
		it.unread = false
		ready, err = f.present(ctx, it, bring)
		if err == nil {
			return ready, nil
		}
		if err = f.blame(s, err); isFailure(err) && !it.isEnd() {
			what := "a bad record: "
			if is[broken](err) {
				what = "a broken source: "
			}
			f.notComplete(it.from, what+err.Error(), it.sighting == 0)
		}
		err = f.offer(ctx, s, err)
		if !jumps(err, program.Retry, s) || it.sighting != 0 {
			break
		}
		if err = f.mayRepeat(jumpOf(err)); err != nil {
			break
		}
	}
	if jump := jumpOf(err); jump != nil && it.sighting == 0 && it.err == nil && it.from.delta != nil {
		f.sightAnyway(it, bring)
	}
	if jumps(err, program.Ignore, s) || jumps(err, program.Retry, s) {
		f.noteTrouble(err)
		err = nil
	}
	if it.unread {
		it.outcome = abandoned
	} else if jumpOf(err) == nil {
		it.outcome = skipped
	}
	return false, err
}

func (f *fiber) present(ctx context.Context, it *item, bring func() (*entry.Entry, error)) (bool, error) {
	r, s := it.from, it.from.step
	after := hooks.AfterGetNext
	switch {
	case it.Entry == nil && it.err == nil && s.Hooks[hooks.Override] == nil:
		return false, nil
	case s.Hooks[hooks.Override] != nil:
		if err := f.readByOverride(ctx, it); err != nil {
			return false, err
		}
	case s.Link != nil:
		after, f.scope.Current = hooks.AfterLookup, it.Entry
	default:
		if err := f.blame(s, f.hook(ctx, s, hooks.BeforeGetNext)); err != nil {
			jump := jumpOf(err)
			it.unread = jump != nil && (jump.Kind == program.EndRun || s.Verb == program.Loop && jump.Kind != program.Ignore && !jumps(err, program.Continue, s))
			return false, err
		}
	}
	switch {
	case it.isEnd():
		f.scope.Conn, f.scope.Current = nil, nil
		return false, f.hook(ctx, s, hooks.OnEndOfData)
	case it.endsSource():
		return false, brokenSource(s, it.err)
	case it.err != nil:
		return false, it.err
	}
	if s.Link == nil {
		f.tally.steps[s.ID].Read++
	}
	if f.scope.Conn = it.Entry; f.mustKeep(it) {
		f.scope.Conn = it.Entry.Clone()
	}
	if err := f.hook(ctx, s, after); err != nil {
		return false, err
	}
	mapped, err := bring()
	if err == nil && r.delta != nil {
		if it.change, it.sighting, err = r.delta.Compare(mapped); it.change == nil {
			return false, err
		}
		f.scope.Work.Operation = it.change.Operation
	}
	if err == nil {
		err = f.hook(ctx, s, hooks.OnSuccess)
	}
	return err == nil, err
}

// brokenSource fails the run for a feed, and for a loop whatever encloses it.
func brokenSource(s *program.Step, cause error) error {
	if s.Verb == program.Iterate {
		return fatal{broken{cause, s}}
	}
	return broken{cause, s}
}

// mustKeep reports whether the feed's entry may be needed as it came, after the cycle has changed it.
func (f *fiber) mustKeep(it *item) bool {
	return it.from.step.Verb == program.Iterate && f.line.ChangesWork && (f.window.live || f.showsEntries())
}

func (r *run) showsEntries() bool { return r.line.Rejects != "" || r.Watch.Failure != nil }

// readByOverride lets the hook fill conn in place of a read. If it leaves that empty, the data has ended.
func (f *fiber) readByOverride(ctx context.Context, it *item) error {
	s := it.from.step
	if err := f.barrier(ctx); err != nil {
		return err
	}
	f.scope.Conn = entry.New()
	err := f.hook(ctx, s, hooks.Override)
	if it.Entry = f.scope.Conn; len(it.Entry.Names()) == 0 && s.Verb == program.Iterate {
		it.Entry = f.scope.Work
	}
	if err = f.blame(s, err); isFailure(err) {
		return brokenSource(s, err)
	} else if err == nil && len(it.Entry.Names()) == 0 {
		it.err = io.EOF
	}
	return err
}

// sightAnyway tells the snapshot of an entry that a hook turned away before it was compared: it has not left the source.
func (f *fiber) sightAnyway(it *item, bring func() (*entry.Entry, error)) {
	if it.unread || it.Entry == nil {
		return
	}
	f.scope.Conn = it.Entry.Clone()
	mapped, err := bring()
	if err == nil {
		_, it.sighting, err = it.from.delta.Compare(mapped)
	}
	if err != nil {
		f.notComplete(it.from, "a bad record: "+err.Error(), true)
	}
}

// notComplete records that entries may have been missed. With unseen set, that holds for the reading's own snapshot too.
func (f *fiber) notComplete(r *reading, reason string, unseen bool) {
	if unseen && r.incomplete == "" {
		r.incomplete = reason
	}
	f.withholdPrunes(r.step, r.step.Label+" met "+reason, false)
}

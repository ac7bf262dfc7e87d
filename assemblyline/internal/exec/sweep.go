package exec

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/store"
)

// sweeper asks the judge about the inferred deletes once the run has seen everything, and makes those that are allowed.
type sweeper struct {
	*driver
	followUp *followUp
	// state holds the run's lock.
	state *store.Store

	// withheld says why steps' deletes were not made, and partial that some of that was not the caller's wish.
	withheld []string
	partial  bool
	told     map[*program.Step]bool
}

// proposal is all the deletes that one step asks for.
type proposal interface {
	// summary describes them for the judge.
	summary(ctx context.Context) (leavers.Proposal, error)
	// names visits the name of each.
	names(ctx context.Context, visit func(string)) error
}

// round is one set of verdicts, and the deletes that follow from it.
type round struct {
	*sweeper
	judge  *leavers.Judge
	claims *leavers.Claims
	// allAllowed means that no step's deletes were withheld.
	allAllowed bool
}

func (s *sweeper) feedEnded(r *source.Reading, hadEntries bool) {
	s.parts.FeedEnded(s.line, r.Step, hadEntries)
	if r.Tabled != nil {
		s.parts.TablesEnded(r.Place, r.Tabled.Tables())
	}
	if r.Delta != nil || r.Inferred != nil {
		s.ended.add(r)
	}
}

// hasWork reports whether the line leaves anything for the end of its feed.
func (s *sweeper) hasWork() bool { return len(s.line.Inferrers) > 0 || s.line.Supplied.Refers }

// burstEnded judges alone what a source that follows has passed on since it last waited.
func (s *sweeper) burstEnded(ctx context.Context, r *source.Reading) error {
	if !s.hasWork() {
		return nil
	}
	if r.Inferred != nil {
		s.ended.add(&source.Reading{Step: r.Step, Position: r.Position, Columns: r.Columns, Inferred: r.Inferred})
		r.Inferred = nil
	}
	forecast := s.gate.Lookups.Forecast
	defer func() { s.gate.Lookups.Forecast = forecast }()
	s.gate.Lookups.Forecast = nil
	if err := errs.First(s.catchUp(ctx), s.run(ctx, false)); err != nil {
		return err
	}
	s.units.Resources.Incomplete(0)
	s.tracker.Evidence.Reset()
	s.supplies.resolver.Forget(!s.DryRun)
	if s.units.StoresAtOnce() {
		s.gates.Book.StartBurst()
		s.snapshots.StartBurst()
	}
	return nil
}

// run makes the deletes of the readings that have ended and, at the end of the feed, the prunes. No lane may be at work.
func (s *sweeper) run(ctx context.Context, atEnd bool) error {
	if !s.hasWork() {
		return nil
	}
	if err := errs.First(s.rounds(ctx, atEnd), s.followUp.report()); err != nil {
		return err
	}
	if s.isLimited() && len(s.line.Inferrers) > 0 {
		return s.commit(ctx)
	}
	// The source moves on even if trouble has withheld the deletes, or each run would meet that trouble again.
	if err := s.gate.Unit.DeletesDone(); err != nil {
		return errs.Fatal(err)
	}
	return s.commit(ctx)
}

func (s *sweeper) rounds(ctx context.Context, atEnd bool) error {
	// A delete's own loops may end with further deletes.
	for readings := s.ended.take(); len(s.line.Inferrers) > 0 && (atEnd || len(readings) > 0); readings = s.ended.take() {
		if err := (&round{sweeper: s, allAllowed: true}).run(ctx, readings, atEnd); err != nil {
			return err
		}
		atEnd = false
	}
	// The deletes and prunes may have taken away or moved more entries than could be foreseen.
	if err := s.followUp.references(ctx, nil, false); err != nil {
		return err
	}
	return s.followRenames(ctx)
}

func (r *round) run(ctx context.Context, readings []*source.Reading, atEnd bool) error {
	if err := r.spareFailed(ctx); err != nil {
		return err
	}
	feedMarks, err := r.newJudge(ctx, atEnd)
	if err != nil {
		return err
	}
	missing, pruner := newMissing(r, readings), &pruner{round: r}
	if err := missing.leaveParked(ctx); err != nil {
		return err
	}
	proposals, gatherer := missing.proposals(atEnd), &gatherer{round: r}
	if atEnd {
		pruning, err := pruner.proposals(ctx)
		if err != nil {
			return err
		}
		gatherer.doomed = pruner.doomed(func(s *program.Step) bool { return r.judge.Precheck(s).Allowed })
		removals, err := gatherer.proposals(ctx)
		if err != nil {
			return err
		}
		proposals = slices.Concat(proposals, pruning, removals)
	}
	// Every step has its verdict before the first delete.
	allowed, refusal := r.decide(ctx, proposals)
	if allowed == nil {
		return refusal
	}
	// References and a group's additions are made whatever the verdict.
	doomed := pruner.doomed(func(s *program.Step) bool { return allowed[s] })
	if err = r.followUp.references(ctx, doomed, true); err == nil {
		err = gatherer.write(ctx, allowed, doomed)
	}
	if err != nil || refusal != nil {
		return errs.First(refusal, err)
	}
	r.Review.Sweep(true)
	defer r.Review.Sweep(false)
	if err := missing.remove(ctx, allowed); err != nil {
		return err
	}
	if err := pruner.remove(ctx, allowed); err != nil {
		return err
	}
	if r.allAllowed {
		r.gate.Unit.Ledger.Mark(leavers.FeedsKey, feedMarks...)
	}
	return r.catchUp(ctx)
}

// newJudge gives the round a judge with the evidence so far. It returns what to remember of the source's parts if the deletes are
// allowed.
func (r *round) newJudge(ctx context.Context, atEnd bool) (feedMarks []connector.Mark, err error) {
	r.at, r.trail = r.line.Root, r.trail[:0]
	r.judge = &leavers.Judge{Evidence: slices.Clone(r.tracker.Evidence), AllowDeletes: r.AllowDeletes, State: r.state}
	if !atEnd || r.state == nil || !leavers.HasParts(r.line) && !r.parts.Any() {
		return nil, nil
	}
	stored, err := r.gate.Unit.Marks(ctx, leavers.FeedsKey)
	r.judge.Emptied, feedMarks = r.parts.Compare(stored)
	return feedMarks, errs.Fatal(err)
}

// loadClaims reads the claims when they are first needed, which on most runs is never.
func (r *round) loadClaims(ctx context.Context) (err error) {
	if r.claims == nil {
		r.claims, err = leavers.LoadClaims(ctx, r.gate.Unit, r.line, r.gates.Book, r.snapshots)
	}
	return err
}

// decide returns the steps whose deletes are allowed, and tells of the others. Its error is the guard's first refusal.
func (r *round) decide(ctx context.Context, proposals []proposal) (allowed map[*program.Step]bool, refusal error) {
	summaries, verdicts := make([]leavers.Proposal, len(proposals)), make([]leavers.Verdict, len(proposals))
	for i, m := range proposals {
		var err error
		if summaries[i], err = m.summary(ctx); err != nil {
			return nil, err
		}
	}
	if reason := r.judge.AskWitnesses(summaries, r.units.Resources.Incomplete); reason != "" {
		r.tracker.Evidence.NotWhole(reason, false)
	}
	for i := range proposals {
		verdicts[i] = r.overrule(summaries[i].Step, r.judge.Decide(summaries[i]))
		if verdicts[i].Refused && refusal == nil {
			r.trail = r.trail[:0]
			refusal = r.blame(summaries[i].Step, errs.Fatal(cmp.Or(r.usedUp(), errors.New(verdicts[i].Reason))))
		}
	}
	allowed = map[*program.Step]bool{}
	for i, verdict := range verdicts {
		s := summaries[i].Step
		switch {
		case verdict.Allowed && refusal == nil:
			allowed[s] = true
			continue
		case verdict.Allowed:
			verdict.Reason = "because those of another step were refused"
		case !verdict.Refused:
			r.withhold(summaries[i], verdict)
		}
		r.allAllowed = false
		if err := r.list(ctx, s, proposals[i], verdict); err != nil {
			return nil, errs.First(refusal, err)
		}
	}
	return allowed, refusal
}

// usedUp explains a refusal by a source that may not start anew, and gave nothing. Lifting the guard would then delete everyone.
func (r *round) usedUp() error {
	for _, s := range r.line.Steps {
		if s.NeedsDraining && r.counts(s).Read == 0 {
			return errors.New(s.Label + " gave no entries, so the deletes were refused. A preview or an earlier run uses up a channel " +
				"or a Reader: give each run its own. If the source is meant to be empty, set AllowDeletes")
		}
	}
	return nil
}

// withhold tells the user why a step's deletes were not made.
func (s *sweeper) withhold(m leavers.Proposal, verdict leavers.Verdict) {
	text := m.Step.Label + ": deletes were withheld " + verdict.Reason
	if len(m.Examples) > 0 && !verdict.Limited {
		text += ". These stay: " + m.Name()
	}
	s.warnOnce(text, func() string { return text })
	s.partial = s.partial || !verdict.Limited
	if s.told == nil {
		s.told = map[*program.Step]bool{}
	}
	if !s.told[m.Step] {
		s.told[m.Step], s.withheld = true, append(s.withheld, s.secrets.Text(text))
	}
}

// list names each delete that is not made, unless the caller has left its entry unread on purpose.
func (r *round) list(ctx context.Context, s *program.Step, m proposal, verdict leavers.Verdict) error {
	if r.Watch.Withheld == nil || verdict.Limited {
		return nil
	}
	return m.names(ctx, func(name string) {
		r.watcher.Withheld(report.WithheldDelete{Step: s.Label, Key: name, Reason: verdict.Reason, Refused: verdict.Refused})
	})
}

// beforeDelete says whether the run may go on to one more delete.
func (r *round) beforeDelete(ctx context.Context, first bool) error {
	if err := r.interrupted(ctx); err != nil || !first && !r.gate.Unit.Group.IsEmpty() {
		return err
	}
	return errs.Fatal(r.judge.CheckLock(ctx))
}

// inWorkingOrder makes deletes that may stand in each other's way, as a manager and a report do. A pass makes each delete, and
// returns the tentative ones that had to wait. Those are tried again for as long as that helps, and then for real.
func inWorkingOrder[Delete any](deletes []Delete, pass func(deletes []Delete, tentative bool) (waiting []Delete, err error)) error {
	for helps := true; len(deletes) > 0; {
		waiting, err := pass(deletes, helps && len(deletes) > 1)
		if err != nil {
			return err
		}
		// A chain that is the wrong way round then takes one more pass, and not one for each link.
		slices.Reverse(waiting)
		deletes, helps = waiting, len(waiting) < len(deletes)
	}
	return nil
}

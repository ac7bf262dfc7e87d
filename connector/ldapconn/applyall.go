package ldapconn

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/connector"
)

// applyEach keeps several requests in flight. After a failure it starts no more, and just the changes that landed
// have an ID in the result. The error is in doubt if that of any change is, also of a later one that was in flight.
func (wr *writer) applyEach(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	type outcome struct {
		index int
		write *write
		err   error
	}
	var (
		records    = make([]connector.Record, len(changes))
		outcomes   = make(chan outcome, maxInFlight)
		inFlight   []*write
		failure    *connector.BatchError
		anyInDoubt bool
		nonUnique  = &wr.pool.facts.nonUnique
	)
	complete := func(o outcome) {
		inFlight = slices.DeleteFunc(inFlight, func(w *write) bool { return w == o.write })
		anyInDoubt = anyInDoubt || isInDoubt(o.err)
		if o.err != nil && (failure == nil || o.index < failure.Index) {
			failure = &connector.BatchError{Index: o.index, Err: o.err}
		}
	}
	for i, change := range changes {
		w, err := wr.planner.plan(change)
		if err != nil {
			complete(outcome{index: i, err: err})
			break
		}
		w.footprint = nonUnique.footprintOf(w)
		conflicts := slices.DeleteFunc(slices.Clone(inFlight), func(earlier *write) bool { return !w.dependsOn(earlier) })
		isConflict := func(earlier *write) bool { return slices.Contains(conflicts, earlier) }
		for len(outcomes) > 0 || len(inFlight) == maxInFlight || slices.ContainsFunc(inFlight, isConflict) {
			complete(<-outcomes)
		}
		if failure != nil {
			break
		}
		inFlight = append(inFlight, w)
		go func() {
			var err error
			records[i], err = wr.perform(ctx, w)
			if err == nil {
				nonUnique.learn(w, conflicts)
			}
			outcomes <- outcome{i, w, err}
		}()
	}
	for len(inFlight) > 0 {
		complete(<-outcomes)
	}
	if failure == nil {
		return records, nil
	}
	if anyInDoubt && !isInDoubt(failure.Err) {
		failure.Err = &connector.InDoubt{Err: failure.Err}
	}
	return records, failure
}

func isInDoubt(err error) bool {
	_, ok := errors.AsType[*connector.InDoubt](err)
	return ok
}

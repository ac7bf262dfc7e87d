package ldapconn

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/merges"
)

// ApplyAll keeps several requests in flight, and sends a run of changes that add values to one entry as one request.
// After a failure it starts no more, and just the changes that landed have an ID in the result.
func (c *conn) ApplyAll(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	joined, ok := merges.Join(changes, valuesPerRequest)
	if !ok {
		return c.writer.applyEach(ctx, changes)
	}
	records := make([]connector.Record, 0, len(changes))
	for i := 0; i < len(joined.Changes); {
		start, end := joined.Span(i)
		var results []connector.Record
		var err error
		if !joined.IsSingle(i) {
			results, err = c.writer.applyRun(ctx, joined.Changes[i], changes[start:end])
			i++
		} else {
			for i++; i < len(joined.Changes) && joined.IsSingle(i); i++ {
				end++
			}
			results, err = c.writer.applyEach(ctx, changes[start:end])
		}
		records = append(records, results...)
		if refused, ok := errors.AsType[*connector.BatchError](err); ok {
			err = &connector.BatchError{Index: start + refused.Index, Err: refused.Err}
		}
		if err != nil {
			return append(records, make([]connector.Record, len(changes)-len(records))...), err
		}
	}
	return records, nil
}

// applyRun makes the changes of a run as the one that stands for them. A request that is refused changes nothing, so
// they are then sent singly, to find the one at fault.
func (wr *writer) applyRun(ctx context.Context, whole connector.Change, run []connector.Change) ([]connector.Record, error) {
	w, err := wr.planner.plan(whole)
	if err != nil || w.rename != nil || len(w.requests(wr.planner.limits())) != 1 || slices.ContainsFunc(w.edits, func(e *edit) bool { return e.replace }) {
		return wr.applyEach(ctx, run)
	}
	record, err := wr.perform(ctx, w)
	switch {
	case err == nil:
		return slices.Repeat([]connector.Record{record}, len(run)), nil
	case resultCode(err) != 0:
		return wr.applyEach(ctx, run)
	default:
		return nil, err // it is not known whether they landed
	}
}

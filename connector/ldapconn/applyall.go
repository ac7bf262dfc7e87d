package ldapconn

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// applyEach keeps several requests in flight. After a failure it starts no more, and just the changes that landed
// have an ID in the result. The error is in doubt if that of any change is, also of a later one that was in flight.
func (c *conn) applyEach(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	type outcome struct {
		index int
		write *write
		err   error
	}
	var (
		records  = make([]connector.Record, len(changes))
		outcomes = make(chan outcome, maxInFlight)
		flying   []*write
		failure  *connector.BatchError
		doubted  bool
	)
	settle := func(o outcome) {
		flying = slices.DeleteFunc(flying, func(w *write) bool { return w == o.write })
		doubted = doubted || isInDoubt(o.err)
		if o.err != nil && (failure == nil || o.index < failure.Index) {
			failure = &connector.BatchError{Index: o.index, Err: o.err}
		}
	}
	for i, change := range changes {
		w, err := c.plan(change)
		if err != nil {
			settle(outcome{index: i, err: err})
			break
		}
		named := w.named()
		for len(outcomes) > 0 || len(flying) == maxInFlight || slices.ContainsFunc(flying, func(earlier *write) bool { return w.needs(earlier, named) }) {
			settle(<-outcomes)
		}
		if failure != nil {
			break
		}
		flying = append(flying, w)
		go func() {
			var err error
			records[i], err = c.perform(ctx, w)
			outcomes <- outcome{i, w, err}
		}()
	}
	for len(flying) > 0 {
		settle(<-outcomes)
	}
	if failure == nil {
		return records, nil
	}
	if doubted && !isInDoubt(failure.Err) {
		failure.Err = &connector.InDoubt{Err: failure.Err}
	}
	return records, failure
}

func isInDoubt(err error) bool {
	_, ok := errors.AsType[*connector.InDoubt](err)
	return ok
}

// named returns the IDs of the entries that the write's values refer to, which a server may require to exist.
func (w *write) named() (ids []string) {
	for _, e := range w.edits {
		if e.IsDN() {
			for _, dn := range e.added {
				ids = append(ids, e.Key(dn))
			}
		}
	}
	return ids
}

// needs reports whether w must wait for an earlier write.
func (w *write) needs(earlier *write, named []string) bool {
	// A delete or a rename may free a unique value, or change the groups that name the entry.
	frees := func(w *write) bool { return w.operation == entry.Delete || w.rename != nil }
	if frees(w) != frees(earlier) || w.rename != nil || earlier.rename != nil {
		return true
	}
	return schema.Within(w.toID, earlier.toID) || schema.Within(earlier.toID, w.toID) || slices.Contains(named, earlier.toID)
}

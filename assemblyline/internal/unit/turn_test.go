package unit_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/unit"
)

func helpersOf(u *unit.Unit) (first, second *unit.Unit) {
	first, second = u.New(u.Transactions()), u.New(u.Transactions())
	u.Share([]*unit.Unit{first, second})
	return first, second
}

func nothing() error { return nil }

// mustWait reports whether a helper gets no turn within an hour of a bubble's time.
func mustWait(helper *unit.Unit) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	return errors.Is(helper.InTurn(ctx, unit.Reads, nothing), context.DeadlineExceeded)
}

func TestHowLongATurnLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outer, aunt := helpersOf(newRig(t, "").Unit)
		inner, sibling := helpersOf(outer)
		waiting := func() []bool { return []bool{mustWait(sibling), mustWait(aunt)} }

		must(t, inner.InTurn(ctx, unit.Reads, nothing))
		equal(t, "after a read", waiting(), []bool{false, false})
		must(t, inner.InOneTurn(ctx, func() error {
			must(t, inner.InTurn(ctx, unit.Reads, nothing))
			equal(t, "between a lookup and its write", waiting(), []bool{true, true})
			return nil
		}))
		equal(t, "after a step that wrote nothing", waiting(), []bool{false, false})
		must(t, inner.InTurn(ctx, unit.Writes, nothing))
		equal(t, "after a write", waiting(), []bool{true, true})
		inner.EndTurn()
		equal(t, "after the inner element", waiting(), []bool{false, true})
		outer.EndTurn()
		equal(t, "after the outer element", waiting(), []bool{false, false})

		must(t, aunt.InTurn(ctx, unit.Writes, nothing))
		equal(t, "behind the outer loop's writer", mustWait(inner), true)
		aunt.EndTurn()
		equal(t, "after one who gave up", mustWait(sibling), false)
	})
}

func TestElementsAreUndoneAloneAndWithTheirCycle(t *testing.T) {
	r := newRig(t, "")
	to := r.target("a")
	cycle := r.Begin()
	keeper, undoer := helpersOf(r.Unit)
	var all sync.WaitGroup
	for helper, id := range map[*unit.Unit]string{keeper: "kept", undoer: "undone"} {
		all.Go(func() {
			for range 50 {
				part := helper.Begin()
				err := errors.Join(helper.Use(ctx, to.joined, unit.Reads, false, func(context.Context) error { return nil }), to.add(helper, id))
				if helper == keeper {
					err = errors.Join(err, helper.Keep(part))
				} else {
					err = errors.Join(err, helper.Undo(part, unit.Everything))
				}
				helper.EndTurn()
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	keeper.Then(r.effect("element", unit.Nothing))
	r.Join(keeper)
	r.Join(undoer)
	equal(t, "the target", to.ids(), slices.Repeat([]string{"kept"}, 50))
	equal(t, "takes turns", keeper.TakesTurns(), false)
	r.take()
	must(t, r.Undo(cycle, unit.Everything))
	equal(t, "the target", to.ids(), nil)
	equal(t, "events", r.take(), "undo element, roll back a")
}

func TestWaitingForATurnDoesNotCountTowardsATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writer, waiter := helpersOf(newRig(t, "").Unit)
		must(t, writer.InTurn(ctx, unit.Writes, nothing))
		began := time.Now()
		time.AfterFunc(time.Minute, writer.EndTurn)
		own, stop := waiter.WithTimeout(ctx, 3*time.Second)
		defer stop()
		time.Sleep(time.Second)
		must(t, waiter.InTurn(own, unit.Reads, nothing))
		<-own.Done()
		equal(t, "timed out", errors.Is(context.Cause(own), unit.ErrTimeout), true)
		equal(t, "after", time.Since(began), time.Minute+2*time.Second)
	})
}

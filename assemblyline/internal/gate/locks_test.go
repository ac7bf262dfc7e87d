package gate

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/hooks"
)

// goes runs body beside the test, until it ends or must wait. The channel gets its error.
func goes(body func() error) chan error {
	ended := make(chan error, 1)
	go func() { ended <- body() }()
	synctest.Wait()
	return ended
}

func TestALockIsHeldUntilEachUseIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l locks
		first, second := &holder{}, &holder{}
		ok(t, l.take(ctx, first, "a"), l.take(ctx, first, "a"), l.take(ctx, second, "b"))
		waiter := goes(func() error { return l.take(ctx, second, "a") })
		l.release([]string{"a"})
		synctest.Wait()
		same(t, "taken while one use is left", len(waiter), 0)
		l.release([]string{"a"})
		ok(t, <-waiter)
		l.release([]string{"a", "b"})
		same(t, "locks left", len(l.byKey), 0)
	})
}

func TestOnlyTheWaitThatClosesACircleIsRefused(t *testing.T) {
	for threads := 2; threads <= 4; threads++ {
		synctest.Test(t, func(t *testing.T) {
			var l locks
			holders := make([]holder, threads)
			for i := range holders {
				ok(t, l.take(ctx, &holders[i], strconv.Itoa(i)))
			}
			waiting, giveUp := context.WithCancel(ctx)
			defer giveUp()
			for i := range threads - 1 {
				same(t, "ended", len(goes(func() error { return l.take(waiting, &holders[i], strconv.Itoa(i+1)) })), 0)
			}
			closing := func() error { return l.take(ctx, &holders[threads-1], "0") }
			same(t, "a conflict", errs.Is[*connector.Conflict](closing()), true)

			giveUp()
			synctest.Wait()
			waiter := goes(closing)
			l.release([]string{"0"})
			ok(t, <-waiter)
		})
	}
}

func TestThreadsTakeTurnsOnALinksValue(t *testing.T) {
	table := memconn.Config{Name: "m"}
	for name, c := range map[string]struct {
		target connector.Connector
		// writes says whether the first thread writes, and toCommit whether it then keeps the key beyond its step.
		writes, toCommit bool
	}{
		"a lookup alone":       {table, false, false},
		"a write with undo":    {table, true, true},
		"a write without undo": {newDirectory(), true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			first := start(t, "", realRun, on(program.Update, c.target))
			second := first.fiber(&unit.Transactions{})
			first.TakeTurnsOnKeys()
			second.TakeTurnsOnKeys()
			looksUp := func(uid string) chan error {
				return goes(func() error { _, err := second.Find(ctx, second.c[0], where("uid", uid)); return err })
			}
			var waiter chan error
			ok(t, first.Exclusively(ctx, first.c[0], func(context.Context) error {
				first.find(first.c[0], where("uid", "a"))
				ok(t, <-looksUp("b"))
				waiter = looksUp("a")
				same(t, name+": waits during the step", len(waiter), 0)
				if c.writes {
					return first.add(first.c[0], "a", "1")
				}
				return nil
			}))
			synctest.Wait()
			same(t, name+": waits after the step", len(waiter) == 0, c.toCommit)
			ok(t, first.Commit(), <-waiter)
		})
	}
}

func TestWorkersNeedAUniqueKeyOrABy(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Update, people()), on(program.Update, memconn.Config{Name: "m"}))
	r.Line.Split = &program.Step{Fibers: program.Fibers{Processes: 2}}
	ok(t, r.CheckUnique(ctx, r.c[0]))
	failsWith(t, r.CheckUnique(ctx, r.c[1]), "no unique key on uid")
	r.Line.Split.Expr = mapping.NewSource(hooks.Work("uid"))
	ok(t, r.CheckUnique(ctx, r.c[1]))
}

func TestACycleAwaitsThoseBeforeItOnce(t *testing.T) {
	r := start(t, "", realRun, on(program.Update, newDirectory()))
	r.StartCycle(false, func(context.Context) error { return errBoom })
	same(t, "the first write", r.add(r.c[0], "a", "1"), errBoom)
	ok(t, r.add(r.c[0], "b", "1"))
	same(t, "held", r.held(r.c[0]), "b=1")
}

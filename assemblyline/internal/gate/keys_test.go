package gate

import (
	"context"
	"testing"
	"testing/synctest"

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
			first.Keys.TakeTurns()
			second.Keys.TakeTurns()
			looksUp := func(uid string) chan error {
				return goes(func() error { _, err := second.Find(ctx, second.c[0], where("uid", uid)); return err })
			}
			var waiter chan error
			ok(t, first.Keys.Exclusively(ctx, first.c[0], func(context.Context) error {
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
	ok(t, r.Keys.CheckUnique(ctx, r.c[0]))
	failsWith(t, r.Keys.CheckUnique(ctx, r.c[1]), "no unique key on uid")
	r.Line.Split.Expr = mapping.NewSource(hooks.Work("uid"))
	ok(t, r.Keys.CheckUnique(ctx, r.c[1]))
}

func TestACycleAwaitsThoseBeforeItOnce(t *testing.T) {
	r := start(t, "", realRun, on(program.Update, newDirectory()))
	r.StartCycle(false, func(context.Context) error { return errBoom })
	same(t, "the first write", r.add(r.c[0], "a", "1"), errBoom)
	ok(t, r.add(r.c[0], "b", "1"))
	same(t, "held", r.held(r.c[0]), "b=1")
}

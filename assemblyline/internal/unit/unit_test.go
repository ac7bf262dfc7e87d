package unit_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/memconn"
)

func TestPartsKeepAndUndoWritesAndEffectsTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, "")
		targets := []*target{r.target("a"), r.target("b")}
		// open has the writes of each open part, and first those that are finished.
		open := [][]string{nil}
		var done []string
		for i, action := range rapid.SliceOfN(rapid.SampledFrom([]string{"begin", "begin", "write", "write", "keep", "undo"}), 10, 40).Draw(t, "actions") {
			switch {
			case action == "begin" || len(open) == 1:
				equal(t, "the new part", r.Begin(), unit.Part(len(open)))
				open = append(open, nil)
			case action == "write":
				id := fmt.Sprintf("%02d", i)
				must(t, rapid.SampledFrom(targets).Draw(t, "target").add(r.Unit, id))
				r.Then(unit.Effect{Done: func(*unit.Unit) error { done = append(done, id); return nil }})
				open[len(open)-1] = append(open[len(open)-1], id)
			default:
				part := rapid.IntRange(1, len(open)-1).Draw(t, "part")
				if action == "keep" {
					must(t, r.Keep(unit.Part(part)))
					open[part-1] = slices.Concat(open[part-1:]...)
				} else {
					must(t, r.Undo(unit.Part(part), unit.Everything))
				}
				open = open[:part]
			}
		}
		must(t, r.Settle())
		held := append(targets[0].ids(), targets[1].ids()...)
		slices.Sort(held)
		equal(t, "the targets", held, slices.Concat(open...))
		equal(t, "the effects", done, slices.Concat(open...))
	})
}

func TestWhatSurvivesAnUndo(t *testing.T) {
	for least, want := range map[unit.Survival]string{
		unit.AllButFailure: "undo database, done earlier, done file, done directory",
		unit.Everything:    "undo file, undo database, done earlier, done directory",
		unit.Replay:        "undo directory, undo file, undo database, done earlier",
	} {
		r := newRig(t, "")
		r.Then(r.effect("earlier", unit.Nothing))
		part := r.Begin()
		r.Then(r.effect("database", unit.Nothing))
		r.Then(r.effect("file", unit.AllButFailure))
		r.Then(r.effect("directory", unit.Everything))
		must(t, errors.Join(r.Undo(part, least), r.Settle(), r.Settle()))
		equal(t, "events", r.take(), want)
	}
}

func TestAFailedEffectIsFatalAndStopsNoOther(t *testing.T) {
	r := newRig(t, "")
	r.failing = "done a"
	r.Then(r.effect("a", unit.Nothing))
	r.Then(r.effect("b", unit.Nothing))
	err := r.Settle()
	equal(t, "fatal", errs.IsFatal(err) && errors.Is(err, errBoom), true)
	equal(t, "events", r.take(), "done a, done b")
}

func TestUndoGoesBackOnlyToACommitWithinThePart(t *testing.T) {
	for name, commit := range map[string]func(*unit.Unit) error{"commit": (*unit.Unit).Commit, "put off": (*unit.Unit).KeepAll} {
		r := newRig(t, "")
		to := r.target("a")
		r.Then(unit.Effect{})
		part := r.Begin()
		must(t, errors.Join(to.add(r.Unit, "before"), r.Settle(), commit(r.Unit), to.add(r.Unit, "after")))
		r.Then(r.effect("after", unit.Nothing))
		r.take()
		must(t, errors.Join(r.Undo(part, unit.Everything), r.Settle()))
		equal(t, name, to.ids(), []string{"before"})
		equal(t, name, r.take(), "undo after, roll back a")
	}
}

func TestAnOperationThatIsAloneFailsAlone(t *testing.T) {
	r := newRig(t, "")
	to := r.target("a")
	part := r.Begin()
	must(t, to.add(r.Unit, "1"))
	for id, failure := range map[string]error{"refused": errBoom, "2": nil} {
		err := r.Use(ctx, to.joined, unit.Writes, true, func(context.Context) error { return errs.First(to.write(id), failure) })
		equal(t, "its own error", errors.Is(err, failure), true)
	}
	equal(t, "the target", to.ids(), []string{"1", "2"})
	must(t, r.Undo(part, unit.Everything))
	equal(t, "after the undo", to.ids(), nil)
}

func TestVerifyAsksOnlyWhatThePartUsed(t *testing.T) {
	r := newRig(t, "")
	a, b := r.target("a"), r.target("b")
	r.Begin()
	must(t, a.add(r.Unit, "1"))
	part := r.Begin()
	must(t, b.add(r.Unit, "2"))
	r.failing = "verify b"
	equal(t, "refused", errors.Is(r.Verify(part), errBoom), true)
	equal(t, "events", r.take(), "verify b")
}

func TestALostUnitCommitsNothing(t *testing.T) {
	r := newRig(t, "")
	to := r.target("a")
	r.Then(r.effect("earlier", unit.Nothing))
	outer, inner := r.Begin(), r.Begin()
	must(t, to.add(r.Unit, "1"))
	r.Ledger.Then(r.noting("move"))
	r.failing = "roll back a"
	equal(t, "fatal and lost", errs.IsFatal(r.Undo(inner, unit.Everything)) && r.Lost(), true)
	r.take()
	r.failing = ""
	must(t, errors.Join(r.Commit(), r.Settle()))
	equal(t, "events", r.take(), "")
	must(t, r.Undo(outer, unit.Everything)) // the parts that are still open can be ended
}

func TestEffectsFollowACycleToAnotherFiber(t *testing.T) {
	for kept, want := range map[bool]string{true: "done file, done database", false: "done file, undo database"} {
		r := newRig(t, "")
		r.Then(r.effect("database", unit.Nothing))
		r.Then(r.effect("file", unit.AllButFailure))
		taken := r.TakeEffects()
		must(t, errors.Join(r.Settle(), r.Finish(taken, kept)))
		equal(t, "events", r.take(), want)
	}
}

func TestAHostJoinsEachTransactionOnce(t *testing.T) {
	r := newRig(t, "")
	table := memconn.Config{Table: &memconn.Table{}}
	first, second := &unit.Host{Resources: &r.Resources, Transactions: r.Transactions()}, &unit.Host{Resources: &r.Resources, Transactions: r.Transactions()}
	for _, host := range []*unit.Host{first, first, second} {
		_, err := table.Open(ctx, connector.Env{Mode: connector.Add, Host: host})
		must(t, err)
	}
	equal(t, "one transaction", len(first.Joined) == 1 && slices.Equal(first.Joined, second.Joined), true)
	equal(t, "transactions", len(slices.Collect(r.Transactions().All())), 1)
	must(t, r.Close())
	equal(t, "any after closing", r.Transactions().Any(), false)
}

func TestAGroupIsDueWhenFullOrLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := unit.Group{Every: 3, Within: time.Second}
		time.Sleep(time.Hour)
		equal(t, "empty", g.IsEmpty() && !g.IsDue(), true)
		for i := 1; i <= 3; i++ {
			g.Add()
			equal(t, "room", g.Room(), 3-i)
			equal(t, "due", g.IsDue(), i == 3)
		}
		time.Sleep(900 * time.Millisecond)
		g.Reset()
		g.Add()
		time.Sleep(900 * time.Millisecond)
		g.Add()
		equal(t, "due by the last group's time", g.IsDue(), false)
		time.Sleep(101 * time.Millisecond)
		equal(t, "due a second after its first cycle", g.IsDue(), true)
	})
}

package unit_test

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
)

type witness struct {
	notedFile
	objection string
}

func (w *witness) Incomplete(time.Duration) string {
	_ = w.note("ask " + w.name)
	return w.objection
}

func TestAResourceIsOpenedOnceAndHoldsUpNoOther(t *testing.T) {
	var resources unit.Resources
	_, err := resources.Share("a", func() (connector.Resource, error) { return nil, errBoom })
	equal(t, "failed", errors.Is(err, errBoom), true)
	var opened atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			_, _ = resources.Share("a", func() (connector.Resource, error) {
				opened.Add(1)
				return resources.Share("b", func() (connector.Resource, error) { return &notedFile{}, nil })
			})
		})
	}
	all.Wait()
	equal(t, "openings", opened.Load(), 1)
}

func TestResourcesGoThroughEachPhaseTogether(t *testing.T) {
	var resources unit.Resources
	j := &journal{failing: "prepare b"}
	for _, name := range []string{"a", "b"} {
		share(t, &resources, name, &replaced{notedFile: notedFile{j, name}})
	}
	equal(t, "failed", errors.Is(resources.Publish(ctx), errBoom) && resources.Pending(), true)
	equal(t, "events", j.take(), "prepare a, prepare b")
	j.failing = "close b"
	must(t, resources.Publish(ctx))
	equal(t, "pending", resources.Pending(), false)
	equal(t, "failed", errors.Is(resources.Close(), errBoom), true)
	must(t, resources.Close())
	equal(t, "events", j.take(), "prepare a, prepare b, publish a, publish b, close b, close a")
}

func TestEveryWitnessIsAsked(t *testing.T) {
	var resources unit.Resources
	j := &journal{}
	for i, objection := range []string{"", "grown", "cut"} {
		share(t, &resources, objection, &witness{notedFile{j, strconv.Itoa(i)}, objection})
	}
	equal(t, "the reason", resources.Incomplete(0), "grown")
	equal(t, "events", j.take(), "ask 0, ask 1, ask 2")
}

func TestKeptResourcesOutliveARunButItsPublishersAndWitnessesDoNot(t *testing.T) {
	var kept unit.Resources
	j := &journal{}
	for _, n := range []string{"1", "2"} {
		run := unit.Resources{Kept: &kept}
		share(t, &run, "log", &appended{notedFile{j, "log" + n}})
		share(t, &run, "out", &replaced{notedFile: notedFile{j, "out" + n}})
		share(t, &run, "in", &witness{notedFile: notedFile{j, "in" + n}})
		must(t, errors.Join(run.Flush(ctx, true), run.Close()))
		equal(t, "events", j.take(), "sync log1, close in"+n+", close out"+n)
	}
	must(t, kept.Close())
	equal(t, "events", j.take(), "close log1")
}

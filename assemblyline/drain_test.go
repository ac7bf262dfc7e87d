package assemblyline_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers/jsonparser"
)

// countTo gives the ids from 1 to last, or for ever if that is -1. Unless it starts anew, it goes on where it was left.
func countTo(last int, startsAnew bool) iter.Seq[*entry.Entry] {
	id := 0
	return func(yield func(*entry.Entry) bool) {
		if startsAnew {
			id = 0
		}
		for id != last {
			if id++; !yield(entry.New().SetString("id", strconv.Itoa(id))) {
				return
			}
		}
	}
}

func piped(t *testing.T, entries iter.Seq[*entry.Entry]) connector.Connector {
	from, to := io.Pipe()
	t.Cleanup(func() { from.Close() })
	go func() {
		defer to.Close()
		for e := range entries {
			fmt.Fprintf(to, "{\"id\": %q}\n", e.String("id"))
		}
	}()
	return fileconn.Config{Reader: from, Parser: jsonparser.Lines{}}
}

func pruningLine(table *memconn.Table, source connector.Connector, inLoop bool, before ...assemblyline.Step) *assemblyline.Line {
	steps := slices.Concat(before, []assemblyline.Step{
		&assemblyline.Update{Connector: memconn.Config{Table: table}, Link: assemblyline.On("id"), Prune: &assemblyline.Prune{}},
	})
	if inLoop {
		return &assemblyline.Line{Flow: []assemblyline.Step{&assemblyline.Loop{Connector: source, Do: steps}}}
	}
	return &assemblyline.Line{Feed: []assemblyline.Iterator{{Connector: source}}, Flow: steps}
}

func failAfter(first func()) assemblyline.Step {
	return assemblyline.Func("", func(context.Context, *hooks.Scope) error {
		first()
		return errors.New("out of order")
	})
}

func TestARunDeletesNobodyWhomAnEarlierRunTookFromItsSource(t *testing.T) {
	const people = 6000 // what a feed reads ahead is too small a share of these for the guard
	sources := map[string]func() connector.Connector{
		"slice":   func() connector.Connector { return memconn.From(countTo(people, true)) },
		"channel": func() connector.Connector { return memconn.From(countTo(people, false)) },
		"pipe":    func() connector.Connector { return piped(t, countTo(people, false)) },
	}
	table := &memconn.Table{}
	for name, newSource := range sources {
		for _, earlier := range []struct {
			inLoop  bool
			options assemblyline.Options
			steps   []assemblyline.Step
		}{
			{options: assemblyline.Options{Preview: true}},
			{options: assemblyline.Options{Preview: true}, inLoop: true},
			{options: assemblyline.Options{Limit: 3}},
			{steps: []assemblyline.Step{failAfter(func() {})}},
			{steps: []assemblyline.Step{failAfter(func() {})}, inLoop: true},
		} {
			_, err := pruningLine(table, sources["slice"](), false).Run(t.Context(), assemblyline.Options{})
			same(t, err, nil)
			source := newSource()
			_, err = pruningLine(table, source, earlier.inLoop, earlier.steps...).Run(t.Context(), earlier.options)
			same(t, err != nil, earlier.steps != nil)
			result, err := pruningLine(table, source, earlier.inLoop).Run(t.Context(), assemblyline.Options{})
			if left := len(table.Entries()); left != people || (err == nil) != (name == "slice") || err != nil && !strings.Contains(err.Error(), "uses up") {
				t.Errorf("%s, %+v: %d people are left, after a run that ended as %s: %v", name, earlier, left, result.Status, err)
			}
		}
	}
}

func TestARunThatIsStoppedDoesNotWaitForTheRestOfItsSource(t *testing.T) {
	leavesNoGoroutine(t)
	endless := memconn.From(countTo(-1, false))
	for _, inLoop := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := pruningLine(&memconn.Table{}, endless, inLoop, failAfter(cancel)).Run(ctx, assemblyline.Options{})
		same(t, err != nil, true)
	}
	stop := make(chan struct{})
	_, err := pruningLine(&memconn.Table{}, endless, false, failAfter(func() { close(stop) })).Run(t.Context(), assemblyline.Options{Stop: stop})
	same(t, err != nil, true)
}

func TestARunEndsThoughItsChannelIsIdle(t *testing.T) {
	entries, left := make(chan *entry.Entry, 1), make(chan struct{})
	entries <- entry.New().SetString("id", "1")
	idle := memconn.From(func(yield func(*entry.Entry) bool) {
		defer close(left)
		for e := range entries {
			if !yield(e) {
				return
			}
		}
	})
	stop := make(chan struct{})
	_, err := pruningLine(&memconn.Table{}, idle, false, failAfter(func() { close(stop) })).Run(t.Context(), assemblyline.Options{Stop: stop})
	same(t, strings.Contains(fmt.Sprint(err), "out of order"), true)
	entries <- entry.New()
	<-left
}

func TestAFailureIsKeptIfTheRunIsCancelledWhileItDrains(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	source := memconn.From(func(yield func(*entry.Entry) bool) {
		countTo(100_000, true)(yield) // more than a feed reads ahead
		cancel()
	})
	result, err := pruningLine(&memconn.Table{}, source, false, failAfter(func() {})).Run(ctx, assemblyline.Options{})
	same(t, result.Status, report.Failed)
	same(t, strings.Contains(fmt.Sprint(err), "out of order"), true)
}

func TestAPreviewThatCanLeadToNoDeleteEndsOnAnEndlessSequence(t *testing.T) {
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: memconn.From(countTo(-1, false))}},
		Flow: []assemblyline.Step{&assemblyline.Update{Connector: memconn.Config{Table: &memconn.Table{}}, Link: assemblyline.On("id")}},
	}
	result, err := line.Run(t.Context(), assemblyline.Options{Preview: true})
	same(t, err, nil)
	same(t, result.Cycles, 5)
}

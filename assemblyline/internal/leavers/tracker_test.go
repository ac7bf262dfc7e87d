package leavers

import (
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

func TestTheTroubleOfACycle(t *testing.T) {
	before, other, sync, after := step(program.Lookup, "before", "x"), step(program.Update, "other", "x"), pruning("sync"), step(program.Lookup, "after", "x")
	line := compile(t, before, other, sync, after)
	add := func(p *Tracker, undoable bool) {
		p.miss(sync, "al")
		p.Added(targetOf(p.book, sync), undoable)
	}
	for name, c := range map[string]struct {
		cycle  func(*Tracker)
		undone bool
		want   string
	}{
		"none":                             {func(p *Tracker) { p.find(sync, "al") }, false, "harmless"},
		"a failure before the link":        {func(p *Tracker) { p.Failed(before, errBoom) }, true, "withheld"},
		"a skip before the link":           {func(p *Tracker) { p.PassedOver(before, errBoom) }, true, "withheld"},
		"a link to another target":         {func(p *Tracker) { p.find(other, "al"); p.Failed(other, errBoom) }, true, "withheld"},
		"a handled failure, then the link": {func(p *Tracker) { p.Failed(before, errBoom); p.find(sync, "al") }, false, "harmless"},
		"a refused modify":                 {func(p *Tracker) { p.find(sync, "al"); p.Failed(sync, errBoom) }, true, "harmless"},
		"a failure after the link":         {func(p *Tracker) { p.find(sync, "al"); p.Failed(after, errBoom) }, true, "harmless"},
		"a refused add":                    {func(p *Tracker) { p.miss(sync, "al"); p.Failed(sync, errBoom) }, true, "refused add"},
		"an add that the line passed over": {func(p *Tracker) { p.miss(sync, "al"); p.PassedOver(sync, errBoom) }, true, "harmless"},
		"an add that is rolled back":       {func(p *Tracker) { add(p, true); p.Failed(after, errBoom) }, true, "refused add"},
		"an add that is kept":              {func(p *Tracker) { add(p, true); p.Failed(after, errBoom) }, false, "harmless"},
		"an add without undo":              {func(p *Tracker) { add(p, false); p.Failed(after, errBoom) }, true, "harmless"},
	} {
		p := NewTracker(line, &Book{})
		p.Enter(line.Root)
		p.find(sync, "earlier") // says nothing of the next entry
		p.Leave(false)
		p.Enter(line.Root)
		c.cycle(p)
		p.Leave(c.undone)
		check(t, name, p.outcome(sync), c.want)
	}

	p := NewTracker(line, &Book{})
	p.Failed(line.Feed[0], errBoom)
	check(t, "outside any cycle", p.Evidence.of(sync).Trouble, "after boom")
}

func TestTroubleAroundALoop(t *testing.T) {
	sync, inner := pruning("sync"), step(program.Lookup, "inner", "x")
	aside, members := step(program.Loop, "aside", "x", inner), step(program.Loop, "members", "x", sync)
	line := compile(t, aside, members)
	iterate := func(p *Tracker, loop *program.Step, body func()) {
		p.Enter(loop)
		body()
		p.Leave(true)
	}
	cut := func() string { return "cut" }
	for name, c := range map[string]struct {
		cycle func(*Tracker)
		want  string
	}{
		"an iteration fails after its link": {func(p *Tracker) { iterate(p, members, func() { p.find(sync, "al"); p.Failed(sync, errBoom) }) }, "harmless"},
		"an iteration fails before it":      {func(p *Tracker) { iterate(p, members, func() { p.Failed(sync, errBoom) }) }, "withheld"},
		"the cycle fails after some links":  {func(p *Tracker) { iterate(p, members, func() { p.find(sync, "al") }); p.Failed(members, errBoom) }, "withheld"},
		"another loop's iteration fails":    {func(p *Tracker) { iterate(p, aside, func() { p.Failed(inner, errBoom) }) }, "withheld"},
		"another loop is left":              {func(p *Tracker) { p.LeftEarly(aside, cut, false) }, "harmless"},
		"the loop is left":                  {func(p *Tracker) { p.LeftEarly(members, cut, false) }, "withheld"},
		"the caller limits the loop":        {func(p *Tracker) { p.LeftEarly(members, cut, true) }, "limited"},
	} {
		p := NewTracker(line, &Book{})
		iterate(p, line.Root, func() { c.cycle(p) })
		check(t, name, p.outcome(sync), c.want)
	}
}

func TestALoopThatMaySetVariablesCanLeadToAnyLink(t *testing.T) {
	for effects, want := range map[code.Effects]string{0: "harmless", code.Opaque: "withheld"} {
		inner, sync := step(program.Lookup, "inner", "x"), pruning("sync")
		loop := step(program.Loop, "loop", "x", inner)
		p := NewTracker(compile(t, loop, sync), &Book{})
		loop.Inner.Effects = effects
		p.Enter(p.line.Root)
		p.Enter(loop)
		p.Failed(inner, errBoom)
		p.Leave(true)
		p.find(sync, "al")
		p.Leave(false)
		check(t, "a failed iteration before the cycle's link", p.outcome(sync), want)
	}
}

func TestAnEntryMustHaveLinkedInEveryWay(t *testing.T) {
	for attribute, want := range map[string]string{"uid": "harmless", "mail": "withheld"} {
		sync, between, second := pruning("sync"), step(program.Lookup, "between", "x"), step(program.Update, "second", "people")
		second.Link = mapping.NewLink([][]mapping.Criterion{{{Attribute: attribute, Operator: connector.Equals, From: mapping.NewSource(hooks.Work("x"))}}})
		line := compile(t, sync, between, second)
		p := NewTracker(line, &Book{})
		p.Enter(line.Root)
		p.find(sync, "al")
		p.Failed(between, errBoom)
		p.Leave(true)
		check(t, "a later link on "+attribute, p.outcome(sync), want)
	}
}

func TestTroubleCrossesFibers(t *testing.T) {
	before, sync := step(program.Lookup, "before", "x"), pruning("sync")
	line := compile(t, before, sync)
	for links, want := range map[bool]string{true: "harmless", false: "withheld"} {
		book := &Book{}
		main, lane, helper := NewTracker(line, book), NewTracker(line, book), NewTracker(line, book)
		main.Enter(line.Root)
		main.Failed(before, errBoom)
		lane.Enter(line.Root)
		lane.Resume(main.Suspend())
		lane.Fork(helper)
		if links {
			helper.find(sync, "al")
		}
		lane.Join(helper)
		lane.Leave(false)
		main.Absorb(lane)
		check(t, "the main fiber", main.outcome(sync), want)
		check(t, "a link is counted", main.Evidence.Linked(sync) == 1, links)
		check(t, "the lane", *lane.Evidence.of(sync), Finding{Step: sync.ID})
	}
}

func TestTwoSourceEntriesThatComeToOneEntry(t *testing.T) {
	sync, second := pruning("sync"), pruning("second")
	line := compile(t, sync, second)
	p := NewTracker(line, &Book{})
	repeats := func(p *Tracker, s *program.Step, uid, id string) bool {
		p.Enter(line.Root)
		defer p.Leave(false)
		target, match := targetOf(p.book, s), person(id, uid)
		keys := p.Linked(ctx, target, byUID(uid), []connector.Record{match})
		p.Repeats(target, keys, &match) // a retry is the same source entry
		return p.Repeats(target, keys, &match)
	}
	check(t, "the first", repeats(p, sync, "al", "1"), false)
	check(t, "the same key", repeats(p, sync, "al", "2"), true)
	check(t, "the same ID", repeats(p, sync, "alice", "1"), true)
	check(t, "another step", repeats(p, second, "al", "1"), false)

	checkpoint := p.Checkpoint()
	repeats(p, sync, "bo", "3")
	p.Failed(sync, errBoom)
	p.Rewind(checkpoint)
	check(t, "the evidence after a rewind", *p.Evidence.of(sync), Finding{Step: sync.ID, Linked: 3})
	check(t, "a replayed entry", repeats(p, sync, "bo", "3"), false)
	check(t, "one from before the checkpoint", repeats(p, sync, "al", "1"), true)

	worker := NewTracker(line, NewWorkerBook())
	worker.LinkedElsewhere(p.Firsts())
	check(t, "in another process", repeats(worker, sync, "bo", "3"), true)
}

package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// forecast tells the gate which links to expect, from the entries that a reading has read ahead. A reading without a step is a
// thread's batch.
type forecast struct {
	*source.Reading
	f *fiber
	// outer is set for a loop over an excerpt, whose later visits can be read out of the entries that come to outer.
	outer *forecast
}

// span is the entries of a forecast up to the one with a number.
type span struct {
	*forecast
	// loops are those between the forecast's reading and the step.
	loops      []*program.Step
	len, until int
}

var _ gate.Span = span{}

// loopForecast returns the forecast within a Connector Loop.
func loopForecast(f *fiber, r *source.Reading, around gate.Forecast) *forecast {
	c, s := &forecast{Reading: r, f: f}, r.Step
	if s.Traits.Excerpt && s.Params != nil && s.Params.Effects() == 0 && r.Iterator != nil && !s.Unrepeatable {
		c.outer, _ = around.(*forecast)
	}
	return c
}

func (c *forecast) Links(ctx context.Context, s *program.Step, entries int, expect func(connector.Link)) gate.Span {
	const fewest = 4
	g := guesser{fiber: c.f, step: s, expect: expect}
	var loops []*program.Step
	for ; c.outer != nil; c = c.outer {
		own := g.through(ctx, c, loops, 0, gate.MostGuesses)
		if len(c.Queue) > 0 && !c.Queue[max(own.len-1, 0)].EndsSource() {
			return own
		}
		loops = append([]*program.Step{c.Step}, loops...)
	}
	if room := c.f.gate.Unit.Group.Room(); c.Step != nil && c.Step.Verb == program.Iterate && room > max(entries/4, fewest) && room <= entries {
		// If the guesses end where the group commits, its writes go as one batch, and need no savepoint.
		entries = room - 1
	}
	return g.through(ctx, c, loops, 0, entries)
}

func (p span) Len() int { return p.len }

func (p span) Passed() bool {
	current, _ := p.f.gate.Lookups.Forecast.(*forecast)
	for current != nil && current != p.forecast {
		current = current.outer
	}
	return current == nil || p.Taken() > p.until
}

func (p span) Links(ctx context.Context, s *program.Step, entries int, expect func(connector.Link)) gate.Span {
	g := guesser{fiber: p.f, step: s, expect: expect}
	return g.through(ctx, p.forecast, p.loops, p.until-p.Taken(), entries)
}

// guesser works out a step's links for entries that are yet to come. Errors are left for the entries' own cycles to meet.
type guesser struct {
	*fiber
	step   *program.Step
	expect func(connector.Link)
	links  int
	// inLane means that the steps before flowControl have run.
	inLane bool
}

// through guesses for a forecast's next entries, after the first that it skips.
func (g *guesser) through(ctx context.Context, c *forecast, loops []*program.Step, skip, entries int) span {
	if c.Fill != nil {
		c.Fill(ctx, skip+entries)
	}
	coming := c.Queue[min(skip, len(c.Queue)):min(skip+entries, len(c.Queue))]
	covered := span{forecast: c, loops: loops, until: c.Taken() + skip}
	hasEffects := func(from *program.Step) bool { return from != nil && from.Map.Effects() != 0 }
	if g.step.Link.Usage.Effects != 0 || hasEffects(c.Step) || slices.ContainsFunc(loops, hasEffects) {
		return covered
	}
	work, conn := g.scope.Work, g.scope.Conn
	defer func() { g.scope.Work, g.scope.Conn = work, conn }()
	g.inLane = c.Step == nil
	for ; covered.len < len(coming) && g.links < gate.MostGuesses; covered.len++ {
		if next := &coming[covered.len]; next.Err == nil && next.Entry != nil {
			g.enter(ctx, c.Step, work, next.Entry, loops)
		}
	}
	covered.until += covered.len
	return covered
}

// enter brings a source's entry into a copy of work, and goes on through the loops to the step.
func (g *guesser) enter(ctx context.Context, from *program.Step, work, e *entry.Entry, loops []*program.Step) {
	scope, next := g.scope, g.step
	if len(loops) > 0 {
		next = loops[0]
	}
	setters := next.Setters
	if g.inLane {
		setters = slices.DeleteFunc(slices.Clone(setters), func(setter *program.Step) bool { return !setter.InFiber })
	}
	scope.Work, scope.Conn = e, e
	switch isWork := from == nil || from.Verb == program.Iterate && from.Map.IsIdentity(); {
	case !isWork:
		scope.Work = work.Clone()
		_ = from.Map.Each(ctx, scope, func(name string, value entry.Value) { scope.Work.Set(name, value) })
	case len(setters) > 0:
		scope.Work = e.Clone()
	}
	if len(loops) == 0 {
		if link := foresee(ctx, scope, next, setters); len(link) > 0 {
			g.links++
			g.expect(link)
		}
		return
	}
	runSetters(ctx, scope, setters)
	var params []entry.Value
	if next.Params.Each(ctx, scope, func(_ string, value entry.Value) { params = append(params, value) }) != nil {
		return
	}
	around := scope.Work
	g.gates.Peek(ctx, next, params, func(inner *entry.Entry) bool {
		g.enter(ctx, next, around, inner, loops[1:])
		return g.links < 2*gate.MostGuesses
	})
}

func runSetters(ctx context.Context, scope *hooks.Scope, setters []*program.Step) {
	for _, setter := range setters {
		_ = setter.Map.Each(ctx, scope, func(name string, value entry.Value) { scope.Work.Set(name, value) })
	}
}

// foresee runs set steps on scope.Work, and returns the step's link. Errors are left for the entry's own cycle to meet.
func foresee(ctx context.Context, scope *hooks.Scope, s *program.Step, setters []*program.Step) connector.Link {
	runSetters(ctx, scope, setters)
	link, _, _ := s.Link.Eval(ctx, scope)
	return link
}

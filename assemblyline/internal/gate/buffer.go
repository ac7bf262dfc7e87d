package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const (
	// maxBuffered is the most writes that wait at once.
	maxBuffered = 2000
	// reconsiderations is how often a connection is asked again whether it can batch: its first writes may create its table.
	reconsiderations = 2
)

type bufferedWrite struct {
	write
	// cycle is its index in the window.
	cycle int
}

// batching is what a connection has said about batches.
type batching struct {
	// obstacle is why the connection cannot batch, or "". It is valid once asked is set.
	obstacle string
	asked    bool
	asks     int
}

func (b *batching) reconsider() {
	if b.obstacle != "" && b.asks < reconsiderations {
		b.asked = false
		b.asks++
	}
}

// obstacle returns the reason against batching on a connection, or "".
func (g *Gate) obstacle(ctx context.Context, c *Conn) string {
	b := &c.batching
	if b.asked {
		return b.obstacle
	}
	b.asked, b.obstacle = true, "the connector has no batches"
	var link []string
	if c.Step.Link != nil {
		link = c.Step.Link.Attributes
	}
	if predictor, ok := c.conn.(connector.Predictor); ok {
		if c.Undoable() {
			ctx = g.Units.Statements
		}
		var err error
		if b.obstacle, err = predictor.Unpredictable(ctx, link); err != nil {
			b.obstacle = err.Error()
		}
	}
	return b.obstacle
}

// OnlyBatches reports whether all that the fiber's steps reach is in a transaction, and goes there in batches.
func (g *Gate) OnlyBatches(ctx context.Context) bool {
	batches := func(c *Conn) bool {
		s := c.Step
		// Threads that each lock many keys, in an order that the dispatcher cannot know, would often deadlock.
		mayDeadlock := s.Writes() && (s.InLoop && s.Link != nil || c.Traits.ConflictLosesAll)
		return c.Undoable() && s.Reply == nil && (s.Link == nil || s.Link.IsKey) && !mayDeadlock && g.obstacle(ctx, c) == ""
	}
	open := slices.DeleteFunc(slices.Clone(g.conns), func(c *Conn) bool { return c == nil })
	return len(open) > 0 && !slices.ContainsFunc(open, func(c *Conn) bool { return !batches(c) })
}

// Path says how a step would reach its system in a run without a trace, and why.
func (g *Gate) Path(ctx context.Context, c *Conn) string {
	s, reason := c.Step, ""
	switch {
	case g.Unit.TakesTurns() || s.InFiber && g.Line.HasFibers() && !c.Undoable():
		reason = "it runs in parallel"
	case g.Line.CommitEvery == 1:
		reason = "commit.every is 1"
	case g.obstacle(ctx, c) != "":
		reason = c.batching.obstacle
	case s.Reply != nil && !has[ability.Foreteller](c.conn):
		reason = "its reply must see the write"
	case s.Link != nil && !s.Link.IsKey:
		reason = "its link is not one set of equal values"
	case s.Reply != nil:
		return "untraced it goes in batches, where its reply can be foreseen"
	case g.Line.Usage.Effects&code.Impure != 0:
		return "untraced it goes in batches, each of which ends at a script that is not known to be pure"
	default:
		return "untraced it goes in batches"
	}
	return "it goes one by one, because " + reason
}

// mayBuffer reports whether a write may be buffered. A buffer has either only writes that can be rolled back, or only those of one
// step, at most one from each cycle. So a refused write can only stop the writes of later cycles.
func (g *Gate) mayBuffer(ctx context.Context, w *write) bool {
	window, c := &g.window, w.c
	if !window.live || !c.canBuffer || g.cycle.inFlight || g.obstacle(ctx, c) != "" || w.cascades(ctx) {
		return false
	}
	if c.Undoable() {
		return !window.noUndo && (!w.change.Reply || c.replies.foretell(ctx, g, w))
	}
	return g.Alone && !w.change.Reply && window.sender.out == nil && !c.Step.InLoop && !g.cycle.sent && (len(window.buffer) == 0 || window.buffer[0].c == c)
}

func (w *write) cascades(ctx context.Context) bool {
	related, ok := w.c.conn.(ability.Related)
	return ok && w.change.Operation != entry.Add && related.Cascades(ctx, new(w.change))
}

func (g *Gate) buffer(ctx context.Context, w *write) error {
	g.outdate(ctx, w, true)
	g.made(ctx, w)
	g.cycle.inFlight = !w.c.Undoable()
	g.window.buffer = append(g.window.buffer, bufferedWrite{*w, g.window.cycle})
	g.window.writers = appendWriters(g.window.writers, g.window.buffer[len(g.window.buffer)-1:])
	switch {
	case !g.window.noTwin:
		return g.window.sender.dispatch(g)
	case len(g.window.buffer) >= maxBuffered:
		return g.flush(ctx)
	default:
		return nil
	}
}

// hasPending reports whether any of the picked connections has a write that is buffered, being sent, or refused.
func (w *window) hasPending(picked func(*Conn) bool) bool {
	return slices.ContainsFunc(w.writers, picked) || w.sender.refused || w.sender.carries(picked)
}

// setBuffer replaces the buffer with some of its writes.
func (w *window) setBuffer(writes []bufferedWrite) {
	w.buffer, w.writers = writes, appendWriters(w.writers[:0], writes)
}

// appendWriters adds the writes' connections, each once.
func appendWriters(conns []*Conn, writes []bufferedWrite) []*Conn {
	for i := range writes {
		if c := writes[i].c; !slices.Contains(conns, c) {
			conns = append(conns, c)
		}
	}
	return conns
}

// flushBefore sends the buffered writes that a request must come after, which are those of the connections that follows picks. A
// request that could not be repeated in a replay also ends the buffering.
func (g *Gate) flushBefore(ctx context.Context, c *Conn, how unit.Access, follows func(*Conn) bool) error {
	switch {
	case !c.Undoable() && (how == unit.Writes || !c.repeatable && (c.Step.Link == nil || g.obstacle(ctx, c) != "")):
		return g.barrier(ctx)
	case g.window.hasPending(follows):
		return g.flush(ctx)
	default:
		return nil
	}
}

// flush sends the buffered writes, each under the savepoints of its own part.
func (g *Gate) flush(ctx context.Context) error {
	g.window.sender.finish(g)
	if g.window.sender.refused {
		return ErrReplay
	}
	buffer := g.window.buffer
	if len(buffer) == 0 {
		return nil
	}
	if c := buffer[0].c; c.Undoable() {
		ctx = g.Units.Statements
	} else if err := g.flushDoubts(c); err != nil {
		return g.Unit.Lose(err) // their cycles have been counted as done
	}
	for index := range g.parts {
		from, to := g.parts[index].buffered, len(buffer)
		if index+1 < len(g.parts) {
			to = g.parts[index+1].buffered
		}
		if from == to {
			continue
		}
		d := newDelivery(buffer[from:to], unit.Part(index))
		receipt, err := g.recordAhead(len(d.writes), func(i int) journal.Encoded { return d.writes[i].record })
		if err != nil {
			return g.Unit.Lose(err)
		}
		d.err = d.reach(g.Unit)
		if d.err == nil {
			d.err = d.send(ctx)
		}
		g.settleRecords(ctx, receipt, d.err, d.outcomes...)
		if err := d.conclude(g); err != nil {
			return err
		}
	}
	clear(buffer)
	g.window.setBuffer(buffer[:0])
	for i := range g.parts {
		g.parts[i].buffered = 0
	}
	return nil
}

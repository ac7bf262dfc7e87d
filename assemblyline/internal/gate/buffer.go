package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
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

// obstacle returns the reason against batching on the connection, or "".
func (c *Conn) obstacle(ctx context.Context) string {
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
			ctx = c.units.Statements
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
		return c.Undoable() && s.Reply == nil && (s.Link == nil || s.Link.IsKey) && !mayDeadlock && c.obstacle(ctx) == ""
	}
	open := slices.DeleteFunc(slices.Clone(g.Conns.open), func(c *Conn) bool { return c == nil })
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
	case c.obstacle(ctx) != "":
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
func (win *Window) mayBuffer(ctx context.Context, w *write) bool {
	c := w.c
	if !win.live || !c.canBuffer || win.cycle.inFlight || c.obstacle(ctx) != "" || w.cascades(ctx) {
		return false
	}
	if c.Undoable() {
		return !win.noUndo && (!w.change.Reply || c.replies.predict(ctx, win, w))
	}
	return win.Alone && !w.change.Reply && win.sender.out == nil && !c.Step.InLoop && !win.cycle.sent && (len(win.buffer) == 0 || win.buffer[0].c == c)
}

func (w *write) cascades(ctx context.Context) bool {
	related, ok := w.c.conn.(ability.Related)
	return ok && w.change.Operation != entry.Add && related.Cascades(ctx, new(w.change))
}

// add buffers a write, which counts as made from now on.
func (win *Window) add(ctx context.Context, w *write) error {
	win.lookups.outdate(ctx, w, true)
	win.accounts.made(ctx, w)
	win.cycle.inFlight = !w.c.Undoable()
	win.buffer = append(win.buffer, bufferedWrite{*w, win.index})
	win.writers = appendWriters(win.writers, win.buffer[len(win.buffer)-1:])
	switch {
	case !win.noTwin:
		return win.dispatch()
	case len(win.buffer) >= maxBuffered:
		return win.flush(ctx)
	default:
		return nil
	}
}

// hasPending reports whether any of the picked connections has a write that is buffered, being sent, or refused.
func (win *Window) hasPending(picked func(*Conn) bool) bool {
	return slices.ContainsFunc(win.writers, picked) || win.sender.refused || win.sender.carries(picked)
}

// setBuffer replaces the buffer with some of its writes.
func (win *Window) setBuffer(writes []bufferedWrite) {
	win.buffer, win.writers = writes, appendWriters(win.writers[:0], writes)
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
func (win *Window) flushBefore(ctx context.Context, c *Conn, how unit.Access, follows func(*Conn) bool) error {
	switch {
	case !c.Undoable() && (how == unit.Writes || !c.repeatable && (c.Step.Link == nil || c.obstacle(ctx) != "")):
		return win.barrier(ctx)
	case win.hasPending(follows):
		return win.flush(ctx)
	default:
		return nil
	}
}

// flush sends the buffered writes, each under the savepoints of its own part.
func (win *Window) flush(ctx context.Context) error {
	win.finish()
	if win.sender.refused {
		return ErrReplay
	}
	buffer := win.buffer
	if len(buffer) == 0 {
		return nil
	}
	if c := buffer[0].c; c.Undoable() {
		ctx = win.Units.Statements
	} else if err := c.flushDoubts(); err != nil {
		return win.Unit.Lose(err) // the buffered writes' cycles count as done, so nothing more may commit
	}
	for index := range win.parts.open {
		from, to := win.parts.open[index].buffered, len(buffer)
		if index+1 < len(win.parts.open) {
			to = win.parts.open[index+1].buffered
		}
		if from == to {
			continue
		}
		d := newDelivery(buffer[from:to], unit.Part(index))
		receipt, err := win.records.writeAhead(len(d.writes), func(i int) journal.Encoded { return d.writes[i].record })
		if err != nil {
			return win.Unit.Lose(err)
		}
		d.err = d.reach(win.Unit)
		if d.err == nil {
			d.err = d.send(ctx)
		}
		win.records.settle(ctx, receipt, d.err, d.outcomes...)
		if err := win.delivered(d); err != nil {
			return err
		}
	}
	clear(buffer)
	win.setBuffer(buffer[:0])
	for i := range win.parts.open {
		win.parts.open[i].buffered = 0
	}
	return nil
}

// use runs one operation of a connection: after the writes that it must follow, and within the savepoints that let it be undone.
func (win *Window) use(ctx context.Context, c *Conn, how unit.Access, operation func(context.Context) error) error {
	if win.live {
		if err := win.flushBefore(ctx, c, how, c.sharesWith); err != nil {
			return err
		}
	}
	if c.Undoable() {
		return win.Unit.Use(ctx, c.host.Joined, how, c.Step.Handled, operation)
	}
	if how == unit.Writes {
		win.cycle.noRedo = true
		if err := c.flushDoubts(); err != nil {
			return err
		}
	}
	return operation(ctx)
}

// lookUp is [Window.use] for a lookup. If the answer depends only on the connection's own system, the lookup may overtake writes
// that are buffered for other systems. It then sets no savepoint, as those writes belong under earlier ones, so only a replay can
// recover from its error.
func (win *Window) lookUp(ctx context.Context, c *Conn, find func(context.Context) error) error {
	if !win.live || !c.Undoable() || !win.hasPending(c.sharesWith) || win.hasPending(c.sameSystem) || c.obstacle(ctx) != "" {
		return win.use(ctx, c, unit.Reads, find)
	}
	if win.Unit.Reach(c.host.Joined, win.part) != nil || find(win.Units.Statements) != nil {
		return ErrReplay
	}
	return nil
}

package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/connector"
)

const (
	// maxHeld is the most writes that wait at once.
	maxHeld = 2000
	// maxAnswers is the most lookups that are remembered for a replay.
	maxAnswers = 10_000
	// reconsiderations is how often a connection is asked again whether it can batch: its first writes may create its table.
	reconsiderations = 2
)

// batching is what the engine knows of a connection's ways.
type batching struct {
	// canHold means that it has the abilities for held writes, and repeatable that reading it has no effect.
	canHold, repeatable bool
	// whyNot is the reason against batching, once asked.
	whyNot string
	asked  bool
	asks   int
	ahead  lookAhead
	// pathShown means that the trace has said all this.
	pathShown bool
}

type heldWrite struct {
	c      *connection
	change connector.Change
	// item is set for a write that cannot be undone, whose result a replay needs.
	item *item
}

// memo is what a system without undo answered in one cycle. A replay takes its answers from here, since the system has
// moved on.
type memo struct {
	answers []answer
	sent    *sentWrite
}

type answer struct {
	c     *connection
	link  string
	found []connector.Record
}

type sentWrite struct {
	heldWrite
	result connector.Record
	err    error
}

func (f *fiber) noteBatching(c *connection) {
	repeater, _ := c.conn.(connector.Repeater)
	c.repeatable = c.undoable() || repeater != nil && repeater.Repeatable()
	c.canHold = c.step.Writes() && !c.traits.Local && has[connector.BatchApplier](c.conn) && has[connector.Predictor](c.conn)
	if c.canHold {
		f.window.wanted = true
		f.window.memos = f.window.memos || !c.undoable()
	}
}

// obstacle returns the reason against batching on a connection, or "".
func (f *fiber) obstacle(ctx context.Context, c *connection) string {
	if c.asked {
		return c.whyNot
	}
	c.asked, c.whyNot = true, "the connector has no batches"
	var link []string
	if c.step.Link != nil {
		link = c.step.Link.Attributes
	}
	if predictor, ok := c.conn.(connector.Predictor); ok {
		var err error
		if c.undoable() {
			ctx = f.statements
		}
		if c.whyNot, err = predictor.Unpredictable(ctx, link); err != nil {
			c.whyNot = err.Error()
		}
	}
	return c.whyNot
}

func (c *connection) reconsider() {
	if c.whyNot != "" && c.asks < reconsiderations {
		c.asked = false
		c.asks++
	}
}

// mayHold reports whether a write can wait. Those that wait are all undoable, or else all of one step and one to a cycle, so
// that a refusal can only stop writes that a later cycle made.
func (f *fiber) mayHold(ctx context.Context, c *connection, change connector.Change) bool {
	w := &f.window
	if !w.live || !c.canHold || change.Reply || f.this.inFlight || f.obstacle(ctx, c) != "" {
		return false
	}
	if c.undoable() {
		return !w.memos
	}
	return f.scope.Loop == nil && !f.this.wrote && (len(w.held) == 0 || w.held[0].c == c)
}

func (f *fiber) hold(ctx context.Context, c *connection, change connector.Change) error {
	w := &f.window
	if err := f.doubtBeforeWrite(c); err != nil {
		return err
	}
	held := heldWrite{c: c, change: change}
	if !c.undoable() {
		held.item, f.this.inFlight = f.this.item, true
	}
	if w.held = append(w.held, held); len(w.held) >= maxHeld {
		return f.send(ctx)
	}
	return nil
}

func (w *window) holdsFor(c *connection) bool {
	var last *connection
	for i := len(w.held) - 1; i >= 0; i-- {
		if other := w.held[i].c; other != last {
			if last = other; other.system == c.system || slices.ContainsFunc(other.joined, c.hasJoined) {
				return true
			}
		}
	}
	return false
}

// makeWay gets ready for a request that is about to be sent while the bet is open.
func (f *fiber) makeWay(ctx context.Context, c *connection, how access) error {
	switch {
	case !c.undoable() && (how == writes || !c.repeatable && (c.step.Link == nil || f.obstacle(ctx, c) != "")):
		return f.barrier(ctx)
	case f.window.holdsFor(c):
		return f.send(ctx)
	default:
		return nil
	}
}

// sendBeforeUndo sends a part's held writes before it is undone: a refusal among them would have ended it in another way.
func (f *fiber) sendBeforeUndo(ctx context.Context, part int) error {
	if len(f.window.held) == f.levels[part].held {
		return nil
	}
	return f.send(ctx)
}

// send sends the held writes in order, each under the savepoints of its own part.
func (f *fiber) send(ctx context.Context) error {
	held := f.window.held
	if len(held) == 0 {
		return nil
	}
	if !held[0].c.undoable() {
		if err := f.storeDoubts(); err != nil {
			return err
		}
	}
	for depth := range f.levels {
		from, to := f.levels[depth].held, len(held)
		if depth+1 < len(f.levels) {
			to = f.levels[depth+1].held
		}
		for from < to {
			run := held[from:to]
			if other := slices.IndexFunc(run, func(w heldWrite) bool { return w.c != run[0].c }); other > 0 {
				run = run[:other]
			}
			if err := f.sendRun(ctx, run, depth); err != nil {
				f.Logger.Debug("a batch was refused, so its cycles run again one write at a time", "step", run[0].c.step.Label, "cause", err)
				return errReplay
			}
			from += len(run)
		}
	}
	clear(held)
	f.window.held = held[:0]
	for i := range f.levels {
		f.levels[i].held = 0
	}
	return nil
}

func (f *fiber) sendRun(ctx context.Context, run []heldWrite, depth int) error {
	c := run[0].c
	changes := make([]connector.Change, len(run))
	for i, held := range run {
		changes[i] = held.change
	}
	for _, tx := range c.joined {
		if err := tx.Reach(f.statements, depth); err != nil {
			return err
		}
		ctx = f.statements
	}
	results, err := applyAll(ctx, c.conn, changes)
	refused, _ := errors.AsType[*connector.BatchError](err)
	for i, held := range run {
		sent := sentWrite{heldWrite: held}
		if i < len(results) {
			sent.result = results[i]
		}
		switch {
		case err == nil || sent.result.ID != "":
			f.noteWritten(c, held.change, sent.result)
		case refused == nil:
			sent.err = err // it is not known what landed, and nothing is sent twice
		case refused.Index == i:
			sent.err = refused.Err
		default:
			continue
		}
		if held.item != nil {
			held.item.remembered().sent = new(sent)
		}
	}
	return err
}

func (it *item) remembered() *memo {
	if it.memo == nil {
		it.memo = &memo{}
	}
	return it.memo
}

func (f *fiber) memorize(ctx context.Context, c *connection, link connector.Link, found []connector.Record) error {
	w := &f.window
	if !w.live || !w.memos || c.repeatable {
		return nil
	}
	memo := f.this.item.remembered()
	memo.answers = append(memo.answers, answer{c, link.String(), c.handOut(found)})
	if w.answers++; w.answers > maxAnswers {
		return f.barrier(ctx)
	}
	return nil
}

func (f *fiber) recall(c *connection, link connector.Link) ([]connector.Record, bool) {
	if !f.window.replaying || f.this.item.memo == nil {
		return nil, false
	}
	memo := f.this.item.memo
	at := slices.IndexFunc(memo.answers, func(a answer) bool { return a.c.step == c.step && a.link == link.String() })
	if at < 0 {
		return nil, false
	}
	found := memo.answers[at].found
	memo.answers = slices.Delete(memo.answers, at, at+1)
	return found, true
}

func (f *fiber) recallWrite(c *connection) (*sentWrite, bool) {
	if !f.window.replaying || f.this.item.memo == nil {
		return nil, false
	}
	memo := f.this.item.memo
	sent := memo.sent
	if sent == nil || sent.c.step != c.step {
		return nil, false
	}
	if memo.sent, f.this.irreversible = nil, true; sent.err != nil {
		memo.answers = nil // the cycle takes another way from here
	}
	return sent, true
}

// countLanded counts a write that was in flight when the run stopped, and landed.
func (f *fiber) countLanded(it *item) {
	if it.memo != nil && it.memo.sent != nil && it.memo.sent.err == nil {
		sent := it.memo.sent
		f.noteWrite(f.closing, sent.c, sent.change, sent.result)
	}
}

// handOut returns records that are the receiver's to change, where the step's code might.
func (c *connection) handOut(found []connector.Record) []connector.Record {
	if len(c.step.Hooks) == 0 && c.step.Map.Effects() == 0 && !c.step.IsLoop() {
		return found
	}
	return cloneRecords(found)
}

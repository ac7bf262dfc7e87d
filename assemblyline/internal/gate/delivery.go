package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
)

// delivery is the sending of buffered writes that all belong to one part.
type delivery struct {
	writes []bufferedWrite
	part   unit.Part
	// conns has each connection of the writes. twins, if set, has the connections to use in their place on another goroutine.
	conns, twins []*Conn
	outcomes     []outcome
	err          error
	// mispredicted is the connection whose reply was not the predicted one, if any.
	mispredicted *Conn
}

func newDelivery(writes []bufferedWrite, part unit.Part) *delivery {
	return &delivery{writes: writes, part: part, conns: appendWriters(nil, writes), outcomes: make([]outcome, len(writes))}
}

// reach sets the savepoints of the part.
func (d *delivery) reach(u *unit.Unit) error {
	for _, c := range d.conns {
		if err := u.Reach(c.host.Joined, d.part); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) via(c *Conn) *Conn {
	if d.twins == nil {
		return c
	}
	return d.twins[slices.Index(d.conns, c)]
}

// send stops at the first run that is refused.
func (d *delivery) send(ctx context.Context) error {
	changes := make([]connector.Change, len(d.writes))
	for _, run := range runsOf(ctx, d.writes, d.via) {
		for i, at := range run.writes {
			changes[i] = d.writes[at].change
		}
		outcomes, err := d.via(run.c).sendAll(ctx, changes[:len(run.writes)])
		for i, at := range run.writes {
			d.outcomes[at] = outcomes[i]
			if foretold := changes[i].Foretold; err == nil && foretold != nil && !run.c.replies.match(foretold, outcomes[i].result.Entry) {
				d.mispredicted, err = run.c, errOtherReply
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", run.c.Step.Label, err)
		}
	}
	return nil
}

// delivered notes what became of a delivery's writes, and returns [ErrReplay] if one was refused.
func (win *Window) delivered(d *delivery) error {
	for i := range d.writes {
		w, done := &d.writes[i], &d.outcomes[i]
		if d.err == nil || !w.c.Undoable() {
			win.accounts.noteID(&w.write, done)
		}
		if !w.c.Undoable() && (done.made || done.err != nil) {
			win.memo(w.cycle).sent = &sentWrite{w.write, *done}
		}
	}
	if d.err == nil {
		return nil
	}
	if d.mispredicted != nil {
		d.mispredicted.replies.missed = true
	}
	win.Logger.Debug("a batch was refused, so its cycles run again one write at a time", "cause", d.err)
	return ErrReplay
}

package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/group"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// connectorLoop is one visit of a Connector Loop.
type connectorLoop struct {
	loop
	conn    *gate.Conn
	reading *source.Reading
	frame   *hooks.Loop
	item    source.Item
	values  overlay
	// marks are those of the records done, which only a commit step saves.
	marks []connector.Mark
	// backlog has the changes of the records done, until the cycle ends.
	backlog *delta.Backlog
}

func (l loop) overConnector(ctx context.Context) (complete bool, err error) {
	s, c := l.step, &connectorLoop{loop: l}
	defer func() { err = l.endVisit(ctx, c.reading, err) }()
	defer c.concludeReading()
	if err := c.enter(ctx); err != nil {
		if err = l.blame(s, err); jumpOf(err) != nil {
			l.tracker.PassedOver(s, err)
		}
		return false, l.offer(ctx, s, err)
	}
	if s.Resume != nil {
		l.cycle.resuming = append(l.cycle.resuming, c)
		defer func() { l.cycle.resuming = l.cycle.resuming[:len(l.cycle.resuming)-1] }()
	}
	l.gate.Lookups.Forecast = loopForecast(l.fiber, c.reading, l.gate.Lookups.Forecast)
	var before map[string]entry.Value
	if s.Snapshot != nil || s.Resume != nil {
		before = scalars(l.scope.Vars)
	}
	read := l.counts(s).Read
	complete, err = l.repeat(ctx, c)
	if s.NeedsDraining && !complete {
		c.drain(ctx)
	}
	if l.scope.Loop == nil {
		l.tally.Unread = 0
	}
	if complete && s.ReadsFilesToPrune {
		l.parts.LoopEnded(l.gates.Place(c.conn), l.counts(s).Read > read)
	}
	if r := c.reading; complete && r.Tabled != nil {
		l.parts.TablesEnded(r.Place, r.Tabled.Tables())
	}
	c.values.lift(l.scope.Work, s.Loop.Keep)
	if before != nil {
		l.ended.noteSet(s, before, l.scope.Vars)
	}
	if complete && (c.reading.Delta != nil || c.reading.Inferred != nil) {
		putOffDeletes(c)
	}
	return complete, err
}

// concludeReading lets the file's report be written once the cycle is over, as a row that fails the cycle is recorded only then.
func (c *connectorLoop) concludeReading() {
	if r := c.reading; r != nil && c.line.Report != "" && c.step.ReadsFiles() && c.step.Loop.Init != program.None {
		c.gate.Unit.Then(unit.Effect{Survives: unit.Everything, Done: func(*unit.Unit) error {
			r.Conclude()
			return nil
		}})
	}
}

// enter opens the loop's connector as its init says, and starts the reading.
func (c *connectorLoop) enter(ctx context.Context) (err error) {
	s, state := c.step, &c.steps[c.step.ID]
	if s.Unrepeatable {
		c.gate.Cycle.NoRedo()
	}
	if c.conn, err = c.connections().open(ctx, s); err != nil {
		return err
	}
	c.reading = state.reading
	if c.reading != nil {
		return nil
	}
	if c.reading, err = startReading(ctx, c.fiber, c.conn); err != nil {
		return err
	}
	if s.Loop.Init == program.None {
		state.reading = c.reading
	}
	if c.reading.Iterator != nil && c.conn.Repeatable() {
		c.reading.Fill = c.fill
	}
	if s.Link == nil || s.Hooks[hooks.Override] != nil {
		return nil
	}
	return c.lookUp(ctx)
}

// lookUp fills the queue with the link's matches.
func (c *connectorLoop) lookUp(ctx context.Context) error {
	s, r, o := c.step, c.reading, operation{c.fiber, c.step, c.conn}
	_, found, err := o.search(ctx)
	if err != nil {
		return err
	}
	r.Columns, r.Queue = c.columns.sources[s.ID].names, make([]source.Arrival, 0, len(found)+1)
	for _, record := range found {
		r.Queue = append(r.Queue, source.Arrival{Record: record})
	}
	r.Queue = append(r.Queue, source.End())
	if c.line.Report != "" && s.ReadsFiles() {
		for _, record := range found {
			r.Headers.Note(record.Place.Source, c.conn.Columns(), "")
		}
	}
	if s.Group != nil {
		r.Iterator, r.Queue, r.Columns = group.Of(found), nil, c.conn.Columns()
		if err := startGrouping(ctx, c.fiber, r, true); err != nil {
			return err
		}
	}
	switch {
	case len(found) == 0:
		return c.hook(ctx, s, hooks.OnNoMatch)
	case len(found) > 1 && s.Hooks[hooks.OnMultiple] != nil:
		_, err = o.several(ctx, found)
	}
	return err
}

// fill reads until the queue has that many arrivals, or the source's last.
func (c *connectorLoop) fill(ctx context.Context, length int) {
	r, u := c.reading, c.gate.Unit
	for size := 0; r.Iterator != nil && len(r.Queue) < length && size < lanes.ReadAheadBytes; {
		if len(r.Queue) > 0 && r.Queue[len(r.Queue)-1].EndsSource() {
			return
		}
		var next source.Arrival
		if !c.conn.Undoable() {
			next = r.Read(ctx)
		} else if err := u.InTurn(ctx, unit.Reads, func() error { next = r.Read(u.Statements); return nil }); err != nil {
			next.Err = err
		}
		r.Queue = append(r.Queue, next)
		if length > 1 {
			size += entry.Nested(next.Entry).Size()
		}
	}
}

// drain drops what is left of the source.
func (c *connectorLoop) drain(ctx context.Context) {
	r := c.reading
	for c.fill(ctx, 1); len(r.Queue) > 0 && !r.Queue[0].EndsSource(); c.fill(ctx, 1) {
		r.Drop()
	}
}

func (c *connectorLoop) atEnd(ctx context.Context) bool {
	c.fill(ctx, 1)
	return len(c.reading.Queue) > 0 && c.reading.Queue[0].IsEnd()
}

func (c *connectorLoop) next(ctx context.Context, frame *hooks.Loop) (progress, error) {
	r, it := c.reading, &c.item
	c.frame, *it = frame, source.Item{From: r, Outcome: source.Committed}
	c.fill(ctx, 1)
	if r.PutOff() {
		return passed, nil
	}
	if len(r.Queue) > 0 {
		it.Arrival = r.Queue[0]
		if !it.EndsSource() {
			r.Drop()
		}
	}
	if c.progress != nil && frame.Outer == nil {
		c.tally.Unread = r.Unread()
	}
	*c.trail.top() = spot{place: it.Place, record: it.Entry, retried: it.Retried(), from: it.From, item: it}
	c.values.lift(c.scope.Work, it.EndsSource() && c.step.Loop.Keep)
	isReady, err := intake{c.fiber, it, c}.receive(ctx)
	if it.Unread && !it.EndsSource() && r.Iterator != nil {
		r.Queue = slices.Insert(r.Queue, 0, it.Arrival)
	}
	switch {
	case isReady:
		return ready, nil
	case it.IsEnd() && errs.IsFailure(err):
		return passed, loopEnder{err, c.step}
	case !it.IsEnd() || err != nil && !jumps(err, program.Continue, c.step):
		return passed, err
	default:
		return ended, nil
	}
}

// bring maps conn into work, and notes what that hides.
func (c *connectorLoop) bring(ctx context.Context) (*entry.Entry, error) {
	s, scope := c.step, c.scope
	c.values.lift(scope.Work, false)
	if scope.Conn.Operation != "" || s.Snapshot != nil {
		c.values.tag(scope.Work, scope.Conn)
	}
	err := c.bringMap(ctx, s.Map, func(name string, value entry.Value) { c.values.set(scope.Work, name, value) })
	if err != nil || s.Snapshot == nil {
		return nil, err
	}
	return c.values.brought(scope.Work), nil
}

func (c *connectorLoop) done(result source.Outcome) error {
	it := &c.item
	if !it.HasSequel() {
		return nil
	}
	defer func() { *it = source.Item{} }()
	if result != source.Committed {
		it.Outcome = result
	}
	if it.Progress != nil && it.Passes() {
		c.marks = append(c.marks, it.Progress.Marks...)
		if len(c.marks) == 2 && c.marks[0].Key == c.marks[1].Key {
			c.marks = append(c.marks[:0], c.marks[1])
		}
	}
	if it.Retried() > 0 || it.Progress != nil && it.Progress.Settle != nil {
		c.settleLater(*it)
	}
	change, kept := it.Change, it.Outcome == source.Committed
	switch {
	case change == nil:
		return nil
	case c.reading.Delta != nil:
		return errs.Fatal(c.concludeLater(change, kept))
	}
	// A change feed's record stays in doubt until the loop's position passes it.
	c.gate.Unit.Then(unit.Effect{Done: func(u *unit.Unit) error {
		change.SaveFeedClaims(kept, &u.Ledger)
		return nil
	}})
	return nil
}

func (c *connectorLoop) settleLater(ended source.Item) {
	effect := unit.Effect{Done: func(u *unit.Unit) error {
		ended.Settle(u)
		return nil
	}}
	if ended.Outcome == source.Stopping {
		effect.Survives = unit.Everything // a file that failed is put aside even though its cycle is undone
	}
	c.gate.Unit.Then(effect)
}

// concludeLater has a change concluded when its cycle ends, or commits.
func (c *connectorLoop) concludeLater(change *delta.Change, kept bool) error {
	if c.backlog == nil || c.backlog.IsEmpty() {
		backlog, faults, s := &delta.Backlog{}, c.cycle.allFaults(), c.step
		c.backlog = backlog
		c.gate.Unit.Then(unit.Effect{
			Done: func(u *unit.Unit) error { return backlog.Conclude(true, faults.Outside(s), &u.Ledger) },
			Undo: func(u *unit.Unit) error { return backlog.Conclude(false, false, &u.Ledger) },
		})
	}
	return c.backlog.Add(change, kept)
}

// savePosition is called by a commit step. If that stands in this loop and in no deeper one, the record in hand counts as done.
func (c *connectorLoop) savePosition() {
	if c.frame == c.scope.Loop && c.item.Progress != nil {
		c.marks = append(c.marks, c.item.Progress.Marks...)
	}
	c.reading.Mark(c.gate.Unit, c.marks)
	c.marks = nil
}

package exec

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// connectorLoop is one visit of a Connector Loop.
type connectorLoop struct {
	f       *fiber
	c       *connection
	reading *reading
	frame   *hooks.Loop
	item    item
	// hidden is what the iteration's values have replaced in work.
	hidden    []hiddenValue
	operation entry.Operation
	partial   bool
	tagged    bool
	// marks are those of the records done, which only a commit saves.
	marks []connector.Mark
	// After the source's end come the deletes that its snapshot infers.
	sourceEnded bool
	deletes     []*delta.Change
	inferred    []item
	foundBefore int
}

type hiddenValue struct {
	name  string
	value entry.Value
	there bool
}

func (f *fiber) connectorLoop(ctx context.Context, s *program.Step) (complete bool, err error) {
	l := &connectorLoop{f: f}
	defer func() { err = f.endVisit(ctx, s, l.reading, err) }()
	if err := l.enter(ctx, s); err != nil {
		f.noteTrouble(err)
		return false, f.offer(ctx, s, err)
	}
	if s.Resume != nil {
		f.this.resuming = append(f.this.resuming, l)
		defer func() { f.this.resuming = f.this.resuming[:len(f.this.resuming)-1] }()
	}
	f.ahead = l.reading
	defer l.restore(true)
	complete, err = f.repeat(ctx, s, l)
	if s.Snapshot != nil && s.Snapshot.Deletes && !l.sourceEnded && !isFailure(err) {
		f.tally.steps[s.ID].withhold("deletes were withheld because "+leftBecause(s, err), f.Preview)
	}
	return complete, err
}

// endVisit closes what a visit of a loop has opened, however it ends.
func (f *fiber) endVisit(ctx context.Context, s *program.Step, r *reading, err error) error {
	f.at = s
	var closed error
	if r != nil && s.Loop.Init != program.None {
		closed = f.inTurn(f.closing, reads, r.close)
	}
	if s.ReopensEachTime() {
		quietly := errors.Is(err, errReplay) || f.lost
		if ctx.Err() != nil {
			ctx = f.closing
		}
		closed = firstOf(closed, f.disconnect(ctx, s, quietly))
	}
	if closed != nil && (!isFailure(err) && !errors.Is(err, errReplay) || errors.Is(closed, errReplay)) {
		return closed
	}
	return err
}

// enter opens the loop's connector as its init says, and starts the reading.
func (l *connectorLoop) enter(ctx context.Context, s *program.Step) (err error) {
	f, state := l.f, &l.f.steps[s.ID]
	if s.Loop.Init == program.None || s.Resume != nil || s.Snapshot != nil {
		// What these remember cannot be replayed.
		f.this.irreversible = true
		if err := f.barrier(ctx); err != nil {
			return err
		}
	}
	if l.c, err = f.connect(ctx, s); err != nil {
		return err
	}
	if l.reading = state.reading; l.reading != nil {
		return nil
	}
	r, err := f.startReading(ctx, l.c)
	if err != nil {
		return err
	}
	if l.reading = r; s.Loop.Init == program.None {
		state.reading = r
	}
	if r.iterator != nil && l.c.repeatable {
		r.fill = l.fill
	}
	if s.Link == nil || s.Hooks[hooks.Override] != nil {
		return nil
	}
	_, found, err := f.search(ctx, l.c)
	if err != nil {
		return err
	}
	r.columns = state.columns
	r.queue = make([]arrival, 0, len(found)+1)
	for _, record := range found {
		r.queue = append(r.queue, arrival{Record: record})
	}
	r.queue = append(r.queue, arrival{err: io.EOF})
	switch {
	case len(found) == 0:
		return f.hook(ctx, s, hooks.OnNoMatch)
	case len(found) > 1 && s.Hooks[hooks.OnMultiple] != nil:
		_, err = f.several(ctx, s, found)
	}
	return err
}

// fill reads until the queue has that many arrivals, or the source's last.
func (l *connectorLoop) fill(ctx context.Context, length int) {
	r := l.reading
	for size := 0; len(r.queue) < length && size < pumpBytes && (len(r.queue) == 0 || !r.queue[len(r.queue)-1].endsSource()); {
		var next arrival
		if !l.c.undoable() {
			next = r.read(ctx)
		} else if err := l.f.inTurn(ctx, reads, func() error { next = r.read(l.f.statements); return nil }); err != nil {
			next.err = err
		}
		if r.queue = append(r.queue, next); length > 1 {
			size += entry.Nested(next.Entry).Size()
		}
	}
}

func (l *connectorLoop) atEnd(ctx context.Context) bool {
	if l.sourceEnded {
		return len(l.deletes)+len(l.inferred) == 0
	}
	if l.reading.iterator != nil {
		l.fill(ctx, 1)
	}
	return len(l.reading.queue) > 0 && l.reading.queue[0].isEnd() && l.reading.delta == nil
}

func (l *connectorLoop) next(ctx context.Context, frame *hooks.Loop) (progress, error) {
	f, r := l.f, l.reading
	l.frame, l.item, l.foundBefore = frame, item{from: r}, len(f.this.found)
	spot := &f.trail[len(f.trail)-1]
	spot.frame, spot.record, spot.change, spot.takesOver = nil, nil, nil, false
	if l.sourceEnded {
		return l.nextDelete()
	}
	if r.iterator != nil {
		l.fill(ctx, 1)
	}
	if len(r.queue) > 0 {
		if l.item.arrival = r.queue[0]; !l.item.endsSource() {
			r.pop()
		}
	}
	it := &l.item
	it.outcome = committed
	if spot.place = it.Place; it.Entry != nil {
		spot.record = it.Entry
	}
	l.restore(it.endsSource())
	isReady, err := f.receive(ctx, it, func() (*entry.Entry, error) { return l.bring(ctx) })
	if it.unread && !it.endsSource() && r.iterator != nil {
		r.queue = slices.Insert(r.queue, 0, it.arrival)
	}
	switch {
	case isReady:
		spot = &f.trail[len(f.trail)-1]
		spot.takesOver, spot.change = it.mayTakeOver(), it.change
		return ready, nil
	case it.isEnd() && isFailure(err):
		return passed, broken{err, r.step}
	case !it.isEnd() || err != nil && !jumps(err, program.Continue, r.step):
		return passed, err
	}
	l.sourceEnded = true
	if l.deletes, err = f.inferDeletes(r); err != nil || len(l.deletes) > 0 {
		return passed, err
	}
	return l.finish(), nil
}

func (l *connectorLoop) nextDelete() (progress, error) {
	f := l.f
	if len(l.inferred) == 0 {
		if len(l.deletes) == 0 {
			return l.finish(), nil
		}
		var err error
		l.inferred, l.deletes, err = f.lastValues(l.reading, l.deletes)
		return passed, err
	}
	l.item, l.inferred = l.inferred[0], l.inferred[1:]
	l.item.outcome = committed
	f.trail[len(f.trail)-1] = spot{place: l.item.Place, record: l.item.Entry, change: l.item.change, inferred: true}
	l.restore(false)
	f.scope.Conn = l.item.Entry
	l.tag(entry.Delete)
	for name, value := range l.item.Entry.All() {
		l.set(name, value)
	}
	return ready, nil
}

func (l *connectorLoop) finish() progress {
	if r, owner := l.reading, l.f; r.delta != nil && r.incomplete == "" {
		owner.journal = append(owner.journal, effect{done: func() error { return owner.finishSnapshot(r) }})
	}
	return ended
}

// bring maps conn into work, and notes what that hides.
func (l *connectorLoop) bring(ctx context.Context) (*entry.Entry, error) {
	f, s := l.f, l.reading.step
	l.restore(false)
	if operation := f.scope.Conn.Operation; operation != "" || s.Snapshot != nil {
		l.tag(operation)
	}
	if err := f.bringMap(ctx, s.Map, l.set); err != nil || s.Snapshot == nil {
		return nil, err
	}
	mapped := entry.New()
	for _, brought := range l.hidden {
		mapped.Set(brought.name, f.scope.Work.Get(brought.name))
	}
	return mapped, nil
}

func (l *connectorLoop) set(name string, value entry.Value) {
	work := l.f.scope.Work
	old, there := work.Lookup(name)
	l.hidden = append(l.hidden, hiddenValue{name, old, there})
	work.Set(name, value)
}

// tag gives work the operation of a record that has one, for one iteration.
func (l *connectorLoop) tag(operation entry.Operation) {
	work := l.f.scope.Work
	l.operation, l.tagged, work.Operation = work.Operation, true, operation
	l.partial, work.Partial = work.Partial, l.f.scope.Conn.Partial
}

// restore takes the last iteration's values out of work. At the loop's end, keep leaves them.
func (l *connectorLoop) restore(atEnd bool) {
	work := l.f.scope.Work
	if l.tagged {
		work.Operation, work.Partial, l.tagged = l.operation, l.partial, false
	}
	if atEnd && l.reading.step.Loop.Keep {
		return
	}
	for _, hidden := range slices.Backward(l.hidden) {
		if hidden.there {
			work.Set(hidden.name, hidden.value)
		} else {
			work.Remove(hidden.name)
		}
	}
	l.hidden = l.hidden[:0]
}

func (l *connectorLoop) done(result outcome) {
	f, it := l.f, &l.item
	if it.Progress == nil && it.change == nil {
		return
	}
	if result != committed {
		it.outcome = result
	}
	if it.Progress != nil && it.passes() {
		l.marks = append(l.marks, it.Progress.Marks...)
		if len(l.marks) == 2 && l.marks[0].Key == l.marks[1].Key {
			l.marks = append(l.marks[:0], l.marks[1])
		}
	}
	if it.change == nil && it.Progress.Settle == nil {
		return
	}
	ended, owner := *it, f.owner()
	ended.found = slices.Clone(f.this.found[min(l.foundBefore, len(f.this.found)):])
	*it = item{}
	// A file that failed is put aside even though its cycle is undone.
	f.journal = append(f.journal, effect{lasting: ended.outcome == stopping, done: func() error {
		if ended.Progress != nil {
			owner.settleLater(&ended)
		}
		ended.Progress, ended.tainted = nil, owner.this.tainted
		return owner.conclude(&ended, true)
	}})
}

// savePosition is called by a commit. With current set, the record in hand counts as done.
func (l *connectorLoop) savePosition(f *fiber, current bool) {
	f.ledger.Mark(l.reading.position, l.marks)
	if l.marks = nil; current && l.item.Progress != nil {
		f.ledger.Mark(l.reading.position, l.item.Progress.Marks)
	}
}

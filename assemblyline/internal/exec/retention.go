package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// marksAhead is how many marks the state is told of at once, before they are made.
const marksAhead = 100

// retention keeps one step's register of leavers in step with its target, and says whose time is up.
type retention struct {
	*fiber
	register *leavers.Register
	// seen counts the entries of the survey that have each name, and present has the names of those that are still to be remembered.
	seen    map[leavers.Name]int
	present map[leavers.Name]bool
	records []*retained
}

// retained is a leftover of a step that remembers its leavers.
type retained struct {
	*leftover
	target *leavers.Target
	// name and exactName are those that the entry has once it is marked, and was is what the register knows so far, or nil.
	name, exactName leavers.Name
	was             *leavers.Leaver
	// since is the date that prune.since gives, if any.
	since time.Time
	// announced means that the register has a mark that is yet to be made, and inDoubt that the target may hold it.
	announced, inDoubt bool
}

func newRetention(f *fiber, register *leavers.Register) *retention {
	if register == nil {
		return nil
	}
	return &retention{fiber: f, register: register, seen: map[leavers.Name]int{}, present: map[leavers.Name]bool{}}
}

// stays takes an entry that is claimed. If the line has marked it, its restore is still to come.
func (r *retention) stays(ctx context.Context, target *leavers.Target, record connector.Record) {
	if r == nil || r.register.IsEmpty() {
		return
	}
	if name, leaver := r.register.Find(ctx, target, record); leaver != nil {
		r.present[name] = true
		if target.Step.Prune.Restore == nil || len(leaver.Marked)+len(leaver.Marking) == 0 {
			r.register.Put(r.gate.Unit, name, nil)
		}
	}
}

// add takes a leftover, marked already or not.
func (r *retention) add(ctx context.Context, target *leavers.Target, l *leftover) {
	if r == nil {
		return
	}
	after := l.record
	if len(l.edits) > 0 {
		after.Entry = after.Entry.Clone()
	}
	for _, edit := range l.edits {
		after.Entry.Set(edit.Name, edit.New)
	}
	l.retained = &retained{leftover: l, target: target, name: target.NameOf(ctx, after, false), exactName: target.NameOf(ctx, after, true)}
	if len(l.edits) == 0 {
		l.retained.since = r.sinceOf(ctx, l)
	}
	r.seen[l.retained.name]++
	r.records = append(r.records, l.retained)
}

// sinceOf evaluates prune.since. Without a date the time counts from the first run that saw the mark, which is never too early.
func (r *retention) sinceOf(ctx context.Context, l *leftover) time.Time {
	s := l.scope.Step
	if s.Prune.Since == nil {
		return time.Time{}
	}
	value, err := r.eval(ctx, s.Prune.Since)
	if err == nil {
		value, err = s.Prune.AsTime(value)
	}
	if err != nil {
		r.warnOnce(s.Label+"\x00since", func() string {
			return fmt.Sprintf("%s: prune: since: %s: %v; deleteAfter counts from the first run that found such an entry marked", s.Label, l.record.Place, err)
		})
		return time.Time{}
	}
	var latest time.Time
	for date := range value.Values() {
		if date.Kind() == entry.KindTime && date.Time().After(latest) {
			latest = date.Time()
		}
	}
	return latest
}

// overdue ends the survey, and returns the leftovers that have been marked for long enough.
func (r *retention) overdue() (due []*leftover) {
	if r == nil {
		return nil
	}
	for _, record := range r.records {
		if r.seen[record.name] > 1 {
			record.name = record.exactName
		}
		r.present[record.name] = true
		since := record.since
		record.was = r.register.Get(record.target, record.name)
		if record.was != nil {
			record.was = record.was.Settled(record.edits)
			if len(record.was.Marked) > 0 || since.IsZero() {
				since = record.was.Since
			}
		}
		after := record.scope.Step.Prune.DeleteAfter
		if after > 0 && record.marked == nil && !since.IsZero() && r.began.Sub(since) >= after {
			due = append(due, record.leftover)
		}
	}
	return due
}

// update is for a step whose deletes are allowed. It notes those who were found marked, and forgets those who are not there.
func (r *retention) update(step *pruning) {
	if r == nil {
		return
	}
	for _, record := range r.records {
		switch stored := r.register.Get(record.target, record.name); {
		case record.marked != nil:
		case stored == nil:
			r.register.Put(r.gate.Unit, record.name, record.target.NewLeaver(time.Now()))
		case len(stored.Marking) > 0 || stored.Hidden:
			r.register.Put(r.gate.Unit, record.name, record.was)
		}
	}
	if step.step.Params != nil {
		return // the others may be in a scope that this run did not visit
	}
	gone := slices.DeleteFunc(r.register.Visible(), func(name leavers.Name) bool { return r.present[name] })
	for _, name := range gone {
		r.register.Put(r.gate.Unit, name, nil)
	}
	if len(gone) > 0 {
		r.Logger.Info(fmt.Sprintf("%s: %d marked leavers have been deleted or moved away by someone else, and are forgotten", step.step.Label, len(gone)))
	}
}

// announce tells the register of a mark before it is made, so that no crash leaves one which the line does not know for its own.
func (r *retained) announce(f *fiber) {
	leaver := r.markedNow(nil)
	leaver.Marking = editNames(r.edits)
	r.put(f, leaver)
	r.announced = true
}

// tried notes what has become of a mark's edits. The receiver may be nil.
func (r *retained) tried(o operation, edits []connector.Edit, outcome error) {
	switch {
	case r == nil:
	case outcome == nil:
		o.registers[o.step].PutAfter(o.gate.Unit, r.name, r.markedNow(edits), o.conn.Survival())
	case errs.Is[*connector.InDoubt](outcome):
		r.inDoubt = true
	}
}

// errHidden fails a leaver whose mark stays.
var errHidden = errors.New("prune.set has taken the entry out of the step's base, filter or where, so restore and deleteAfter " +
	"cannot reach it: make those settings cover the marked entries too")

// isHidden reports whether the step no longer finds a leaver whom it has just marked. The state then keeps them for when it does.
// Only the system can evaluate its filters, so a dry run cannot tell. The receiver may be nil.
func (r *retained) isHidden(ctx context.Context, o operation) (bool, error) {
	if r == nil || o.DryRun || !o.step.Link.IsKey {
		return false, nil
	}
	var criteria []connector.Criterion
	for _, name := range o.step.Link.Attributes {
		value := r.record.Entry.Get(name)
		if marked, ok := o.scope.Conn.Lookup(name); ok {
			value = marked
		}
		if value.IsEmpty() {
			return false, nil
		}
		criteria = append(criteria, connector.Criterion{Attribute: name, Operator: connector.Equals, Values: value.At(0)})
	}
	found, err := o.gate.Find(ctx, o.conn, connector.Link{criteria})
	leaver := o.registers[o.step].Get(r.target, r.name)
	if err != nil || len(found) > 0 || leaver == nil {
		return false, err
	}
	hidden := *leaver
	hidden.Hidden = true
	o.registers[o.step].PutAfter(o.gate.Unit, r.name, &hidden, o.conn.Survival())
	return true, nil
}

// deleted forgets the leaver. The receiver may be nil.
func (r *retained) deleted(o operation) {
	if r != nil {
		o.registers[o.step].PutAfter(o.gate.Unit, r.name, nil, o.conn.Survival())
	}
}

func (r *retained) markedNow(edits []connector.Edit) *leavers.Leaver {
	leaver := r.target.NewLeaver(time.Now())
	if r.was != nil {
		leaver.Marked = slices.Clone(r.was.Marked)
	}
	leaver.Marked = code.AppendName(leaver.Marked, editNames(edits)...)
	return leaver
}

func (r *retained) put(f *fiber, leaver *leavers.Leaver) {
	f.registers[r.scope.Step].Put(f.gate.Unit, r.name, leaver)
}

// withdraw takes back the announcement of a mark that is known not to have been made.
func (r *retained) withdraw(f *fiber) {
	if r == nil || !r.announced || r.inDoubt {
		return
	}
	if stored := f.registers[r.scope.Step].Get(r.target, r.name); stored != nil && len(stored.Marking) > 0 {
		r.put(f, r.was)
	}
}

func editNames(edits []connector.Edit) []string {
	names := make([]string, len(edits))
	for i, edit := range edits {
		names[i] = edit.Name
	}
	return names
}

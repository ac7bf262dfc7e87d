package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
)

const smallestLookAhead, firstLookAhead, largestLookAhead = 4, 250, 1000

// MostGuesses bounds the links that a forecast gives at once, where each entry has many.
const MostGuesses = 8 * largestLookAhead

// Lookups answers a fiber's links from what was read ahead, and drops the answers that a write makes wrong.
type Lookups struct {
	*common
	cycle  *Cycle
	parts  *Parts
	window *Window
	keys   *Keys
	conns  *Conns

	// Forecast, if set, knows the entries that will come to the step in hand.
	Forecast Forecast
	// inbox has what other threads have committed, and notices what this one will tell them when it commits.
	inbox   inbox
	notices []notice
}

// lookAhead holds the answers to links that a step will probably ask for. They are kept under the links' own values, so a
// wrong guess costs time and nothing else.
type lookAhead struct {
	found map[string][]connector.Record
	// changed has the IDs of the entries that the step has written since found was filled. An answer with such an entry is stale,
	// unless it is under the key that the ID maps to.
	changed map[string]*string
	// span has the entries that the guesses were made for, and next the lookups for those that follow.
	span Span
	next *prefetch
	// size is the number of entries to guess for. It shrinks while few of the last guesses hit.
	size, hits int
	// links and keys are the guesses in order, starting with the one that the step last asked for.
	links []connector.Link
	keys  []string
}

// linkKey returns a link's key. It seldom has to compute one, as a link is mostly the next guess, or the last link again.
func (c *Conn) linkKey(ctx context.Context, link connector.Link) (key string, ok bool) {
	if c.keyed == &link[0][0] {
		return c.key, true
	}
	if key, ok = c.ahead.guessedKey(link); !ok {
		key, ok = c.Rules.LinkKey(ctx, link)
	}
	if ok {
		c.keyed, c.key = &link[0][0], key
	}
	return key, ok
}

func (a *lookAhead) guessedKey(link connector.Link) (string, bool) {
	for i := range min(2, len(a.links)) {
		if slices.EqualFunc(a.links[i][0], link[0], func(a, b connector.Criterion) bool { return a.Values.Equal(b.Values) }) {
			a.links, a.keys = a.links[i:], a.keys[i:]
			return a.keys[0], true
		}
	}
	return "", false
}

// find answers a link from the mirror or the lookups made ahead, and makes more when they have run out.
func (l *Lookups) find(ctx context.Context, c *Conn, link connector.Link) (found []connector.Record, known bool, err error) {
	if !c.Step.Link.IsKey || !l.window.mayBatch() || !l.Alone && !c.Undoable() || !has[connector.BatchFinder](c.conn) || c.obstacle(ctx) != "" {
		return nil, false, nil
	}
	// A worker is not told of other workers' adds, so it may write by an old answer only if a replay can correct that write.
	if l.OnWorker && c.Step.Writes() && (!l.window.live || c.Step.Reply != nil) {
		return nil, false, nil
	}
	key, ok := c.linkKey(ctx, link)
	if !ok {
		return nil, false, nil
	}
	l.noticeBoard.read(&l.inbox, l.conns.open)
	found, known = c.answer(link, key)
	if !known {
		if err := l.findMore(ctx, c, link, key); err != nil {
			return nil, false, err
		}
		found, known = c.answer(link, key)
	}
	switch {
	case !known:
		c.whole.cost += requestCost
		return nil, false, nil
	case l.Env.DryRun:
		return cloneRecords(found), true, nil
	}
	return c.handOut(found), true, nil
}

func (c *Conn) answer(link connector.Link, key string) ([]connector.Record, bool) {
	ahead := &c.ahead
	found, known := ahead.found[key]
	for _, record := range found {
		fresh, changed := ahead.changed[record.ID]
		known = known && (!changed || fresh != nil && *fresh == key)
	}
	if !known {
		return c.whole.answer(link, key)
	}
	ahead.hits++
	return found, true
}

// findMore reads the whole target or looks up ahead, if either is due.
func (l *Lookups) findMore(ctx context.Context, c *Conn, link connector.Link, key string) error {
	ahead := &c.ahead
	if err := l.readIfDue(ctx, c); err != nil || l.Forecast == nil || ahead.span != nil && !ahead.span.Passed() {
		return err
	}
	if _, known := c.whole.answer(link, key); known {
		return nil
	}
	size := ahead.nextSize()
	if c.Step.IsLoop() {
		size = min(size, ahead.roomForMatches())
	}
	answered, missing := ahead.next.take()
	if answered == nil {
		missing = newGuesses(size)
		missing.add(link, key)
		missing.gather(ctx, c, l.Forecast, size-1)
		answered = missing
	} else if _, guessed := answered.found[key]; !guessed {
		missing.add(link, key)
	}
	*ahead = lookAhead{span: answered.span, size: size}
	if answered == missing && len(missing.links) == 1 {
		return nil
	}
	c.whole.cost += requestCost + nestedLinkCost*max(len(answered.links)-answered.span.Len()-1, 0)
	if c.whole.tried == 0 && l.Alone && len(answered.links) >= firstLookAhead/2 {
		// This is a bulk job, whose target may well be empty.
		c.whole.cost = max(c.whole.cost, firstRead)
		if err := l.readIfDue(ctx, c); err != nil || c.whole.knows(key) {
			ahead.span = nil
			return err
		}
	}
	if len(missing.links) > 0 {
		if failed, err := l.tryRead(ctx, c, func(ctx context.Context) error { return missing.ask(ctx, c.conn) }); failed {
			return err
		}
	}
	if answered != missing {
		maps.Copy(answered.found, missing.found)
	}
	ahead.links, ahead.keys, ahead.found = answered.links, answered.keys, answered.found
	return l.prefetch(ctx, c)
}

// prefetch starts to look up the next span, once the guesses have proved good.
func (l *Lookups) prefetch(ctx context.Context, c *Conn) error {
	ahead := &c.ahead
	if !l.Alone || ahead.size < largestLookAhead || ahead.span.Len() < firstLookAhead || !has[ability.Twinner](c.conn) {
		return nil
	}
	if l.window.hasPending(c.sameSystem) {
		if err := l.window.flush(ctx); err != nil {
			return err
		}
	}
	next, twin := newGuesses(ahead.size), c.twin().conn
	next.gather(ctx, c, ahead.span, ahead.size)
	if len(next.links) == 0 {
		return nil
	}
	if c.Undoable() {
		ctx = l.Units.Statements
	}
	ahead.next = &prefetch{guesses: next, written: writeSet{}, job: startJob(func() error { return next.ask(ctx, twin) })}
	return nil
}

func (a *lookAhead) nextSize() int {
	switch {
	case a.size == 0:
		return firstLookAhead
	case a.hits*16 >= len(a.found) && a.hits > 1:
		return min(4*a.size, largestLookAhead)
	default:
		return max(a.size/4, smallestLookAhead)
	}
}

// roomForMatches returns how many links to ask for at once where each may have many matches.
func (a *lookAhead) roomForMatches() int {
	matches := 1
	for _, found := range a.found {
		matches += len(found)
	}
	return max(min(4*a.size, a.size*MostGuesses/matches), smallestLookAhead)
}

// tryRead makes a read that no cycle has asked for. If that fails, the lookups are made one at a time.
func (l *Lookups) tryRead(ctx context.Context, c *Conn, read func(context.Context) error) (failed bool, err error) {
	if l.window.live {
		if err := l.window.flushBefore(ctx, c, unit.Reads, c.sameSystem); err != nil {
			return true, err
		}
	}
	// A failed statement aborts a transaction, so the read gets a part that can be rolled back alone.
	part := l.parts.Begin()
	switch err := l.window.lookUp(ctx, c, read); {
	case errs.IsControl(err):
		return true, err
	case err != nil:
		l.Logger.Debug("looking up ahead failed", "step", c.Step.Label, "cause", err)
		return true, l.parts.undo(part, unit.Everything)
	}
	return false, l.parts.Keep(part)
}

// outdate drops the answers that a write may make wrong. If a buffered one is refused, the replay drops them all.
func (l *Lookups) outdate(ctx context.Context, w *write, buffered bool) {
	c := w.c
	l.cycle.sent = l.cycle.sent || !c.Undoable()
	if c.Traits.Local && !c.Undoable() {
		return
	}
	if !buffered && (c.obstacle(ctx) != "" || w.cascades(ctx)) {
		l.Forget()
		return
	}
	for _, other := range l.conns.open {
		if other != nil && other != c && other.system == c.system {
			other.outdateBy(ctx, &w.change)
		}
	}
	tells := l.keys.ring.HasRivals() && c.Undoable()
	if c.ahead.found == nil && c.whole.mirror == nil && !tells {
		return
	}
	key, ok := "", len(w.change.Link) > 0 && c.Step.Link.IsKey
	if ok {
		key, ok = c.linkKey(ctx, w.change.Link)
	}
	if ok && c.keepsItsKey(ctx, w.change, key) {
		c.outdate(key, &w.change, buffered)
	} else {
		key = ""
		c.forget()
	}
	if tells {
		l.notices = appendNotices(l.notices, notice{c, key, w.change.Target.ID})
	}
}

func (c *Conn) outdate(key string, change *connector.Change, buffered bool) {
	a := &c.ahead
	var known []connector.Record
	if buffered && onlyAdds(change) {
		known, _ = c.answer(change.Link, key)
	}
	c.whole.outdate(key, change)
	if a.next != nil && a.next.written != nil {
		a.next.written.add(key, change)
	}
	a.forget(key, change.Target.ID)
	if len(known) == 1 && known[0].ID == change.Target.ID {
		// Many rows may each add a member to one group, which is too large to read again for each.
		after := known[0]
		after.Entry = after.Entry.Clone()
		for _, edit := range change.Edits {
			after.Entry.Set(edit.Name, edit.New)
		}
		if a.found == nil || len(a.found) > 2*MostGuesses {
			a.found, a.changed = map[string][]connector.Record{}, nil
		}
		if a.changed == nil {
			a.changed = map[string]*string{}
		}
		a.found[key], a.changed[after.ID] = []connector.Record{after}, new(key)
	}
}

// outdateBy drops the answers that another step's write may make wrong. A directory may change other entries along with it.
func (c *Conn) outdateBy(ctx context.Context, change *connector.Change) {
	if c.ahead.found == nil && c.whole.mirror == nil || !c.Undoable() {
		c.forget()
		return
	}
	attributes, keys := c.Step.Link.Attributes, []string{""}
	if change.Operation == entry.Add {
		keys = c.Rules.EntryKeys(ctx, attributes, change.Entry)
	}
	if len(keys) != 1 || slices.ContainsFunc(change.Edits, func(edit connector.Edit) bool { return code.HasName(attributes, edit.Name) }) {
		c.forget()
		return
	}
	c.outdate(keys[0], change, false)
}

// forget drops the answer for a key, and those that have the entry with an ID, if one is given.
func (a *lookAhead) forget(key, id string) {
	delete(a.found, key)
	if id == "" || a.found == nil {
		return
	}
	if a.changed == nil {
		a.changed = map[string]*string{}
	}
	a.changed[id] = nil
}

// forget drops all of a connection's answers.
func (c *Conn) forget() {
	c.ahead.found = nil
	if c.ahead.next != nil {
		c.ahead.next.written = nil
	}
	c.whole.drop()
}

func onlyAdds(change *connector.Change) bool {
	return change.Operation == entry.Modify && !slices.ContainsFunc(change.Edits, func(e connector.Edit) bool {
		return len(e.Added) == 0 || len(e.Removed) > 0 || e.New.Len() != e.Old.Len()+len(e.Added)
	})
}

// keepsItsKey reports whether the changed entry answers to no new link but the one with that key, and takes no other entry
// along, as a rename may.
func (c *Conn) keepsItsKey(ctx context.Context, change connector.Change, key string) bool {
	attributes := c.Step.Link.Attributes
	if change.Operation == entry.Add {
		// An add mostly has the link's own values.
		if !slices.ContainsFunc(change.Link[0], func(k connector.Criterion) bool { return !change.Entry.Get(k.Attribute).Equal(k.Values) }) {
			return true
		}
		keys := c.Rules.EntryKeys(ctx, attributes, change.Entry)
		return len(keys) == 1 && keys[0] == key
	}
	return !slices.ContainsFunc(change.Edits, func(edit connector.Edit) bool {
		return code.HasName(attributes, edit.Name) || c.Renames(ctx, edit)
	})
}

// Renames reports whether an edit gives the entry another name.
func (c *Conn) Renames(ctx context.Context, edit connector.Edit) bool {
	rule, _ := c.Rules.For(ctx, edit.Name) // it cannot fail, since the edit was made by the same rule
	return rule.Renames
}

// Forget drops all the answers that were read ahead, as when others may have changed the targets.
func (l *Lookups) Forget() {
	for _, c := range l.conns.open {
		if c != nil {
			c.forget()
		}
	}
	if l.keys.ring.HasRivals() {
		l.notices = append(l.notices[:0], notice{})
	}
}

// handOut returns cached records for a step to use. It copies them if the step's code might change them.
func (c *Conn) handOut(found []connector.Record) []connector.Record {
	if len(c.Step.Hooks) == 0 && c.Step.Map.Effects() == 0 && !c.Step.IsLoop() {
		return found
	}
	return cloneRecords(found)
}

func cloneRecords(records []connector.Record) []connector.Record {
	copies := make([]connector.Record, len(records))
	for i, record := range records {
		record.Entry = record.Entry.Clone()
		copies[i] = record
	}
	return copies
}

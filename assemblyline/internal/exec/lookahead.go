package exec

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const smallestLookAhead, firstLookAhead, largestLookAhead = 4, 250, 1000

// lookAhead holds the answers to links that a step will probably ask for. They are kept under the links' own values, so a
// wrong guess costs time and nothing else.
type lookAhead struct {
	found map[string][]connector.Record
	// changed has the IDs of entries that the step has written since.
	changed map[string]bool
	// The guesses reach up to that many entries taken from that reading.
	from  *reading
	until int
	// size is the number of entries to guess for. It shrinks while few of the last guesses hit.
	size, hits int
	// links and keys are the guesses, from the one that was last asked for.
	links []connector.Link
	keys  []string
}

// linkKey returns a link's key. Links mostly come as they were guessed, and then that is known.
func (c *connection) linkKey(ctx context.Context, link connector.Link) (string, bool) {
	ahead := &c.ahead
	for i := range min(2, len(ahead.links)) {
		if slices.EqualFunc(ahead.links[i][0], link[0], func(a, b connector.Criterion) bool { return a.Values.Equal(b.Values) }) {
			ahead.links, ahead.keys = ahead.links[i:], ahead.keys[i:]
			return ahead.keys[0], true
		}
	}
	return c.rules.LinkKey(ctx, link)
}

// findAhead answers a link from the lookups made ahead, and makes more when they have run out.
func (f *fiber) findAhead(ctx context.Context, c *connection, link connector.Link) (found []connector.Record, known bool, err error) {
	r, ahead := f.ahead, &c.ahead
	if r == nil || !c.step.Link.IsKey || !f.mayBatch() || !has[connector.BatchFinder](c.conn) || f.obstacle(ctx, c) != "" {
		return nil, false, nil
	}
	key, ok := c.linkKey(ctx, link)
	if !ok {
		return nil, false, nil
	}
	if _, known = ahead.found[key]; !known && (ahead.from != r || r.taken > ahead.until) {
		if err := f.lookAhead(ctx, c, link, key); err != nil {
			return nil, false, err
		}
	}
	found, known = ahead.found[key]
	for _, record := range found {
		known = known && !ahead.changed[record.ID]
	}
	if !known {
		return nil, false, nil
	}
	ahead.hits++
	if f.DryRun {
		return cloneRecords(found), true, nil
	}
	return c.handOut(found), true, nil
}

func (f *fiber) lookAhead(ctx context.Context, c *connection, link connector.Link, key string) error {
	r, ahead := f.ahead, &c.ahead
	size := firstLookAhead
	if ahead.size > 0 && ahead.hits*16 >= len(ahead.found) && ahead.hits > 1 {
		size = min(4*ahead.size, largestLookAhead)
	} else if ahead.size > 0 {
		size = max(ahead.size/4, smallestLookAhead)
	}
	// The entry in hand is one of them.
	count := size - 1
	if left := f.line.CommitEvery - f.group.cycles; f.scope.Loop == nil && left > max(size/4, smallestLookAhead) && left < size {
		// If the guesses end where the group commits, its writes go as one batch, and need no savepoint.
		count = left - 1
	}
	if r.fill != nil {
		r.fill(ctx, count)
	}
	coming := r.queue[:min(count, len(r.queue))]
	*ahead = lookAhead{from: r, until: r.taken + len(coming), size: size}
	links, keys := f.guessLinks(ctx, c, coming, link, key)
	if len(links) == 1 {
		return nil
	}
	var found [][]connector.Record
	var failed error
	// A part of its own mends the transaction if the batch fails; the lookups are then made one at a time.
	if f.window.live {
		if err := f.makeWay(ctx, c, reads); err != nil {
			return err
		}
	}
	part := f.begin()
	failed = f.use(ctx, c, reads, func(ctx context.Context) (err error) {
		found, err = c.conn.(connector.BatchFinder).FindAll(ctx, links)
		return err
	})
	if failed != nil || len(found) != len(links) {
		f.Logger.Debug("looking up ahead failed", "step", c.step.Label, "cause", failed)
		return f.undo(part)
	}
	ahead.links, ahead.keys = links, keys
	ahead.found = make(map[string][]connector.Record, len(keys))
	for i, key := range keys {
		ahead.found[key] = found[i]
	}
	return f.keep(part)
}

// guessLinks returns the link in hand and those that the coming entries will probably give, each once, with their keys.
func (f *fiber) guessLinks(ctx context.Context, c *connection, coming []arrival, link connector.Link, key string) ([]connector.Link, []string) {
	s, source, scope := c.step, f.ahead.step, f.scope
	links, keys := append(make([]connector.Link, 0, len(coming)+1), link), append(make([]string, 0, len(coming)+1), key)
	if (s.Link.Usage.Effects | source.Map.Effects()) != 0 {
		return links, keys
	}
	work, conn := scope.Work, scope.Conn
	defer func() { scope.Work, scope.Conn = work, conn }()
	set := func(name string, value entry.Value) { scope.Work.Set(name, value) }
	asked := make(map[string]bool, len(coming))
	asked[key] = true
	for _, next := range coming {
		if next.err != nil || next.Entry == nil {
			continue
		}
		// Errors are left for the entry's own cycle to meet.
		if scope.Work, scope.Conn = next.Entry, next.Entry; source.Verb != program.Iterate || !source.Map.IsIdentity() || len(s.Setters) > 0 {
			scope.Work = work.Clone()
			_ = source.Map.Each(ctx, scope, nil, set)
		}
		for _, setter := range s.Setters {
			_ = setter.Map.Each(ctx, scope, nil, set)
		}
		link, _, err := s.Link.Eval(ctx, scope, nil)
		if err != nil || len(link) == 0 {
			continue
		}
		if key, ok := c.rules.LinkKey(ctx, link); ok && !asked[key] {
			asked[key] = true
			links, keys = append(links, link), append(keys, key)
		}
	}
	return links, keys
}

// outdate drops the answers that a change may make wrong.
func (f *fiber) outdate(ctx context.Context, c *connection, change connector.Change) {
	f.this.wrote = f.this.wrote || !c.undoable()
	if c.traits.Local {
		return
	}
	if f.obstacle(ctx, c) != "" {
		f.forgetLookups()
		return
	}
	for i := range f.steps {
		if other := f.steps[i].connection; other != nil && other != c && other.system == c.system {
			other.ahead.found = nil
		}
	}
	ahead := &c.ahead
	if ahead.found == nil {
		return
	}
	key, ok := "", len(change.Link) > 0
	if ok {
		key, ok = c.linkKey(ctx, change.Link)
	}
	if !ok || !keepsItsKey(ctx, c, change, key) {
		ahead.found = nil
		return
	}
	delete(ahead.found, key)
	if change.Operation != entry.Add {
		if ahead.changed == nil {
			ahead.changed = map[string]bool{}
		}
		ahead.changed[change.Target.ID] = true
	}
}

// keepsItsKey reports whether the changed entry answers to no new link but the one with that key, and takes no other entry
// along, as a rename may.
func keepsItsKey(ctx context.Context, c *connection, change connector.Change, key string) bool {
	attributes := c.step.Link.Attributes
	if change.Operation == entry.Add {
		keys := c.rules.EntryKeys(ctx, attributes, change.Entry)
		return len(keys) == 1 && keys[0] == key
	}
	for _, edit := range change.Edits {
		if code.HasName(attributes, edit.Name) || strings.HasPrefix(edit.Name, "$") {
			return false
		}
	}
	return true
}

// forgetLookups drops all the answers got ahead.
func (f *fiber) forgetLookups() {
	for i := range f.steps {
		if c := f.steps[i].connection; c != nil {
			c.ahead.found = nil
		}
	}
}

func cloneRecords(records []connector.Record) []connector.Record {
	copies := make([]connector.Record, len(records))
	for i, record := range records {
		record.Entry = record.Entry.Clone()
		copies[i] = record
	}
	return copies
}

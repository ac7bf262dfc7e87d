package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const smallestLookAhead, firstLookAhead, largestLookAhead = 4, 250, 1000

// Forecast knows the entries that will come to the steps in hand.
type Forecast interface {
	// Taken returns the number of entries that have come so far.
	Taken() int
	// Links gives the links that a step will probably ask for, for at most so many of the next entries. It returns how many
	// entries that covers.
	Links(ctx context.Context, s *program.Step, entries int, expect func(connector.Link)) int
}

// lookAhead holds the answers to links that a step will probably ask for. They are kept under the links' own values, so a
// wrong guess costs time and nothing else.
type lookAhead struct {
	found map[string][]connector.Record
	// changed has the IDs of entries that the step has written since. For each it has the one key, if any, whose answer was
	// brought up to date.
	changed map[string]*string
	// The guesses reach up to that many entries taken from that forecast.
	from  Forecast
	until int
	// size is the number of entries to guess for. It shrinks while few of the last guesses hit.
	size, hits int
	// links and keys are the guesses, from the one that was last asked for.
	links []connector.Link
	keys  []string
}

// linkKey returns a link's key. Links mostly come as they were guessed, and then that is known.
func (c *Conn) linkKey(ctx context.Context, link connector.Link) (string, bool) {
	ahead := &c.ahead
	for i := range min(2, len(ahead.links)) {
		if slices.EqualFunc(ahead.links[i][0], link[0], func(a, b connector.Criterion) bool { return a.Values.Equal(b.Values) }) {
			ahead.links, ahead.keys = ahead.links[i:], ahead.keys[i:]
			return ahead.keys[0], true
		}
	}
	return c.Rules.LinkKey(ctx, link)
}

// findAhead answers a link from the lookups made ahead, and makes more when they have run out.
func (g *Gate) findAhead(ctx context.Context, c *Conn, link connector.Link) (found []connector.Record, known bool, err error) {
	ahead := &c.ahead
	if g.Forecast == nil || !c.Step.Link.IsKey || !g.mayBatch() || !has[connector.BatchFinder](c.conn) || g.obstacle(ctx, c) != "" {
		return nil, false, nil
	}
	key, ok := c.linkKey(ctx, link)
	if !ok {
		return nil, false, nil
	}
	if _, known = ahead.found[key]; !known && (ahead.from != g.Forecast || g.Forecast.Taken() > ahead.until) {
		if err := g.lookAhead(ctx, c, link, key); err != nil {
			return nil, false, err
		}
	}
	found, known = ahead.found[key]
	for _, record := range found {
		fresh, changed := ahead.changed[record.ID]
		known = known && (!changed || fresh != nil && *fresh == key)
	}
	if !known {
		return nil, false, nil
	}
	ahead.hits++
	if g.Env.DryRun {
		return cloneRecords(found), true, nil
	}
	return c.handOut(found), true, nil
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

func (g *Gate) lookAhead(ctx context.Context, c *Conn, link connector.Link, key string) error {
	size := c.ahead.nextSize()
	links, keys := append(make([]connector.Link, 0, size), link), append(make([]string, 0, size), key)
	asked := map[string]bool{key: true}
	covered := g.Forecast.Links(ctx, c.Step, size-1, func(link connector.Link) {
		if key, ok := c.Rules.LinkKey(ctx, link); ok && !asked[key] {
			asked[key] = true
			links, keys = append(links, link), append(keys, key)
		}
	})
	ahead := &c.ahead
	*ahead = lookAhead{from: g.Forecast, until: g.Forecast.Taken() + covered, size: size}
	if covered == 0 {
		return nil
	}
	if g.window.live {
		if err := g.makeWay(ctx, c, unit.Reads); err != nil {
			return err
		}
	}
	// A part of its own mends the transaction if the batch fails; the lookups are then made one at a time.
	part := g.Begin()
	var found [][]connector.Record
	failed := g.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
		found, err = c.conn.(connector.BatchFinder).FindAll(ctx, links)
		return err
	})
	if failed != nil || len(found) != len(links) {
		g.Logger.Debug("looking up ahead failed", "step", c.Step.Label, "cause", failed)
		return g.undo(part, unit.Everything)
	}
	ahead.links, ahead.keys = links, keys
	ahead.found = make(map[string][]connector.Record, len(keys))
	for i, key := range keys {
		ahead.found[key] = found[i]
	}
	return g.Keep(part)
}

// outdate drops the answers that a write may make wrong. If a buffered one is refused, the replay drops them all.
func (g *Gate) outdate(ctx context.Context, w *write, buffered bool) {
	c := w.c
	g.cycle.sent = g.cycle.sent || !c.Undoable()
	if c.Traits.Local {
		return
	}
	if g.obstacle(ctx, c) != "" {
		g.forgetLookups()
		return
	}
	for _, other := range g.conns {
		if other != nil && other != c && other.system == c.system {
			other.ahead.found = nil
		}
	}
	if c.ahead.found == nil {
		return
	}
	key, ok := "", len(w.change.Link) > 0
	if ok {
		key, ok = c.linkKey(ctx, w.change.Link)
	}
	if ok && c.keepsItsKey(ctx, w.change, key) {
		c.ahead.outdate(key, w.change, buffered)
	} else {
		c.ahead.found = nil
	}
}

func (a *lookAhead) outdate(key string, change connector.Change, buffered bool) {
	known := a.found[key]
	delete(a.found, key)
	if change.Operation == entry.Add {
		return
	}
	if a.changed == nil {
		a.changed = map[string]*string{}
	}
	a.changed[change.Target.ID] = nil
	if buffered && len(known) == 1 && known[0].ID == change.Target.ID && onlyAdds(change) {
		// Many rows may each add a member to one group, which is too large to read again for each.
		after := known[0]
		after.Entry = after.Entry.Clone()
		for _, edit := range change.Edits {
			after.Entry.Set(edit.Name, edit.New)
		}
		a.found[key], a.changed[after.ID] = []connector.Record{after}, new(key)
	}
}

func onlyAdds(change connector.Change) bool {
	return change.Operation == entry.Modify && !slices.ContainsFunc(change.Edits, func(e connector.Edit) bool {
		return len(e.Added) == 0 || len(e.Removed) > 0 || e.New.Len() != e.Old.Len()+len(e.Added)
	})
}

// keepsItsKey reports whether the changed entry answers to no new link but the one with that key, and takes no other entry
// along, as a rename may.
func (c *Conn) keepsItsKey(ctx context.Context, change connector.Change, key string) bool {
	attributes := c.Step.Link.Attributes
	if change.Operation == entry.Add {
		keys := c.Rules.EntryKeys(ctx, attributes, change.Entry)
		return len(keys) == 1 && keys[0] == key
	}
	return !slices.ContainsFunc(change.Edits, func(edit connector.Edit) bool {
		return code.HasName(attributes, edit.Name) || c.Renames(ctx, edit)
	})
}

// Renames reports whether an edit gives the entry another name.
func (c *Conn) Renames(ctx context.Context, edit connector.Edit) bool {
	rule, _ := c.Rules.For(ctx, edit.Name) // the edit was worked out by this rule
	return rule.Renames
}

// forgetLookups drops all the answers got ahead.
func (g *Gate) forgetLookups() {
	for _, c := range g.conns {
		if c != nil {
			c.ahead.found = nil
		}
	}
}

// Idle notes that the fiber has nothing to do for a while, in which others may change its targets.
func (g *Gate) Idle() { g.forgetLookups() }

// handOut returns records that are the receiver's to change, where the step's code might.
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

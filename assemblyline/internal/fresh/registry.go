// Package fresh gives out the values of unique and sequence: those that no entry holds, and that the line has neither given
// before nor deleted with an entry.
//
// A [Registry] keeps a pool of taken values for each attribute or sequence, in step with the state, and learns from the targets
// which values their entries hold.
package fresh

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// Registry is a run's knowledge of which values are taken. It is safe for concurrent use.
type Registry struct {
	items []stepItem

	mu sync.Mutex
	// stored is nil until the state has been read.
	stored  map[store.Key]map[string][]byte
	pools   map[string]*pool
	holders map[column]*holders
	// unstored has the values whose marks wait for the main fiber's next commit. Each is in the log of doubts.
	unstored []mark
}

var _ gate.Observer = (*Registry)(nil)

type stepItem struct {
	step *program.Step
	item *mapping.Item
}

// mark is one value in one set of the state.
type mark struct {
	set store.Key
	key string
}

// A mark's data is given, or else reserved followed by the digest of an owner and by the value. How marks and their sets are
// spelt is part of the state's format.
const given, reserved = "g", "r"

// NewRegistry returns the registry for one run of a line.
func NewRegistry(line *program.Line) *Registry {
	r := &Registry{pools: map[string]*pool{}, holders: map[column]*holders{}}
	for _, s := range line.Steps {
		for i := 0; s.Supplied.Draws && i < len(s.Map.Items); i++ {
			if item := s.Map.Items[i]; item.Fresh != nil {
				r.items = append(r.items, stepItem{s, item})
			}
		}
	}
	return r
}

// keyOf ignores letter case even where the target does not, as people and other systems take JDoe for jdoe.
func keyOf(value entry.Value) string {
	return strings.ToLower(strings.Join(strings.Fields(value.String()), " "))
}

// setOf returns where the state has an item's values for a target.
func setOf(s *program.Step, item *mapping.Item, target program.Target) store.Key {
	set := store.Key{Kind: store.Given, Step: s.Label, Name: "sequence " + item.Fresh.Sequence}
	if item.Fresh.Sequence == "" {
		place := strings.TrimSpace(target.Path + " " + target.System)
		if place == "" {
			place = s.Label
		}
		set.Name = strings.ToLower(item.To) + " in " + place
	}
	return set
}

// NeedsEarlyLoad reports whether a value may be drawn in a fiber that has not got the state at hand. The registry may be nil.
func (r *Registry) NeedsEarlyLoad() bool {
	return r != nil && slices.ContainsFunc(r.items, func(of stepItem) bool {
		return of.step.InFiber || of.step.Enclosing(func(s *program.Step) bool { return s.Verb == program.ParallelForEach }) != nil
	})
}

// Load reads the state, unless that has been done. Most runs draw nothing, and so never need it.
func (r *Registry) Load(ctx context.Context, u *unit.Unit) error {
	if r.isLoaded() {
		return nil
	}
	state, err := u.Store(ctx)
	if err != nil {
		return err
	}
	sets, err := state.Sets(u.Statements)
	stored := map[store.Key]map[string][]byte{}
	for i := 0; err == nil && i < len(sets); i++ {
		if set := sets[i].Key; set.Kind == store.Given {
			stored[set], err = u.Marks(ctx, set)
		}
	}
	if err != nil {
		return errs.Fatal(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored = stored
	return nil
}

func (r *Registry) isLoaded() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stored != nil
}

// poolOf returns the pool of a set. The caller holds the mutex.
func (r *Registry) poolOf(set store.Key) *pool {
	if r.pools[set.Name] == nil {
		r.pools[set.Name] = newPool()
	}
	return r.pools[set.Name]
}

// fill gives a pool what the state has for it. That may be under another step, which has been renamed or shares the values, or
// under another address of the step's target. The caller holds the mutex.
func (r *Registry) fill(p *pool, s *program.Step, set store.Key) {
	if p.filled[set.Step] {
		return
	}
	p.filled[set.Step] = true
	attribute, _, isUnique := strings.Cut(set.Name, " in ")
	for other, marks := range r.stored {
		moved := isUnique && s.Name != "" && s.Params == nil && other.Step == set.Step && strings.HasPrefix(other.Name, attribute+" in ")
		if other.Name == set.Name || moved {
			p.load(marks)
		}
	}
}

// keep notes that a value which is in the log of doubts is taken for good.
func (r *Registry) keep(u *unit.Unit, m mark) {
	r.mu.Lock()
	r.poolOf(m.set).taken[m.key] = true
	r.unstored = append(r.unstored, m)
	r.mu.Unlock()
	if !u.OnLane && !u.TakesTurns() {
		r.Store(&u.Ledger)
	}
}

// Store hands the main fiber's ledger the values that the lanes have taken. The registry may be nil.
func (r *Registry) Store(ledger *unit.Ledger) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.unstored {
		ledger.Mark(m.set, connector.Mark{Key: m.key, Value: []byte(given)})
		ledger.Resolve()
	}
	r.unstored = r.unstored[:0]
}

// logAhead makes sure that the next run knows of a value, even if this one dies as soon as the target has changed.
func logAhead(u *unit.Unit, m mark, data string) {
	u.Doubts.Add([]store.Doubt{{Of: m.set, Entry: []byte(m.key), Done: []byte(given), Data: []byte(data)}})
}

// BeforeWrite remembers the values of an entry that is about to be deleted. If it stays after all, they are taken anyway.
func (r *Registry) BeforeWrite(_ context.Context, g *gate.Gate, c *gate.Conn, change connector.Change) {
	if change.Operation != entry.Delete {
		return
	}
	target := g.Place(c)
	for _, of := range r.items {
		theirs := of.step.Target
		if of.step != c.Step && (!target.IsNamed() || theirs.File != target.File || theirs.System != target.System) {
			continue
		}
		for value := range change.Target.Entry.Get(of.item.To).Values() {
			m := mark{setOf(of.step, of.item, target), keyOf(value)}
			logAhead(g.Unit, m, given)
			r.keep(g.Unit, m)
		}
	}
}

// AfterWrite notes the values that any step gives an entry.
func (r *Registry) AfterWrite(_ context.Context, g *gate.Gate, c *gate.Conn, change connector.Change) {
	for _, of := range r.items {
		values := change.Entry.Get(of.item.To)
		for _, edit := range change.Edits {
			if strings.EqualFold(edit.Name, of.item.To) {
				values = edit.New
			}
		}
		if values.IsEmpty() {
			continue
		}
		undo := r.holdersOf(c, of.item.To).add(values)
		g.Unit.Then(unit.Effect{Survives: c.Survival(), Undo: func(*unit.Unit) error {
			undo()
			return nil
		}})
	}
}

func (r *Registry) holdersOf(c *gate.Conn, attribute string) *holders {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := column{c.System(), strings.ToLower(attribute)}
	if r.holders[at] == nil {
		r.holders[at] = &holders{attribute: attribute, written: map[string]int{}}
	}
	return r.holders[at]
}

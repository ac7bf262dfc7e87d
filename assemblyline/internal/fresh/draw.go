package fresh

import (
	"context"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// ownerLength is that of the digest which stands for the entry that a value is drawn for.
const ownerLength = 16

// Source gives one item's values for one open connection of its step. One goroutine uses it at a time.
type Source struct {
	registry   *Registry
	gate       *gate.Gate
	conn, wide *gate.Conn
	item       *mapping.Item
	set        store.Key
	holders    *holders
	// tellsCase means that the target takes JDoe and jdoe for different values.
	tellsCase bool
}

// Open returns the source for an item of the connection's step.
func (r *Registry) Open(ctx context.Context, g *gate.Gate, c *gate.Conn, item *mapping.Item, lookup *program.Step) (*Source, error) {
	wide, err := g.Conns.OpenBeside(ctx, c, lookup, c.Widened(item.To), []string{item.To})
	if err != nil {
		return nil, err
	}
	s := &Source{registry: r, gate: g, conn: c, wide: wide, item: item, set: setOf(c.Step, item, g.Place(c)), holders: r.holdersOf(c, item.To)}
	if item.Fresh.Sequence == "" {
		err = g.WithRules(ctx, c, func(ctx context.Context) error {
			s.tellsCase = !slices.Equal(c.Rules.Keys(ctx, item.To, entry.Text("a")), c.Rules.Keys(ctx, item.To, entry.Text("A")))
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	if err := r.Load(ctx, g.Unit); err != nil {
		return nil, err
	}
	return s, s.warnOfUnknownPast(ctx, lookup)
}

// warnOfUnknownPast says so if the step's entries have values, of which the state knows nothing. A first run on a target that is
// in use looks just like one whose state is lost, so neither can be refused.
func (s *Source) warnOfUnknownPast(ctx context.Context, lookup *program.Step) error {
	r := s.registry
	r.mu.Lock()
	p := r.poolOf(s.set)
	r.fill(p, s.conn.Step, s.set)
	isKnown := p.opened || len(p.taken) > 0
	p.opened = true
	r.mu.Unlock()
	if isKnown {
		return nil
	}
	own, err := s.gate.Conns.OpenBeside(ctx, s.conn, lookup, s.conn.Settings, []string{s.item.To})
	if err != nil {
		return err
	}
	const sample = 100
	read, inUse := 0, false
	_, err = s.gate.TryScan(ctx, own, func(record connector.Record) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		held := record.Entry.Get(s.item.To)
		// Another thread may have given the value meanwhile.
		inUse = inUse || !held.IsEmpty() && !p.taken[keyOf(held)]
		read++
		return !inUse && read < sample
	})
	if inUse {
		s.gate.Logger.Warn(fmt.Sprintf("%s: some entries have a %s, but the state knows of none that this line has given. If it has given some, "+
			"bring back its state, its name or its sequence's name, or a deleted person's may be given again", s.conn.Step.Label, s.item.To))
	}
	return err
}

// Drawn is a value that is set aside for a write. Either Keep or Release must follow.
type Drawn struct {
	source    *Source
	candidate candidate
}

// Draw sets aside the first free value. A sequence has no wanted text, and an add step no link.
func (s *Source) Draw(ctx context.Context, wanted string, link connector.Link) (Drawn, error) {
	if !s.conn.Undoable() {
		// Writes in flight land whatever becomes of an earlier one, whose value would then be lost to them.
		if err := s.gate.Admit(ctx, code.Impure); err != nil {
			return Drawn{}, err
		}
	}
	owner := fmt.Sprintf("%0*x", ownerLength, xxhash.Sum64String(fmt.Sprintf("%q %q %q", s.item.To, link.String(), wanted)))
	for {
		next, err := s.take(wanted, owner)
		if err != nil {
			return Drawn{}, err
		}
		drawn := Drawn{s, next}
		held, err := s.holders.isTaken(ctx, s.gate, s.wide, next.value, s.tellsCase)
		if err != nil {
			drawn.putBack()
			return Drawn{}, err
		}
		if held {
			continue
		}
		// After a crash the value is this entry's alone. Without a link, nothing tells that entry from its namesakes.
		data := reserved + owner + next.value.String()
		if link == nil {
			data = given
		}
		logAhead(s.gate.Unit, drawn.mark(), data)
		return drawn, nil
	}
}

func (s *Source) take(wanted, owner string) (candidate, error) {
	r := s.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.poolOf(s.set)
	r.fill(p, s.conn.Step, s.set)
	return p.take(s.item.Fresh, wanted, owner)
}

// Value returns what was drawn.
func (d Drawn) Value() entry.Value { return d.candidate.value }

func (d Drawn) mark() mark { return mark{d.source.set, keyOf(d.candidate.value)} }

// Keep uses the value up, unless the write that has just been made is undone.
func (d Drawn) Keep() {
	d.source.gate.Unit.Then(unit.Effect{
		Survives: d.source.conn.Survival(),
		Done: func(u *unit.Unit) error {
			d.source.registry.keep(u, d.mark())
			return nil
		},
		Undo: func(*unit.Unit) error {
			d.Release()
			return nil
		},
	})
}

// Release makes the value free again.
func (d Drawn) Release() {
	d.putBack()
	d.source.gate.Units.Doubts.Withdraw()
}

func (d Drawn) putBack() {
	r := d.source.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	r.poolOf(d.source.set).putBack(d.candidate)
}

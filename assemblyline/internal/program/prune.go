package program

import (
	"maps"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// Prune is an update's prune settings.
type Prune struct {
	Set, Restore *mapping.Map
	MaxDeletes   MaxDeletes
	// DeleteAfter is 0 for never. AsTime converts what Since gives.
	DeleteAfter   time.Duration
	Since         *mapping.Source
	AsTime        func(entry.Value) (entry.Value, error)
	DespiteErrors bool
}

// Remembers reports whether the state keeps the step's leavers. The settings may be nil.
func (p *Prune) Remembers() bool { return p != nil && (p.Restore != nil || p.DeleteAfter > 0) }

// Deletes reports whether the step deletes entries. The settings may be nil.
func (p *Prune) Deletes() bool { return p != nil && (p.Set == nil || p.DeleteAfter > 0) }

// Attributes returns those that the prune needs of the target's entries, beside what its code reads of current.
func (p *Prune) Attributes() []string {
	names := code.AppendName(p.Set.Targets(), p.Restore.Targets()...)
	// A leaver is work as well as current.
	if p.Set != nil {
		names = code.AppendName(names, p.Set.Usage.Names(hooks.RootWork)...)
	}
	if p.Since != nil {
		names = code.AppendName(names, p.Since.Usage.Names(hooks.RootWork)...)
	}
	return names
}

// Kinds returns the known kinds of what the step writes, with those of the attributes that only its prune sets.
func (s *Step) Kinds() map[string]entry.Kind {
	if s.Prune == nil || s.Prune.Set == nil {
		return s.Map.Kinds
	}
	kinds := maps.Clone(s.Prune.Set.Kinds)
	for _, name := range s.Map.Targets() {
		delete(kinds, name)
	}
	maps.Copy(kinds, s.Map.Kinds)
	return kinds
}

// checkLeavers finds the faults in what a prune does beside deleting or marking.
func (c *compiler) checkLeavers(s *Step) {
	p := s.Prune
	need := func(given bool, key string, met bool, what string) {
		if given && !met {
			c.Add(At(s.Path, "prune", key), "%s %s", key, what)
		}
	}
	const (
		set   = "goes with set, which marks a leaver; without it, prune deletes them at once"
		state = "needs the line's state database, which remembers who is marked"
	)
	need(p.Restore != nil, "restore", p.Set != nil, set)
	need(p.DeleteAfter != 0, "deleteAfter", p.Set != nil, set)
	need(p.DespiteErrors, "despiteErrors", p.Set != nil, set)
	need(p.DeleteAfter != 0, "deleteAfter", p.DeleteAfter > 0, "must be more than zero")
	need(p.Since != nil, "since", p.DeleteAfter != 0, "goes with deleteAfter")
	need(p.Restore != nil, "restore", !c.line.State.IsZero(), state)
	need(p.DeleteAfter != 0, "deleteAfter", !c.line.State.IsZero(), state)
	need(p.DeleteAfter != 0, "deleteAfter", len(p.Set.Targets()) > 0 || p.Set == nil, "needs a set that changes something, or everyone would count as marked")
	onWorkers := s.InFiber && c.line.Split.Fibers.Processes > 0
	need(p.Restore != nil, "restore", !onWorkers, "must know who is marked, which flowControl's processes cannot share: use threads")
}

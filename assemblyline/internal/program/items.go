package program

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

// Supplied describes the items of a step's map that need more than the entry in hand: unique, sequence, ref and gather.
type Supplied struct {
	// Draws means that an item is unique or a sequence, Refers that one is a ref, and Gathers that one has policy gather.
	Draws, Refers, Gathers bool
	// GathersFromConn means that an item which gathers reads what the map's other items have put into conn.
	GathersFromConn bool
	// Lookups has, by the item's index, the step that stands for its own lookups. That is in no list of steps, and has a
	// connector only if the item names one.
	Lookups []*Step
	// Own is the lookup step that finds again what an add step has written.
	Own *Step
	// Members is the earlier step that saves the members of this step's groups, if it has despiteErrors and the refs repeat its link.
	// It is then known whom a failed row means: that member stays in their groups, and other removals go ahead.
	Members *Step
}

// Any reports whether the map has a unique, sequence, ref or gather item.
func (s *Supplied) Any() bool { return s.Lookups != nil }

// SeesAll reports whether the step infers its removals from which entries have linked, so that every entry must pass it.
func (s *Step) SeesAll() bool { return s.Prune != nil || s.Supplied.Gathers }

// itemKey returns the key that makes an item a supplied one.
func itemKey(item *mapping.Item) string {
	switch {
	case item.Gather != nil:
		return "policy"
	case item.Ref != nil:
		return "ref"
	case item.Fresh.Sequence != "":
		return "sequence"
	default:
		return "unique"
	}
}

// checkItems checks a step's supplied items, and notes what follows from them.
func (c *compiler) checkItems(s *Step) {
	if !s.Map.Has((*mapping.Item).IsSupplied) {
		return
	}
	s.Supplied.Lookups, s.Supplied.Own = make([]*Step, len(s.Map.Items)), lookupOf(s, nil)
	for i, item := range s.Map.Items {
		if !item.IsSupplied() {
			continue
		}
		key := itemKey(item)
		path, what := At(s.Path, "map", item.To, key), strings.Replace(key, "policy", "gather", 1)
		switch {
		case s.Mode&(connector.Add|connector.Update) == 0:
			c.Add(path, "%s goes in the map of add, update or delta", what)
			continue
		case s.Connector == nil:
			continue
		case s.Expr != nil:
			c.Add(path, "%s does not go with each: put the add inside a forEach", what)
		case s.InFiber && c.line.Split.Fibers.Processes > 0:
			c.Add(path, "%s must know what the whole run has done, which separate processes cannot share: use threads", what)
		}
		if item.Fresh != nil {
			s.Supplied.Draws, s.Supplied.Lookups[i] = true, c.checkFresh(s, item, path)
		}
		if item.Ref != nil {
			s.Supplied.Refers, s.Supplied.Lookups[i] = true, c.checkRef(s, item.Ref, At(s.Path, "map", item.To))
		}
		if item.Gather != nil {
			s.Supplied.Gathers = true
			s.Supplied.GathersFromConn = s.Supplied.GathersFromConn || len(item.Usage().Names(hooks.RootConn)) > 0
			c.checkGather(s, item, path)
		}
	}
}

// lookupOf returns the step for an item's lookups on those attributes. Its link is no key, as the gate makes none of them ahead.
func lookupOf(s *Step, attributes []string) *Step {
	return &Step{Verb: Lookup, Mode: connector.Lookup, ID: s.ID, Label: s.Label, Home: s.Home, Link: &mapping.Link{Attributes: attributes}}
}

func (c *compiler) checkFresh(s *Step, item *mapping.Item, path []string) *Step {
	key := itemKey(item)
	switch {
	case !s.Connector.Modes().Has(connector.Lookup) || s.Traits.Stages:
		c.Add(path, "%s must look up which values are taken, which this connector cannot do while it is written", key)
	case strings.HasPrefix(item.To, "$"):
		c.Add(path, "%s cannot change %s: put it on the attribute that the name is made from, and read that from conn", key, item.To)
	case s.Link != nil && s.Link.IsKey && code.HasName(s.Link.Attributes, item.To):
		c.Add(path, "the link could not find an entry again whose %s has been changed by %s: link on another attribute", item.To, key)
	case c.line.State.IsZero():
		c.Add(path, "%s needs the line's state database, to remember what it has given", key)
	}
	return lookupOf(s, []string{item.To})
}

func (c *compiler) checkRef(s *Step, ref *mapping.Ref, path []string) *Step {
	lookup, at := lookupOf(s, ref.Link.Attributes), At(path, "in")
	lookup.Connector = ref.In
	if ref.InStep != "" {
		var names []string
		var named *Step
		for _, other := range c.all {
			if other.Home == s.Home && other.Connector != nil && other.Name != "" {
				names = append(names, other.Name)
				if strings.EqualFold(other.Name, ref.InStep) {
					named = other
				}
			}
		}
		switch {
		case named == nil:
			c.Add(at, "there is no connector, and no step with one, named %q: %s", ref.InStep, suggest.Hint(ref.InStep, names))
		case named == s:
		case named.Params != nil:
			c.Add(at, "the params of %s choose where it looks, so in cannot name it: name a connector", named.Label)
		default:
			lookup.Connector = named.Connector
		}
	}
	looksIn, settled := lookup.Connector, true
	if looksIn == nil {
		looksIn, settled, at = s.Connector, s.Params == nil, At(path, "ref")
	}
	if err := checkMode(looksIn, connector.Lookup, settled); err != nil {
		c.Add(at, "%v", err)
	} else if ref.In != nil {
		for _, problem := range settings.Check(ref.In, nil) {
			c.Add(At(at, problem.Path...), "%s", problem.Message)
		}
	}
	return lookup
}

func (c *compiler) checkGather(s *Step, item *mapping.Item, path []string) {
	if s.Verb != Update {
		c.Add(path, "gather goes in the map of update")
		return
	}
	if err := checkMode(s.Connector, s.Mode|connector.Iterate, s.Params == nil); err != nil {
		c.Add(path, "gather must read all the groups: %v", err)
	}
	if _, err := ParseMaxDeletes(item.Gather.MaxDeletes); err != nil {
		c.Add(At(s.Path, "map", item.To, "maxDeletes"), "%v", err)
	}
	if code.HasName(s.Link.Attributes, item.To) {
		c.Add(path, "the link must find the group by something else than the %s that it gathers", item.To)
	}
	if s.Prune != nil && s.Prune.DespiteErrors {
		c.Add(At(s.Path, "prune", "despiteErrors"), "despiteErrors does not go with gather in one step, as a failed entry would be taken out of its group")
	}
	if s.Disabled {
		return
	}
	c.checkSeesAll(s, "gather", path)
	gathersToo := func(other *mapping.Item) bool { return other.Gather != nil && strings.EqualFold(other.To, item.To) }
	for _, other := range c.line.Steps[:s.ID] {
		if other.Map.Has(gathersToo) && other.Target.Same(s.Target) && other.Params == nil && s.Params == nil {
			c.Add(path, "%s gathers %s in the same entries, and each would remove the other's values: "+
				"give each step a scope of its own, or put one step inside a forEach", other.Label, item.To)
		}
	}
}

// analyseItems notes what the line needs for its supplied items.
func (l *Line) analyseItems() {
	for _, s := range l.Steps {
		l.Supplied.Draws, l.Supplied.Refers = l.Supplied.Draws || s.Supplied.Draws, l.Supplied.Refers || s.Supplied.Refers
		l.Supplied.Gathers = l.Supplied.Gathers || s.Supplied.Gathers
		l.NeedsLock = l.NeedsLock || s.Supplied.Draws || s.Supplied.Gathers
		s.Supplied.Members = l.membersOf(s)
		l.LooksUp = l.LooksUp || s.Supplied.Any()
		for _, lookup := range slices.DeleteFunc(slices.Clone(s.Supplied.Lookups), func(lookup *Step) bool { return lookup == nil }) {
			lookup.Handled = s.Handled
			if lookup.Connector != nil {
				l.Secrets = append(l.Secrets, settings.Secrets(lookup.Connector)...)
			}
		}
	}
}

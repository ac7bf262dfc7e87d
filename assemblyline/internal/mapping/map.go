package mapping

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// All is the target of the item that copies everything.
const All = "*"

// RootItem makes [All] copy from the innermost loop's item if that is an entry, and else from work.
const RootItem hooks.Root = "item"

// Item sets one attribute, or with the target [All] copies all but some.
type Item struct {
	To       string
	From     *Source
	Except   []string
	Default  entry.Value
	Required bool
	// Optional means that the attributes which it reads need not be there.
	Optional bool
	Convert  func(entry.Value) (entry.Value, error)
	Policy   diff.Policy
	// Insists means that the item is meant for a modify too, even if its attribute cannot be read back.
	Insists bool
	// Conversion spells out the as, format and zone that Convert stands for.
	Conversion string
	// Kind is what Convert gives, or else a literal, if that is known.
	Kind entry.Kind
	// Unformatted is the kind of number that Convert reads with no format to name the decimal mark, or else null.
	Unformatted entry.Kind
	// When, if set, must hold, or the item is left out.
	When *Source
	// With any of these, a [Supplier] works out the values.
	Fresh  *Fresh
	Ref    *Ref
	Gather *Gather
}

// Map is a list of items. A nil *Map has none.
type Map struct {
	Items []*Item
	// Root is the entry that [All] copies from.
	Root  hooks.Root
	Usage code.Usage
	// Whole means that an item copies everything.
	Whole bool
	// Kinds has the items' kinds that are known, by their targets.
	Kinds map[string]entry.Kind

	layout  *entry.Layout // of what Build gives, unless Whole
	targets []*entry.Name
	plans   entry.PerLayout[plan]
	// leavesWork and leavesConn mean that the items neither read nor change that entry, nor keep it, and are all set.
	leavesWork, leavesConn bool
	// varies means that some item may be left out, so that the entries share no layout.
	varies bool
	// isSupplied means that some item needs a [Supplier].
	isSupplied bool
}

// New returns the map of those items, whose targets differ.
func New(root hooks.Root, items ...*Item) *Map {
	m := &Map{Items: items, Root: root, Kinds: map[string]entry.Kind{}}
	for _, item := range items {
		m.targets = append(m.targets, entry.NewName(item.To))
		if item.Kind != entry.KindNull {
			m.Kinds[item.To] = item.Kind
		}
		if item.To == All {
			m.Whole = true
			m.Usage.Add(code.Whole(root))
			if root == RootItem {
				m.Usage.Add(code.Whole(hooks.RootWork))
			}
			continue
		}
		m.Usage.Add(item.Usage())
		m.varies = m.varies || item.MayLeaveOut()
		m.isSupplied = m.isSupplied || item.IsSupplied()
		m.Usage.Complex = m.Usage.Complex || item.IsSupplied()
	}
	if !m.Whole {
		m.layout = entry.NewLayout(m.Targets()...)
	}
	leaves := func(root hooks.Root) bool { return m.Usage.Effects == 0 && len(m.Usage.Names(root)) == 0 }
	m.leavesWork, m.leavesConn = !m.varies && leaves(hooks.RootWork), !m.varies && leaves(hooks.RootConn)
	return m
}

// Targets returns the names that the items set.
func (m *Map) Targets() []string {
	if m == nil {
		return nil
	}
	names := make([]string, len(m.Items))
	for i, item := range m.Items {
		names[i] = item.To
	}
	return names
}

// Effects returns what the items' code may do.
func (m *Map) Effects() code.Effects {
	if m == nil {
		return 0
	}
	return m.Usage.Effects
}

// IsIdentity reports whether the map copies everything and does nothing else.
func (m *Map) IsIdentity() bool { return m.Whole && len(m.Items) == 1 && len(m.Items[0].Except) == 0 }

// Policy returns the policy for an attribute: its own item's, or else that of the item that copies everything.
func (m *Map) Policy(name string) diff.Policy {
	policy := diff.Force
	for _, item := range m.Items {
		if strings.EqualFold(item.To, name) {
			return item.policy()
		}
		if item.To == All {
			policy = item.policy()
		}
	}
	return policy
}

func (item *Item) policy() diff.Policy {
	if item.Insists && item.Policy == diff.Force {
		return diff.Insist
	}
	return item.Policy
}

// ItemError is the failure of one item.
type ItemError struct {
	Item *Item
	Err  error
}

func (e *ItemError) Error() string { return e.Item.To + ": " + e.Err.Error() }

func (e *ItemError) Unwrap() error { return e.Err }

func (m *Map) source(scope *hooks.Scope) *entry.Entry {
	switch {
	case m.Root != RootItem:
		return scope.Entry(m.Root)
	case scope.Loop.Item.Entry() != nil:
		return scope.Loop.Item.Entry()
	default:
		return scope.Work
	}
}

// Each evaluates the items in order, and hands each result to set before it goes on.
func (m *Map) Each(ctx context.Context, scope *hooks.Scope, set func(name string, value entry.Value)) error {
	return m.each(ctx, scope, false, false, set)
}

// Bring is Each for a map into work, which leaves out what a partial entry does not speak of.
func (m *Map) Bring(ctx context.Context, scope *hooks.Scope, set func(name string, value entry.Value)) error {
	partial := m != nil && m.source(scope) != nil && m.source(scope).Partial
	return m.each(ctx, scope, false, partial, set)
}

// IntoWork is Bring that sets each result in scope.Work.
func (m *Map) IntoWork(ctx context.Context, scope *hooks.Scope) error {
	if m == nil {
		return nil
	}
	if source := m.source(scope); m.Whole || m.varies || source != nil && source.Partial {
		if layout, values := scope.Work.Row(); layout != nil && len(values) == 0 && m.leavesWork && source != nil && !source.Partial {
			if done, err := m.fillWhole(ctx, scope, scope.Work); done {
				return err
			}
		}
		return m.Bring(ctx, scope, func(name string, value entry.Value) { scope.Work.Set(name, value) })
	}
	for i, item := range m.Items {
		value, err := item.Eval(ctx, scope)
		if err != nil {
			return err
		}
		m.targets[i].Set(scope.Work, value)
	}
	return nil
}

func (m *Map) each(ctx context.Context, scope *hooks.Scope, modify, partial bool, set func(string, entry.Value)) error {
	if m == nil {
		return nil
	}
	for i, item := range m.Items {
		if modify && item.Policy == diff.Create {
			continue
		}
		if err := m.one(ctx, scope, i, partial, set); err != nil {
			return err
		}
	}
	return nil
}

// one carries out item i.
func (m *Map) one(ctx context.Context, scope *hooks.Scope, i int, partial bool, set func(string, entry.Value)) error {
	item := m.Items[i]
	switch applies, err := item.Applies(ctx, scope); {
	case !applies:
		return err
	case item.To == All:
		return m.copyAll(i, m.source(scope), set)
	case partial:
		return item.evalPartial(ctx, scope, m.Root, set)
	}
	value, err := item.Eval(ctx, scope)
	if err == nil {
		set(item.To, value)
	}
	return err
}

// copyAll carries out item i, whose target is [All].
func (m *Map) copyAll(i int, source *entry.Entry, set func(string, entry.Value)) error {
	if source.CheckNames() != nil {
		rest := entry.New()
		for name, value := range source.All() {
			if !code.HasName(m.Items[i].Except, name) {
				rest.SetExact(name, value)
			}
		}
		if err := rest.CheckNames(); err != nil {
			return err
		}
	}
	for name, value := range source.All() {
		// An item that is left out keeps its attribute from being copied too.
		hasItem := slices.ContainsFunc(m.Items[:i], func(it *Item) bool { return strings.EqualFold(it.To, name) }) ||
			m.varies && slices.ContainsFunc(m.Items, func(it *Item) bool { return it.MayLeaveOut() && strings.EqualFold(it.To, name) })
		if !hasItem && !code.HasName(m.Items[i].Except, name) {
			set(name, value.Clone())
		}
	}
	return nil
}

// Build evaluates an output map into a new entry, which it makes scope.Conn. For a modify it leaves out the items
// whose policy is create.
func (m *Map) Build(ctx context.Context, scope *hooks.Scope, modify bool) error {
	if m.IsIdentity() && m.Items[0].Policy != diff.Create {
		scope.Conn = m.source(scope).Clone()
		return nil
	}
	var err error
	if partial := modify && scope.Work.Partial; m.Whole || m.varies || partial {
		err = m.grow(ctx, scope, entry.New(), modify, partial)
	} else {
		conn, values := m.layout.Blank()
		err = m.fill(ctx, scope, conn, values, modify)
	}
	for _, item := range m.Items {
		if modify && item.Policy == diff.Create {
			scope.Conn.Remove(item.To)
		}
	}
	return err
}

// MayBuildIn reports whether the map needs no [Supplier], and its code cannot keep the entry that it builds.
func (m *Map) MayBuildIn() bool { return m.leavesConn && !m.isSupplied && !m.IsIdentity() }

// BuildIn is Build for an add, into an entry that nobody has kept since its last use.
func (m *Map) BuildIn(ctx context.Context, scope *hooks.Scope, conn *entry.Entry) error {
	if m.Whole {
		return m.grow(ctx, scope, conn, false, false)
	}
	return m.fill(ctx, scope, conn, conn.Reset(m.layout), false)
}

// grow is Build for a map whose targets depend on the source.
func (m *Map) grow(ctx context.Context, scope *hooks.Scope, conn *entry.Entry, modify, partial bool) error {
	scope.Conn, conn.Operation = conn, scope.Work.Operation
	leavesOut := partial || modify && slices.ContainsFunc(m.Items, func(item *Item) bool { return item.Policy == diff.Create })
	if m.leavesConn && !leavesOut {
		if done, err := m.fillWhole(ctx, scope, conn); done {
			return err
		}
	}
	*conn = entry.Entry{Operation: conn.Operation}
	return m.each(ctx, scope, modify, partial, func(name string, value entry.Value) { conn.Set(name, value) })
}

// fill is Build for a map with fixed targets, whose entries share one layout. The values are conn's.
func (m *Map) fill(ctx context.Context, scope *hooks.Scope, conn *entry.Entry, values []entry.Value, modify bool) error {
	scope.Conn, conn.Operation = conn, scope.Work.Operation
	for i, item := range m.Items {
		if modify && item.Policy == diff.Create {
			continue
		}
		value, err := item.Eval(ctx, scope)
		if err != nil {
			return err
		}
		if value.Kind() == entry.KindList || m.Usage.Effects != 0 {
			conn.Set(item.To, value)
		} else {
			values[i] = value
		}
	}
	return nil
}

// Eval returns the item's values.
func (item *Item) Eval(ctx context.Context, scope *hooks.Scope) (entry.Value, error) {
	value, err := item.From.Eval(ctx, scope)
	if err != nil {
		return value, fmt.Errorf("%s: %w", item.To, err)
	}
	return item.Finish(scope, value)
}

// Finish converts the values that the item's source gave, and applies its default.
func (item *Item) Finish(scope *hooks.Scope, value entry.Value) (_ entry.Value, err error) {
	if item.Unformatted != entry.KindNull && scope.Engine.Settle != nil {
		value, err = scope.Engine.Settle(item.To, value, item.Unformatted)
	}
	if err == nil && item.Convert != nil {
		value, err = item.Convert(value)
	}
	if err == nil && (item.Required || item.Default.Kind() != entry.KindNull) && value.IsEmpty() {
		value = item.Default.Clone()
		if item.Required && value.IsEmpty() {
			err = errors.New("it is required, and has no value")
		}
	}
	if err != nil {
		return value, &ItemError{item, err}
	}
	return value, nil
}

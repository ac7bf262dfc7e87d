package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/suggest"
)

// columnCheck fails the run when a source turns out to lack a name that the line reads. Each fiber has one.
type columnCheck struct {
	fiber *fiber
	// feed is the reading whose entries the fiber has in hand, or nil.
	feed *source.Reading
	// sources goes by the steps' IDs, and version counts the changes to their columns.
	sources []sourceColumns
	version int
	// deferred has the steps that read, under a branch, a name which only another feed has.
	deferred map[*program.Step]bool
}

type sourceColumns struct {
	// names is nil if the source has no fixed ones, or has not been read.
	names []string
	// checked is the version at which its needs were last met.
	checked int
}

// follow notes which feed the cycle in hand comes from.
func (c *columnCheck) follow(ctx context.Context, it *source.Item) error {
	if it.From == c.feed && c.sources[0].checked == c.version {
		return nil
	}
	f := c.fiber
	if it.From != c.feed {
		c.feed, c.deferred, f.scope.Engine.Absent = it.From, nil, nil
		c.version++
	}
	switch {
	case it.From == nil && f.Input == nil && !f.line.Requests:
		return c.note(ctx, f.line.Root, []string{})
	case it.From == nil:
		return c.note(ctx, f.line.Root, nil)
	case it.Entry == nil && (it.Lane == nil || it.Lane.Work == nil):
		return nil
	}
	if err := c.note(ctx, c.feed.Step, c.feed.Columns); err != nil {
		return err
	}
	return c.note(ctx, f.line.Root, nil)
}

// inherit readies a helper of a parallel loop for a visit.
func (c *columnCheck) inherit(parent *columnCheck) {
	c.feed, c.deferred, c.fiber.scope.Engine.Absent = parent.feed, maps.Clone(parent.deferred), nil
	c.version++
}

// note takes a source's columns as it starts to give entries, and checks what depends on them.
func (c *columnCheck) note(ctx context.Context, s *program.Step, columns []string) error {
	known := &c.sources[s.ID]
	if !slices.Equal(known.names, columns) || (known.names == nil) != (columns == nil) {
		known.names = columns
		c.version++
	}
	if known.checked == c.version {
		return nil
	}
	for _, need := range s.Supplies {
		err := c.unmet(need, s)
		if err != nil && (!need.Conditional || !c.anotherFeedHas(ctx, need)) {
			return c.fiber.blame(need.Step, errs.Unfit(s, err))
		}
		if err != nil {
			if c.deferred == nil {
				c.deferred = map[*program.Step]bool{}
			}
			c.deferred[need.Step] = true
		}
	}
	known.checked = c.version
	c.watch()
	return nil
}

func (c *columnCheck) feedStep() *program.Step {
	if c.feed == nil {
		return nil
	}
	return c.feed.Step
}

// unmet returns an error if the entries in hand cannot have what a step needs, as far as is known at another step.
func (c *columnCheck) unmet(need *program.Need, at *program.Step) error {
	if need.Feed != nil && need.Feed != c.feedStep() {
		return nil
	}
	var found []string
	for _, s := range need.Sources {
		columns := c.of(s)
		// A later source may have other columns next time.
		varies := s.ID > at.ID && (s.IsLoop() || s.Params != nil)
		if columns == nil || varies || code.HasName(columns, need.Name) {
			return nil
		}
		found = code.AppendName(found, columns...)
	}
	return missingName(need.Attribute, code.AppendName(found, need.Set...))
}

func missingName(missing scripting.Attribute, found []string) error {
	return errs.Fatal(fmt.Errorf("%s.%s cannot be there: the source has no such column, and no earlier step sets it. %s"+
		"If it is optional, give the map item a default, or read it as %[1]s.getString(%[2]q)",
		missing.Root, missing.Name, listNames(missing.Name, found)))
}

// listNames returns sentences that list the names found in place of a missing one.
func listNames(missing string, found []string) (list string) {
	if nearest := suggest.Nearest(missing, found); nearest != "" {
		list = fmt.Sprintf("Did you mean %q? ", nearest)
	}
	if len(found) > 0 {
		list += "Found: " + strings.Join(found, ", ") + ". "
	}
	return list
}

// of returns a source's columns, or nil if they are not known.
func (c *columnCheck) of(s *program.Step) []string {
	f := c.fiber
	if it := f.cycle.item; it != nil && it.Lane != nil && it.Lane.Copied[s.ID] != nil {
		return it.Lane.Copied[s.ID]
	}
	switch names, conn := c.sources[s.ID].names, f.gate.Conns.Of(s); {
	case names != nil:
		return names
	case f.parent != nil:
		return f.parent.columns.of(s)
	case conn != nil && s.Verb == program.Lookup:
		return conn.Columns() // it has not looked anything up yet
	default:
		return nil
	}
}

// anotherFeedHas reports whether the step may be meant for another feed's entries.
func (c *columnCheck) anotherFeedHas(ctx context.Context, need *program.Need) bool {
	return need.Feed != nil && !need.Step.Within(need.Feed) && slices.ContainsFunc(c.fiber.line.Feed, func(feed *program.Step) bool {
		at := slices.IndexFunc(need.Step.Needs, func(other *program.Need) bool { return other.Feed == feed && other.Attribute == need.Attribute })
		if feed == need.Feed || at < 0 || !slices.Contains(need.Step.Needs[at].Sources, feed) {
			return at < 0
		}
		columns := c.sources[feed.ID].names
		if columns == nil && feed.ID > need.Feed.ID {
			columns = c.peek(ctx, feed)
		}
		return columns == nil || code.HasName(columns, need.Name)
	})
}

// peek returns the columns of a feed whose turn has not come, or nil. A fault is left for that turn.
func (c *columnCheck) peek(ctx context.Context, feed *program.Step) []string {
	conn := c.fiber.gate.Conns.Of(feed)
	if feed.Group != nil {
		return append(slices.Clip(feed.Group.By), feed.Group.Into)
	}
	if conn == nil {
		return nil
	}
	if !conn.Repeatable() || feed.Resume != nil {
		return conn.Columns()
	}
	iterator, err := c.fiber.gate.Iterate(ctx, conn, connector.Position{})
	if err != nil {
		return nil
	}
	r := &source.Reading{Step: feed, Iterator: iterator}
	defer r.Close()
	r.Read(ctx)
	return r.Columns
}

// watch has the code of the step in hand tell of absent attributes, if one of its needs was deferred.
func (c *columnCheck) watch() {
	if c.deferred == nil {
		return
	}
	c.fiber.scope.Engine.Absent = nil
	if c.deferred[c.fiber.at] {
		c.fiber.scope.Engine.Absent = c.absent
	}
}

func (c *columnCheck) absent(read scripting.Attribute) error {
	s := c.fiber.at
	for _, need := range s.Needs {
		if need.Root == read.Root && strings.EqualFold(need.Name, read.Name) && need.Feed == c.feedStep() {
			return c.unmet(need, s)
		}
	}
	return nil
}

// copied returns, by their steps' IDs, the columns of the sources beside the feed that may have been copied into work.
func (c *columnCheck) copied() (copied map[int][]string) {
	for _, s := range c.fiber.line.Steps[1:] {
		if columns := c.sources[s.ID].names; columns != nil && s.Verb != program.Iterate && len(s.Supplies) > 0 {
			if copied == nil {
				copied = map[int][]string{}
			}
			copied[s.ID] = columns
		}
	}
	return copied
}

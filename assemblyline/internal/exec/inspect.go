package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/suggest"
)

// inspector tells a misspelt name from a missing value, by the columns of a fiber's sources.
type inspector struct{ *fiber }

var _ mapping.Inspector = inspector{}

// Absent fails the run if a reference names an attribute that cannot be there, so that a misspelt name clears nothing.
func (f inspector) Absent(reference *hooks.Reference) error {
	if err := f.checkName(reference.Root, reference.Path[0]); err != nil {
		return errs.Fatal(err)
	}
	return nil
}

// Lacking only warns of such a name, since a larger expression may well allow for the null.
func (f inspector) Lacking(item *mapping.Item, read hooks.Read) {
	key := f.at.Label + "\x00" + item.To + "\x00" + read.Name
	if _, warned := f.warned.Load(key); warned {
		return
	}
	if err := f.checkName(read.Root, read.Name); err != nil {
		f.warnOnce(key, func() string { return fmt.Sprintf("%s: the map item %s reads a null: %v", f.at.Label, item.To, err) })
	}
}

// checkName says why an attribute cannot be there, if that is so.
func (f inspector) checkName(root hooks.Root, name string) error {
	var found []string
	if root == hooks.RootConn {
		if found = f.columnsOf(f.at); found == nil || code.HasName(found, name) {
			return nil
		}
	} else {
		if it := f.cycle.item; f.Input != nil || it != nil && it.From != nil && it.From.Outer != nil {
			return nil
		}
		for _, copier := range f.line.Copiers {
			if !f.mayHaveCopied(copier) {
				continue
			}
			columns := f.columnsOf(copier)
			if columns == nil || code.HasName(columns, name) {
				return nil
			}
			found = append(found, columns...)
		}
		found = code.AppendName(nil, append(found, f.scope.Work.Names()...)...)
	}
	message := fmt.Sprintf("%s.%s cannot be there: no source has it, and no map or script sets it", root, name)
	if nearest := suggest.Nearest(name, found); nearest != "" {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	} else {
		message += "."
	}
	return fmt.Errorf("%s Found: %s. If it is optional, give the map item a default", message, strings.Join(found, ", "))
}

// mayHaveCopied reports whether what a step copies whole can be in work at the step in hand.
func (f inspector) mayHaveCopied(copier *program.Step) bool {
	switch copier.Verb {
	case program.Iterate:
		it := f.cycle.item
		return it != nil && it.From != nil && it.From.Step == copier
	case program.Loop:
		return copier.Loop.Keep || f.at != copier && f.at.Within(copier)
	case program.Subline:
		return slices.Contains(copier.Reply.Targets(), mapping.All) && copier.ID < f.at.ID
	default:
		return copier.ID < f.at.ID || copier.Point != "" || f.at.Point != "" || f.scope.Loop != nil
	}
}

func (f inspector) columnsOf(s *program.Step) []string {
	if it := f.cycle.item; it != nil && it.From != nil && it.From.Step == s {
		return it.From.Columns
	} else if it != nil && it.Lane != nil && it.Lane.Copied[s.ID] != nil {
		return it.Lane.Copied[s.ID]
	}
	if c := f.gate.Conn(s); c != nil && s.Verb == program.Lookup && f.steps[s.ID].columns == nil && f.parent == nil {
		f.noteColumns(c) // it has not looked anything up yet
	}
	if columns := f.steps[s.ID].columns; columns != nil || f.parent == nil {
		return columns
	}
	return inspector{f.parent}.columnsOf(s)
}

func (f inspector) noteColumns(c *gate.Conn) {
	if state := &f.steps[c.Step.ID]; state.columns == nil || c.Step.Params != nil {
		state.columns = c.Columns()
	}
}

// copiedColumns returns, by their steps' IDs, the columns of the sources beside the feed that may have been copied into work.
func (f inspector) copiedColumns() (copied map[int][]string) {
	for _, copier := range f.line.Copiers {
		if columns := f.columnsOf(copier); columns != nil && copier.Verb != program.Iterate {
			if copied == nil {
				copied = map[int][]string{}
			}
			copied[copier.ID] = columns
		}
	}
	return copied
}

// Several warns that a map item uses only the first of several values.
func (f inspector) Several(item *mapping.Item, read hooks.Read) {
	label := f.at.Label
	f.warnOnce(label+"\x00"+item.To, func() string {
		return fmt.Sprintf("%s: the map item %s reads only the first of several values of %s.%s; use %[3]s.getValues(%[4]q) for all of them, "+
			"or %[3]s.getString(%[4]q) to say that the first is meant", label, item.To, read.Root, read.Name)
	})
}

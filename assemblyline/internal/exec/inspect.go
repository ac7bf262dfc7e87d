package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/suggest"
)

// Absent fails the run if a reference names an attribute that cannot be there, so that a misspelt name clears nothing.
func (f *fiber) Absent(reference *hooks.Reference) error {
	if err := f.checkName(reference.Root, reference.Path[0]); err != nil {
		return fatal{err}
	}
	return nil
}

// Lacking only warns of such a name, since a larger expression may well allow for the null.
func (f *fiber) Lacking(item *mapping.Item, read hooks.Read) {
	key := f.at.Label + "\x00" + item.To + "\x00" + read.Name
	if _, warned := f.warned.Load(key); warned {
		return
	}
	if err := f.checkName(read.Root, read.Name); err != nil {
		f.warnOnce(key, func() string { return fmt.Sprintf("%s: the map item %s reads a null: %v", f.at.Label, item.To, err) })
	}
}

// checkName says why an attribute cannot be there, if that is so.
func (f *fiber) checkName(root hooks.Root, name string) error {
	var found []string
	if root == hooks.RootConn {
		if found = f.columnsOf(f.at); found == nil || code.HasName(found, name) {
			return nil
		}
	} else {
		if f.Input != nil {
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
func (f *fiber) mayHaveCopied(copier *program.Step) bool {
	switch copier.Verb {
	case program.Iterate:
		it := f.this.item
		return it != nil && it.from != nil && it.from.step == copier
	case program.Loop:
		return copier.Loop.Keep || f.at != copier && f.at.Within(copier)
	case program.Subline:
		return slices.Contains(copier.Reply.Targets(), mapping.All) && copier.ID < f.at.ID
	default:
		return copier.ID < f.at.ID || copier.InHook || f.at.InHook || f.scope.Loop != nil
	}
}

func (f *fiber) columnsOf(s *program.Step) []string {
	if it := f.this.item; it != nil && it.from != nil && it.from.step == s {
		return it.from.columns
	} else if it != nil && it.copied[s.ID] != nil {
		return it.copied[s.ID]
	}
	if c := f.steps[s.ID].connection; c != nil && s.Verb == program.Lookup && f.steps[s.ID].columns == nil && f.turn == nil {
		f.noteColumns(c) // it has not looked anything up yet
	}
	if columns := f.steps[s.ID].columns; columns != nil || f.turn == nil {
		return columns
	}
	return f.turn.parent.columnsOf(s)
}

// Several warns that a map item uses only the first of several values.
func (f *fiber) Several(item *mapping.Item, read hooks.Read) {
	label := f.at.Label
	f.warnOnce(label+"\x00"+item.To, func() string {
		return fmt.Sprintf("%s: the map item %s reads only the first of several values of %s.%s; use %[3]s.getValues(%[4]q) for all of them, "+
			"or %[3]s.getString(%[4]q) to say that the first is meant", label, item.To, read.Root, read.Name)
	})
}

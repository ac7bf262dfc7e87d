package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// mayHide reports whether a step's filter may hide the entry that a change adds. Each run would then add it anew, so such an add
// must fail. Only the system can evaluate its filters, so the entry is looked up after the add.
func (c *Conn) mayHide(change *connector.Change) bool {
	return c.Traits.Filter != "" && change.Operation == entry.Add && len(change.Link) > 0
}

// findAllAgain fails the adds that were made and are hidden, and returns the error of the first.
func (c *Conn) findAllAgain(ctx context.Context, changes []connector.Change, outcomes []outcome) (first error) {
	var adds []connector.Change
	var at []int
	for i, change := range changes {
		if outcomes[i].made && c.mayHide(&change) {
			adds, at = append(adds, change), append(at, i)
		}
	}
	for i, err := range c.findAgain(ctx, adds) {
		if err != nil {
			outcomes[at[i]].err, outcomes[at[i]].made = err, !c.Undoable()
			first = errs.First(first, &connector.BatchError{Index: at[i], Err: err})
		}
	}
	return first
}

// findAgain returns an error for each add whose entry is not found.
func (c *Conn) findAgain(ctx context.Context, adds []connector.Change) []error {
	links := make([]connector.Link, len(adds))
	for i, add := range adds {
		links[i] = linkTo(add)
	}
	var found [][]connector.Record
	if finder, ok := c.conn.(connector.BatchFinder); ok && len(links) > 1 && c.Step.Link.IsKey {
		found, _ = finder.FindAll(ctx, links) // after an error they are asked for one at a time
	}
	failures := make([]error, len(adds))
	for i, link := range links {
		if len(found) == len(links) && len(found[i]) > 0 {
			continue
		}
		records, err := c.conn.(connector.Finder).Find(ctx, link)
		failures[i] = err
		if err == nil && len(records) == 0 {
			failures[i] = c.hidden(adds[i])
		}
	}
	return failures
}

// linkTo returns the add's link with the entry's own values, where the map has given it others.
func linkTo(add connector.Change) connector.Link {
	link := make(connector.Link, len(add.Link))
	for i, group := range add.Link {
		link[i] = slices.Clone(group)
		for j, criterion := range group {
			if own := add.Entry.Get(criterion.Attribute); criterion.Operator == connector.Equals && !own.IsEmpty() {
				link[i][j].Values = own.At(0)
			}
		}
	}
	return link
}

func (c *Conn) hidden(add connector.Change) error {
	fate := "The entry stays in the target"
	if c.Undoable() {
		fate = "The add was undone"
	}
	return fmt.Errorf("the step's own %s does not find the new entry %s, so each run would add it anew. %s: make the map set what %[1]s asks for",
		c.Traits.Filter, add.Link, fate)
}

// LinkAfter returns the link that finds a change's entry once the change is made.
func LinkAfter(change connector.Change) connector.Link {
	if change.Operation == entry.Modify {
		change.Entry = nil
		for _, edit := range change.Edits {
			if change.Entry == nil {
				change.Entry = entry.New()
			}
			change.Entry.Set(edit.Name, edit.New)
		}
	}
	if change.Entry == nil {
		return change.Link
	}
	return linkTo(change)
}

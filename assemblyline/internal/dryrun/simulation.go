// Package dryrun remembers the writes that a dry run did not make, so that its lookups see them.
package dryrun

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// simulatedID starts the ID of each entry that a dry run has added.
const simulatedID = "\x00"

// Simulation has the simulated writes to all systems. The zero Simulation has none, and is safe for concurrent use.
type Simulation struct {
	mu      sync.Mutex
	systems map[string]*simulatedSystem
}

// View is how one connection sees its system.
type View struct {
	System string
	Rules  diff.Rules
	// Step and Scope tell apart the parts of one system that a step's params select: what it adds to one is not in another.
	Step  int
	Scope string
}

type simulatedSystem struct {
	rows versions
	// outdated says of each row whether it was undone, or a later one has replaced it.
	outdated []bool
	// byID lacks the rows of adds, whose IDs are their numbers after simulatedID.
	byID  rowIndex
	index map[string]*attributeIndex
}

// version is one state of an entry. Versions are only added, so that an index never has to forget one.
type version struct {
	id string
	// entry is nil after a delete. Edited names what differs from the real entry, which an added one does not have.
	entry  *entry.Entry
	edited []string
	added  bool
	step   int
	scope  string
}

type attributeIndex struct {
	rowIndex
	covered int
}

// Apply simulates a change, and returns its result and the function that takes it back.
func (w *Simulation) Apply(v View, change connector.Change) (result connector.Record, undo func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.systems[v.System]
	if s == nil {
		if w.systems == nil {
			w.systems = map[string]*simulatedSystem{}
		}
		s = &simulatedSystem{index: map[string]*attributeIndex{}}
		w.systems[v.System] = s
	}
	next := &version{id: change.Target.ID, step: v.Step, scope: v.Scope}
	previous, replaced := s.current(next.id)
	row := s.rows.len()
	switch change.Operation {
	case entry.Add:
		next.id, next.entry, next.added = simulatedID+strconv.Itoa(row), change.Entry.Clone(), true
		previous = nil
	case entry.Modify:
		next.entry = change.Target.Entry.Clone()
		if previous != nil {
			next.added, next.edited = previous.added, slices.Clone(previous.edited)
			previous.writeOver(next.entry)
		}
		for _, edit := range change.Edits {
			next.entry.Set(edit.Name, edit.New)
			next.edited = append(next.edited, edit.Name)
		}
	}
	s.rows.add(next)
	s.outdated = append(s.outdated, false)
	if change.Operation != entry.Add {
		s.byID.add(next.id, row)
	}
	replaces := previous != nil
	if replaces {
		s.outdated[replaced] = true
	}
	return connector.Record{ID: next.id, Entry: next.entry.Clone()}, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		s.outdated[row] = true
		if replaces {
			s.outdated[replaced] = false
		}
	}
}

func (r *version) writeOver(e *entry.Entry) {
	for _, name := range r.edited {
		e.Set(name, r.entry.Get(name).Clone())
	}
}

// changesMatch reports whether the real system may answer the link differently from this version.
func (r *version) changesMatch(link connector.Link) bool {
	return r.added || slices.ContainsFunc(slices.Concat(link...), func(c connector.Criterion) bool {
		return slices.ContainsFunc(r.edited, func(name string) bool { return strings.EqualFold(name, c.Attribute) })
	})
}

// Revise brings a real record up to date, and reports false if it has been deleted.
func (w *Simulation) Revise(v View, record connector.Record) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.systems[v.System]
	if s == nil {
		return true
	}
	r, _ := s.current(record.ID)
	if r == nil {
		return true
	}
	r.writeOver(record.Entry)
	return r.entry != nil
}

// Find corrects what the real system found for a link.
func (w *Simulation) Find(ctx context.Context, v View, link connector.Link, actual []connector.Record) []connector.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.systems[v.System]
	if s == nil {
		return actual
	}
	var found []connector.Record
	decided := map[int]bool{}
	for _, record := range actual {
		if r, row := s.current(record.ID); r != nil {
			decided[row] = true
			r.writeOver(record.Entry)
			if r.entry == nil || r.changesMatch(link) && !v.Rules.Matches(ctx, link, record.Entry) {
				continue
			}
		}
		found = append(found, record)
	}
	for _, group := range link {
		for _, row := range s.candidates(ctx, v, group) {
			r := s.rows.at(row)
			visible := r.entry != nil && (r.step != v.Step || r.scope == v.Scope)
			if visible && !decided[row] && r.changesMatch(link) && v.Rules.Matches(ctx, link, r.entry) {
				decided[row] = true
				found = append(found, connector.Record{ID: r.id, Entry: r.entry.Clone()})
			}
		}
	}
	return found
}

// candidates returns the rows that may meet a group of criteria, oldest first: those that meet its most selective equality.
func (s *simulatedSystem) candidates(ctx context.Context, v View, group []connector.Criterion) (rows []int) {
	// All entries may meet one criterion, so none is followed much further than the best.
	for most := 16; most < s.rows.len()*16; most *= 16 {
		for _, criterion := range group {
			if criterion.Operator != connector.Equals {
				continue
			}
			if rows, ok := s.meeting(ctx, v, criterion, most); ok {
				slices.Sort(rows)
				return rows
			}
		}
	}
	for row, outdated := range s.outdated {
		if !outdated {
			rows = append(rows, row)
		}
	}
	return rows
}

// meeting returns the current rows that may meet an equality, and false if it would have to look at more than so many.
func (s *simulatedSystem) meeting(ctx context.Context, v View, criterion connector.Criterion, most int) (rows []int, ok bool) {
	index := s.indexOf(ctx, v, criterion.Attribute)
	for _, key := range v.Rules.Keys(ctx, criterion.Attribute, criterion.Values) {
		for row := range index.rows(key) {
			most--
			if most < 0 {
				return nil, false
			}
			if !s.outdated[row] {
				rows = append(rows, row)
			}
		}
	}
	return rows, true
}

func (s *simulatedSystem) indexOf(ctx context.Context, v View, attribute string) *attributeIndex {
	index := s.index[strings.ToLower(attribute)]
	if index == nil {
		index = &attributeIndex{}
		s.index[strings.ToLower(attribute)] = index
	}
	for ; index.covered < s.rows.len(); index.covered++ {
		for _, key := range v.Rules.Keys(ctx, attribute, s.rows.at(index.covered).entry.Get(attribute)) {
			index.add(key, index.covered)
		}
	}
	return index
}

// current returns the latest version of an entry and its row, or nil.
func (s *simulatedSystem) current(id string) (*version, int) {
	for row := range s.byID.rows(id) {
		if s.outdated[row] {
			continue
		}
		if r := s.rows.at(row); r.id == id {
			return r, row
		}
	}
	if number, added := strings.CutPrefix(id, simulatedID); added {
		if row, err := strconv.Atoi(number); err == nil && row < len(s.outdated) && !s.outdated[row] {
			return s.rows.at(row), row
		}
	}
	return nil, 0
}

// Failure returns the error that has cost the simulation some of its changes, if any.
func (w *Simulation) Failure() (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.systems {
		err = errs.First(err, s.rows.err)
	}
	return errs.Fatal(err)
}

// Close deletes the temporary files.
func (w *Simulation) Close() {
	for _, s := range w.systems {
		_ = s.rows.spool.Close() // only a temporary file is at stake
	}
}

// IsSimulated reports whether an ID is that of an entry which a dry run has added.
func IsSimulated(id string) bool { return strings.HasPrefix(id, simulatedID) }

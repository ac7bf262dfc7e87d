// Package tally counts what a run does, and tells the caller: as it goes, and in the result.
package tally

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const rememberedIterations = 5

// Tally is all that one fiber has counted.
type Tally struct {
	Totals
	// Steps is indexed by the steps' IDs.
	Steps []Step
}

// Totals are the counts that belong to no step.
type Totals struct {
	Cycles, Skipped, Failed, Iterations, FailedIterations int
}

// Step is one step's part of a Tally.
type Step struct {
	report.Counts
	// Unpublished counts the changes that come to nothing if the run fails, as they wait for a file that is being replaced.
	Unpublished report.Counts
	// last is a ring of the latest of that many iterations.
	last       [rememberedIterations]Iteration
	remembered int
}

// Iteration is one pass through a loop.
type Iteration struct {
	Index   int
	Place   connector.Place
	Failure error
}

// New returns an empty tally for a line.
func New(line *program.Line) *Tally { return &Tally{Steps: make([]Step, len(line.Steps))} }

// Clone returns a copy to go back to.
func (t *Tally) Clone() Tally { return Tally{t.Totals, slices.Clone(t.Steps)} }

// Reset empties the tally.
func (t *Tally) Reset() {
	t.Totals = Totals{}
	clear(t.Steps)
}

// Add adds another tally's counts.
func (t *Tally) Add(other *Tally) {
	t.add(other.Totals, 1)
	for i := range t.Steps {
		own, more := &t.Steps[i], &other.Steps[i]
		addCounts(&own.Counts, more.Counts, 1)
		addCounts(&own.Unpublished, more.Unpublished, 1)
		for _, iteration := range more.Latest() {
			own.Remember(iteration)
		}
	}
}

// Publish notes that the replaced files have appeared or, with ok unset, that they were dropped.
func (t *Tally) Publish(ok bool) {
	for i := range t.Steps {
		step := &t.Steps[i]
		if !ok {
			addCounts(&step.Counts, step.Unpublished, -1)
		}
		step.Unpublished = report.Counts{}
	}
}

func (t *Totals) add(other Totals, sign int) {
	t.Cycles += sign * other.Cycles
	t.Skipped += sign * other.Skipped
	t.Failed += sign * other.Failed
	t.Iterations += sign * other.Iterations
	t.FailedIterations += sign * other.FailedIterations
}

func addCounts(to *report.Counts, more report.Counts, sign int) {
	to.Read += sign * more.Read
	to.Found += sign * more.Found
	to.Added += sign * more.Added
	to.Modified += sign * more.Modified
	to.Unchanged += sign * more.Unchanged
	to.Deleted += sign * more.Deleted
	to.Called += sign * more.Called
	to.Moved += sign * more.Moved
	to.Iterations += sign * more.Iterations
	to.Errors += sign * more.Errors
}

// Count adds n changes of one kind, or takes them back if n is negative.
func (s *Step) Count(operation entry.Operation, n int) {
	switch operation {
	case entry.Add:
		s.Added += n
	case entry.Modify:
		s.Modified += n
	case entry.Delete:
		s.Deleted += n
	case report.Call:
		s.Called += n
	case report.Move:
		s.Moved += n
	}
}

// Remember notes a loop's latest iteration.
func (s *Step) Remember(iteration Iteration) {
	s.last[s.remembered%rememberedIterations] = iteration
	s.remembered++
}

// Latest returns the last few iterations, oldest first.
func (s *Step) Latest() []Iteration { return s.since(0) }

func (s *Step) since(seen int) []Iteration {
	var latest []Iteration
	for i := max(seen, s.remembered-rememberedIterations); i < s.remembered; i++ {
		latest = append(latest, s.last[i%rememberedIterations])
	}
	return latest
}

package exec

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/chunks"
	"github.com/loopline/loopline/assemblyline/internal/source"
)

// fewestChunked is the fewest entries that are worth cutting into chunks.
const fewestChunked = 32

// chunked takes the entries of a reading that [chunks.Runner] has done, in place of their cycles.
type chunked struct {
	*feeder
	reading *source.Reading
	runner  *chunks.Runner
	// waiting are yet to be taken, and covered is the number of arrivals up to the end of the last.
	waiting []*chunks.Chunk
	covered int
}

// newChunked returns nil if each entry needs a cycle.
func newChunked(d *feeder, r *source.Reading) *chunked {
	watched := d.DryRun || d.Review != nil || d.watcher.WantsTraces() || d.watcher.WantsChanges()
	if watched || d.isLimited() || d.line.CommitEvery < fewestChunked || r.Retry != nil || !chunks.Fits(d.line, r.Step) {
		return nil
	}
	return &chunked{feeder: d, reading: r, runner: chunks.NewRunner(d.line, r, d.scope.Vars)}
}

// take concludes the chunk that the queue starts with, and reports whether there was one.
func (c *chunked) take(ctx context.Context) (bool, error) {
	if c == nil {
		return false, nil
	}
	r, group := c.reading, &c.gate.Unit.Group
	if r.Taken() >= c.covered && len(r.Queue) >= fewestChunked && c.columns.areMet(r) {
		c.waiting, c.covered = c.runner.Run(ctx, group.Room(), c.gate.Output.Document), r.Taken()+len(r.Queue)
	}
	if len(c.waiting) == 0 || c.waiting[0].Start != r.Taken() {
		return false, nil
	}
	chunk := c.waiting[0]
	c.waiting = c.waiting[1:]
	if chunk.Cycles == 0 || chunk.Cycles > group.Room() {
		return false, nil
	}
	if err := c.conclude(chunk); err != nil {
		return false, err
	}
	return true, c.commitIfDue(ctx)
}

func (c *chunked) conclude(chunk *chunks.Chunk) error {
	for _, part := range chunk.Parts {
		if part.Count == 0 {
			continue
		}
		if err := c.gate.Output.Splice(part.Document, part.Records, part.Count); err != nil {
			c.trail = c.trail[:0] // it is no one entry's fault
			return c.blame(part.Step, err)
		}
	}
	for id, rows := range chunk.Added {
		if rows > 0 {
			c.gate.Output.CountSpliced(c.line.Steps[id], rows)
		}
	}
	for range chunk.Cycles {
		c.reading.Drop()
		c.gate.Unit.Group.Add()
	}
	c.taken += chunk.Cycles
	c.counts(c.reading.Step).Read += chunk.Cycles
	c.tally.Cycles += chunk.Cycles
	c.tally.Skipped += chunk.Skipped
	c.tally.Show()
	return nil
}

// areMet reports whether the reading's columns are known to have all that the line needs.
func (c *columnCheck) areMet(r *source.Reading) bool {
	return c.feed == r && c.sources[0].checked == c.version && c.deferred == nil
}

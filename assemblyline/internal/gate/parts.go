package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/entry"
)

// Parts has the parts of a fiber's work that are open. It keeps or undoes each with its counts, buffered writes and staged rows.
type Parts struct {
	*common
	cycle   *Cycle
	window  *Window
	lookups *Lookups
	output  *Output

	// open has the outermost part first, which is all that finished cycles have done since the last commit.
	open []part
}

// part is what the gate holds for one part of the unit.
type part struct {
	// buffered and staged are the lengths of those lists when the part began.
	buffered, staged int
	counts           []count
}

func (p *part) count(more ...count) {
	for _, changes := range more {
		at := slices.IndexFunc(p.counts, func(c count) bool {
			return c.step == changes.step && c.operation == changes.operation && c.tx == changes.tx
		})
		if at < 0 {
			p.counts = append(p.counts, changes)
		} else {
			p.counts[at].n += changes.n
		}
	}
}

// top returns the innermost open part.
func (ps *Parts) top() *part { return &ps.open[len(ps.open)-1] }

// Begin opens a part of the work that may be undone alone.
func (ps *Parts) Begin() unit.Part {
	index := len(ps.open)
	ps.open = slices.Grow(ps.open, 1)[:index+1]
	p := &ps.open[index]
	p.buffered, p.staged, p.counts = len(ps.window.buffer), ps.output.rows.Mark(), p.counts[:0]
	return ps.Unit.Begin()
}

// Keep ends a part and any still open within it, and keeps their work.
func (ps *Parts) Keep(ended unit.Part) error {
	if ps.window.sender.has(ended) {
		ps.window.collect()
	}
	outer := &ps.open[ended-1]
	for i := int(ended); i < len(ps.open); i++ {
		if counts := ps.open[i].counts; len(counts) > 0 {
			outer.count(counts...)
		}
	}
	ps.output.rows.Keep(outer.staged, ps.open[ended].staged)
	ps.open = ps.open[:ended]
	return ps.Unit.Keep(ended)
}

// Skip ends a part and any still open within it, and undoes what they wrote to databases.
func (ps *Parts) Skip(ctx context.Context, ended unit.Part) error {
	// The part's buffered writes are sent first: if one is refused, the part has failed before it could be skipped.
	if len(ps.window.buffer) > ps.open[ended].buffered || ps.window.sender.has(ended) || ps.window.sender.refused {
		if err := ps.window.flush(ctx); err != nil {
			return err
		}
	}
	return ps.undo(ended, unit.AllButFailure)
}

// Fail is [Parts.Skip] for a part that has failed. The rows that it wrote to files go too, unless the cycle has made a change
// that cannot be undone: a row may hold that account's first password.
func (ps *Parts) Fail(ctx context.Context, ended unit.Part) error {
	if ctx.Err() == nil && !ps.Unit.Lost() {
		// A buffered write may have been refused first, and what follows from a failure cannot be taken back.
		if err := ps.window.barrier(ctx); err != nil {
			return err
		}
	}
	switch {
	case int(ended) >= len(ps.open):
		return nil // Keep has failed, and has ended the part already
	case ps.cycle.irreversible:
		return ps.undo(ended, unit.AllButFailure)
	default:
		return ps.undo(ended, unit.Everything)
	}
}

// undo rolls a part back, except for the effects whose [unit.Survival] is least or more.
func (ps *Parts) undo(ended unit.Part, least unit.Survival) error {
	if ps.window.sender.has(ended) {
		ps.window.collect()
	}
	ps.uncount(ps.open[ended:], func(count) bool { return true })
	if kept := ps.open[ended].buffered; kept < len(ps.window.buffer) {
		ps.window.setBuffer(ps.window.buffer[:kept])
	}
	ps.output.rows.Drop(ps.open[ended].staged, least, ps.tally)
	ps.open = ps.open[:ended]
	return ps.Unit.Undo(ended, least)
}

// uncount empties the parts' counts, and takes those that are picked out of the tally.
func (ps *Parts) uncount(parts []part, picked func(count) bool) {
	for i := range parts {
		for _, changes := range parts[i].counts {
			if picked(changes) {
				ps.tally.Steps[changes.step].Count(changes.operation, -changes.n)
				ps.lookups.Forget()
			}
		}
		parts[i].counts = parts[i].counts[:0]
	}
}

// Settle does what follows from the finished cycles, unless they may yet be replayed.
func (ps *Parts) Settle() error {
	if ps.window.live || ps.Unit.Lost() {
		return nil
	}
	return ps.Unit.Settle()
}

// KeepAll is a commit on a worker: the work so far can no longer be undone, and becomes durable with its batch.
func (ps *Parts) KeepAll() error {
	ps.uncount(ps.open, func(count) bool { return false })
	if err := ps.Unit.KeepAll(); err != nil {
		return err
	}
	return ps.Unit.Settle()
}

// HasUncommitted reports whether finished cycles have written to a transaction.
func (ps *Parts) HasUncommitted() bool { return len(ps.open[0].counts) > 0 }

func (ps *Parts) join(helper *Parts) {
	ps.top().count(helper.open[0].counts...)
	helper.open[0].counts = nil
}

// count is a number of one step's changes that can still be undone.
type count struct {
	step      int
	operation entry.Operation
	// tx is the transaction that has them, or nil for moves.
	tx *unit.Tx
	n  int
}

func (ps *Parts) count(c *Conn, operation entry.Operation) {
	if c.Undoable() {
		ps.countUndoable(count{step: c.Step.ID, operation: operation, tx: c.host.Joined[len(c.host.Joined)-1], n: 1})
		return
	}
	counts := &ps.tally.Steps[c.Step.ID]
	counts.Count(operation, 1)
	if c.Traits.Replaces {
		counts.Unpublished.Added++
	}
}

func (ps *Parts) countUndoable(changes count) {
	ps.tally.Steps[changes.step].Count(changes.operation, changes.n)
	ps.top().count(changes)
}

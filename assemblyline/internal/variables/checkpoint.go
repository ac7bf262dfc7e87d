package variables

import (
	"maps"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// The costs are in values copied.
const (
	// freeCost is what a checkpoint may cost, however often it is made.
	freeCost = 10_000
	// allowance is how much of the cost of larger checkpoints each cycle pays off.
	allowance = 500
)

// Saver makes checkpoints. It rations those of large variables, so that a variable which grows with each entry does not make the
// run's time grow with its square. The zero Saver is ready for use.
type Saver struct{ debt int }

// CountCycle pays off some of what the last checkpoints cost.
func (s *Saver) CountCycle() { s.debt = max(s.debt-allowance, 0) }

// Save returns a checkpoint, or nil if one cannot be afforded now.
func (s *Saver) Save(set Set) *Checkpoint {
	if s.debt > 0 {
		return nil
	}
	c := &Checkpoint{saver: s, set: set, byHome: make(map[*program.Home]scripting.Checkpoint, len(set))}
	for home, vars := range set {
		c.byHome[home] = rawvars.Of(vars).Checkpoint()
	}
	return c
}

// Checkpoint is a moment that variables can go back to. A nil *Checkpoint does nothing.
type Checkpoint struct {
	saver  *Saver
	set    Set
	byHome map[*program.Home]scripting.Checkpoint
}

// Restore undoes all changes since that moment.
func (c *Checkpoint) Restore() {
	if c == nil {
		return
	}
	maps.DeleteFunc(c.set, func(home *program.Home, _ *hooks.Vars) bool { return c.byHome[home] == nil })
	for _, saved := range c.byHome {
		saved.Restore()
	}
}

// Release ends the checkpoint.
func (c *Checkpoint) Release() {
	if c == nil {
		return
	}
	for _, saved := range c.byHome {
		if cost := saved.Cost(); cost > freeCost {
			c.saver.debt += cost
		}
		saved.Release()
	}
	c.byHome = nil
}

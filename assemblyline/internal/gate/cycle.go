package gate

import "context"

// Cycle is what the cycle in hand has done.
type Cycle struct {
	// noRedo means that running the cycle again would repeat something.
	noRedo bool
	// irreversible means that the cycle has made a change that cannot be rolled back, and undoable that it has made one that can.
	irreversible, undoable bool
	// sent means that the cycle has sent or buffered a write that cannot be rolled back, and inFlight that it has buffered one.
	sent, inFlight bool
	// tentative means that the cycle may be undone and put off, though the line tolerates no failure.
	tentative bool
	// await waits for the cycles in other fibers that this one must follow.
	await func(context.Context) error
}

// NoRedo notes that the cycle has done something that must not be repeated, such as printing.
func (c *Cycle) NoRedo() { c.noRedo = true }

// Irreversible reports whether the cycle has made a change that cannot be rolled back. The rows that it wrote to files then stay
// even if it fails.
func (c *Cycle) Irreversible() bool { return c.irreversible }

// SetIrreversible sets what [Cycle.Irreversible] reports, so that a loop can judge each iteration without the earlier ones.
func (c *Cycle) SetIrreversible(irreversible bool) { c.irreversible = irreversible }

// takeTurn waits for the cycles that this one must follow.
func (c *Cycle) takeTurn(ctx context.Context) error {
	await := c.await
	if await == nil {
		return nil
	}
	c.await = nil
	return await(ctx)
}

func (c *Cycle) join(helper *Cycle) {
	c.noRedo = c.noRedo || helper.noRedo
	c.irreversible = c.irreversible || helper.irreversible
	c.undoable = c.undoable || helper.undoable
}

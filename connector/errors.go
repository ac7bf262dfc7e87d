package connector

// Conflict is an error that another transaction caused, such as a deadlock. The same work may succeed if it is undone
// and done again.
type Conflict struct{ Err error }

// Error returns the cause.
func (c *Conflict) Error() string { return c.Err.Error() }

// Unwrap returns the cause.
func (c *Conflict) Unwrap() error { return c.Err }

// InDoubt is the error of a write without undo that may have been made, in whole or in part. Any other error of such a
// write means that nothing changed.
type InDoubt struct {
	Err error
	// ID is the one that the entry may now have, if the write adds or renames it.
	ID string
}

// Error returns the cause.
func (d *InDoubt) Error() string { return d.Err.Error() }

// Unwrap returns the cause.
func (d *InDoubt) Unwrap() error { return d.Err }

// InUse is the error of a delete that other entries stand in the way of: they refer to the entry, or lie inside it. It may
// succeed once they have gone. [Transaction.Verify] gives it for a deferred reference.
type InUse struct{ Err error }

// Error returns the cause.
func (u *InUse) Error() string { return u.Err.Error() }

// Unwrap returns the cause.
func (u *InUse) Unwrap() error { return u.Err }

// Gone is the error of a delete whose entry is known to be there no longer.
type Gone struct{ Err error }

// Error returns the cause.
func (g *Gone) Error() string { return g.Err.Error() }

// Unwrap returns the cause.
func (g *Gone) Unwrap() error { return g.Err }

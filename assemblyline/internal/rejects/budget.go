package rejects

import (
	"fmt"
	"sync/atomic"
)

// Budget counts a run's failed cycles against errors.max. It is safe for concurrent use.
type Budget struct {
	// Max is the number of failed cycles that the run goes on after, or -1 for any.
	Max    int
	failed atomic.Int64
}

// Spend counts a failed cycle. It returns the error that ends the run, if that is one too many.
func (b *Budget) Spend(cause error) error {
	switch failed := int(b.failed.Add(1)); {
	case b.Max == 0:
		return cause
	case b.Max > 0 && failed > b.Max:
		return fmt.Errorf("%d cycles failed, which is more than errors.max allows; the last: %w", failed, cause)
	default:
		return nil
	}
}

// Spent returns the number of failed cycles.
func (b *Budget) Spent() int { return int(b.failed.Load()) }

// SetSpent takes over the count of another process.
func (b *Budget) SetSpent(failed int) { b.failed.Store(int64(failed)) }

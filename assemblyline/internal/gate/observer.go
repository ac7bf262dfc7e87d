package gate

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/connector"
)

// Observer hears of the writes of all the run's fibers.
type Observer interface {
	// BeforeWrite is called before a target may hold a change.
	BeforeWrite(ctx context.Context, g *Gate, c *Conn, change connector.Change)
	// AfterWrite is called once a change has been made, buffered or simulated, or is in doubt. It may yet be undone.
	AfterWrite(ctx context.Context, g *Gate, c *Conn, change connector.Change)
}

func (g *Gate) beforeWrite(ctx context.Context, w *write) {
	for _, observer := range g.Observers {
		observer.BeforeWrite(ctx, g, w.c, w.change)
	}
}

func (a *accounts) afterWrite(ctx context.Context, w *write) {
	for _, observer := range a.Observers {
		observer.AfterWrite(ctx, a.gate, w.c, w.change)
	}
}

// MayHaveLanded reports whether the target may hold a change for which Apply returned that error.
func MayHaveLanded(err error) bool { return err == nil || errs.Is[*connector.InDoubt](err) }

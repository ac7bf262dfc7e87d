package assemblyline

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/internal/store"
	"github.com/loopline/loopline/internal/suggest"
)

// AcceptState makes the snapshots of a step with Delta fit the line as it now is. A run refuses a snapshot that was made for
// another target, or whose changed map would make it repeat an add or a call. After AcceptState it goes on, and offers nobody
// again. It fails while the line runs.
func (l *Line) AcceptState(ctx context.Context, step string) error {
	compiled, err := l.compile()
	if err != nil {
		return err
	}
	var names []string
	for _, s := range compiled.Steps {
		if s.Snapshot == nil {
			continue
		}
		if s.Label == step {
			return store.Edit(ctx, l.State, l.Dir, compiled.Name, func(state *store.Store) error { return delta.Accept(ctx, state, compiled, s) })
		}
		names = append(names, s.Label)
	}
	if names == nil {
		return fmt.Errorf("the line has no step with delta, so %q has no snapshot to accept", step)
	}
	return fmt.Errorf("the line has no step %q with delta: %s", step, suggest.Hint(step, names))
}

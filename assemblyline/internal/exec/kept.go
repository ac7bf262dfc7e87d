package exec

import (
	"errors"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/hooks"
)

// Kept holds the connections and script runtimes that the runs of one line pass on to each other. The zero Kept is
// empty, and safe for concurrent use.
type Kept struct {
	resources unit.Resources

	mu   sync.Mutex
	idle []keptFiber
}

type keptFiber struct {
	txs   *unit.Transactions
	scope *hooks.Scope
}

// take returns what an earlier run left, or new ones. The receiver may be nil.
func (k *Kept) take() keptFiber {
	if k != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		if last := len(k.idle) - 1; last >= 0 {
			kept := k.idle[last]
			k.idle = k.idle[:last]
			return kept
		}
	}
	return keptFiber{&unit.Transactions{}, &hooks.Scope{}}
}

func (k *Kept) put(kept keptFiber) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.idle = append(k.idle, kept)
}

// Close closes everything. No run may be using it.
func (k *Kept) Close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var failures []error
	for _, kept := range k.idle {
		if kept.scope.Engine.Runtime != nil {
			kept.scope.Engine.Runtime.Close()
		}
		failures = append(failures, kept.txs.Close())
	}
	k.idle = nil
	return errors.Join(append(failures, k.resources.Close())...)
}

package sqlconn

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/connector"
)

// witness remembers the first source of a run that had more rows than its limit.
type witness struct{ first atomic.Pointer[string] }

var _ connector.Witness = (*witness)(nil)

// shareWitness returns nil unless the step reads a source with a limit. That of a lookup or a target hides nobody who stays.
func shareWitness(config Config, env connector.Env) (*witness, error) {
	isSource := env.Mode&(connector.Lookup|connector.Add|connector.Update|connector.Delete|connector.Call) == 0
	if !env.InfersDeletes || !isSource || config.Limit == 0 || config.Limit == math.MaxInt {
		return nil, nil
	}
	return connector.Share(env, "sql witness", func() (*witness, error) { return &witness{}, nil })
}

func (w *witness) cutShort(source string, limit int) {
	reason := fmt.Sprintf("%s was cut short by its limit of %d", source, limit)
	w.first.CompareAndSwap(nil, &reason)
}

func (w *witness) Incomplete(time.Duration) string {
	if reason := w.first.Swap(nil); reason != nil {
		return *reason
	}
	return ""
}

func (*witness) Close() error { return nil }

package server

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/cmd/internal/history"
)

// keptFailedRequests is the most failed requests of one line that wait for the history. Any more are only counted.
const keptFailedRequests = 50

// lineCounts gathers a line's requests for the history, which would be too slow to write for each. It outlasts reloads.
type lineCounts struct {
	atOnce atomic.Int64
	// saving is held during a save, so that a second one returns only when the history has the counts.
	saving  sync.Mutex
	mu      sync.Mutex
	unsaved history.Requests
}

func (v *lineCounts) add(more history.Requests) {
	v.mu.Lock()
	defer v.mu.Unlock()
	sum := &v.unsaved
	sum.Count += more.Count
	sum.Failed += more.Failed
	if more.Success.After(sum.Success) {
		sum.Success = more.Success
	}
	sum.Unsuccessful = append(sum.Unsuccessful, more.Unsuccessful[:min(len(more.Unsuccessful), keptFailedRequests-len(sum.Unsuccessful))]...)
}

// requestCounts has the counts of every line that has served requests.
type requestCounts struct {
	life    *lifetime
	history *history.History

	mu     sync.Mutex
	byLine map[string]*lineCounts
}

func (c *requestCounts) of(line string) *lineCounts {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byLine[line] == nil {
		c.byLine[line] = &lineCounts{}
	}
	return c.byLine[line]
}

func (c *requestCounts) save() (err error) {
	c.mu.Lock()
	all := maps.Clone(c.byLine)
	c.mu.Unlock()
	for name, v := range all {
		v.saving.Lock()
		v.mu.Lock()
		taken := v.unsaved
		v.unsaved = history.Requests{}
		v.mu.Unlock()
		if taken.Count > 0 {
			if cause := c.history.AddRequests(c.life.ctx, name, taken); cause != nil {
				v.add(taken)
				err = cause
			}
		}
		v.saving.Unlock()
	}
	return err
}

package exec

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const (
	// The feed is read ahead by at most so many entries or bytes.
	pumpEntries = 1024
	pumpBytes   = 4 << 20
	// The Flow is woken for so many entries at once, since waking it for each would cost more than the entry.
	wakeEntries = 256
	// briefWait is how long the feed may take before it counts as waiting.
	briefWait = 10 * time.Millisecond
	// pollInterval is how often fibers are heard while the feed waits.
	pollInterval = 20 * time.Millisecond
)

// pump reads a feed's iterator on a goroutine of its own.
type pump struct {
	reading *reading
	cancel  context.CancelFunc
	ended   chan struct{}
	// ready and room each hold a wake-up call: for the Flow, and for the reader.
	ready, room chan struct{}
	timer       *time.Timer

	mu       sync.Mutex
	arrivals []arrival
	// handed is the list that the Flow was last given, and that is filled again once the Flow has emptied it.
	handed []arrival
	bytes  int
	// wanted is the number of arrivals that the Flow waits for, or 0.
	wanted int
	done   bool
}

func (f *fiber) startPump(ctx context.Context, r *reading) *pump {
	ctx, cancel := context.WithCancel(ctx)
	p := &pump{
		reading: r, cancel: cancel, ended: make(chan struct{}), ready: make(chan struct{}, 1), room: make(chan struct{}, 1),
		timer: time.NewTimer(time.Hour),
	}
	if r.iterator == nil {
		close(p.ended)
		return p
	}
	r.fill = func(ctx context.Context, length int) {
		for len(r.queue) < length && queueSize(r.queue) < pumpBytes && p.collect(ctx, briefWait) {
			continue
		}
	}
	go p.work(ctx, f.run)
	return p
}

func queueSize(queue []arrival) (size int) {
	for _, next := range queue {
		size += entry.Nested(next.Entry).Size()
	}
	return size
}

func (p *pump) work(ctx context.Context, r *run) {
	defer close(p.ended)
	defer func() {
		if cause := recover(); cause != nil {
			p.put(arrival{err: fmt.Errorf("panic: %v", cause)})
		}
	}()
	// The Flow changes the reading for each entry, so touching it here would make the two cores wait for each other.
	iterator := p.reading.iterator
	sizer, _ := iterator.(connector.Sizer)
	for count, next := 0, p.reading.read(ctx); ; count++ {
		if sizer != nil && r.Watch.Progress != nil && (count < wakeEntries || count%wakeEntries == 0) {
			r.watcher.setFraction(sizer.Fraction())
		}
		if full := p.put(next); next.endsSource() {
			return
		} else if full {
			select {
			case <-p.room:
			case <-ctx.Done():
				return
			}
		}
		next.Record, next.err = iterator.Next(ctx)
	}
}

func (p *pump) put(next arrival) (full bool) {
	size := entry.Nested(next.Entry).Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrivals, p.bytes, p.done = append(p.arrivals, next), p.bytes+size, next.endsSource()
	full = len(p.arrivals) >= pumpEntries || p.bytes >= pumpBytes
	if p.wanted > 0 && (len(p.arrivals) >= p.wanted || full || p.done) {
		p.wanted = 0
		wake(p.ready)
	}
	return full
}

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// want reports whether waiting is needed for that many arrivals, and if so asks to be woken for them.
func (p *pump) want(count int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done || len(p.arrivals) >= count || p.bytes >= pumpBytes {
		return false
	}
	select {
	case <-p.ready:
	default:
	}
	p.wanted = count
	return true
}

// collect moves the arrivals to the reading's queue, after a short wait for a fair number. It reports whether there were any.
func (p *pump) collect(ctx context.Context, patience time.Duration) bool {
	if patience > 0 && p.want(wakeEntries) {
		p.timer.Reset(patience)
		select {
		case <-p.ready:
		case <-p.timer.C:
		case <-ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	arrivals := p.arrivals
	if p.wanted = 0; len(arrivals) == 0 {
		return false
	}
	if len(arrivals) >= pumpEntries || p.bytes >= pumpBytes {
		wake(p.room)
	}
	if len(p.reading.queue) == 0 {
		p.reading.queue, p.arrivals, p.handed = arrivals, p.handed[:0], arrivals
	} else {
		p.reading.queue, p.arrivals = append(slices.Clip(p.reading.queue), arrivals...), arrivals[:0]
	}
	p.bytes = 0
	return true
}

// await waits for one arrival, and reports whether it came. With poll set it gives up after a moment.
func (p *pump) await(ctx context.Context, stop <-chan struct{}, poll bool) bool {
	if p.want(1) {
		if p.timer.Stop(); poll {
			p.timer.Reset(pollInterval)
		}
		select {
		case <-p.ready:
		case <-p.timer.C:
		case <-stop:
		case <-ctx.Done():
		}
	}
	return p.collect(ctx, 0)
}

// stop ends the reading.
func (p *pump) stop() error {
	p.cancel()
	<-p.ended
	p.timer.Stop()
	return p.reading.close()
}

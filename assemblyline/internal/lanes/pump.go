package lanes

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const (
	// ReadAheadBytes and pumpEntries bound how far a source is read ahead.
	ReadAheadBytes = 4 << 20
	pumpEntries    = 1024
	// The Flow is woken for so many entries at once, since waking it for each would cost more than the entry.
	wakeEntries = 256
	// briefWait is how long the feed may take before it counts as waiting.
	briefWait = 10 * time.Millisecond
	// sequenceWait is how long a run that has ended waits for a program's sequence, which cannot be interrupted.
	sequenceWait = time.Second
	// pollInterval is how often the lanes' results are collected while the feed waits.
	pollInterval = 20 * time.Millisecond
)

// Pump reads a feed's iterator on a goroutine of its own.
type Pump struct {
	reading *source.Reading
	cancel  context.CancelFunc
	ended   chan struct{}
	// ready wakes the Flow when entries have arrived, and room wakes the reader when they have been taken.
	ready, room chan struct{}
	timer       *time.Timer

	mu       sync.Mutex
	arrivals []source.Arrival
	// handed is the list that the Flow was last given, and that is filled again once the Flow has emptied it.
	handed []source.Arrival
	bytes  int
	// wanted is the number of arrivals that the Flow waits for, or 0.
	wanted int
	done   bool
}

// StartPump starts reading ahead. The progress may be nil.
func StartPump(ctx context.Context, r *source.Reading, progress *tally.Progress) *Pump {
	ctx, cancel := context.WithCancel(ctx)
	p := &Pump{
		reading: r, cancel: cancel, ended: make(chan struct{}), ready: make(chan struct{}, 1), room: make(chan struct{}, 1),
		timer: time.NewTimer(time.Hour),
	}
	if r.Iterator == nil {
		close(p.ended)
		return p
	}
	r.Fill = func(ctx context.Context, length int) {
		for len(r.Queue) < length && queueSize(r.Queue) < ReadAheadBytes && p.collect(ctx, briefWait) {
			continue
		}
	}
	go p.work(ctx, progress)
	return p
}

func queueSize(queue []source.Arrival) (size int) {
	for _, next := range queue {
		size += entry.Nested(next.Entry).Size()
	}
	return size
}

func (p *Pump) work(ctx context.Context, progress *tally.Progress) {
	defer close(p.ended)
	defer func() {
		if cause := recover(); cause != nil {
			p.put(source.Arrival{Err: fmt.Errorf("panic: %v", cause)})
		}
	}()
	// The Flow changes the reading for each entry, so touching it here would make the two cores wait for each other.
	iterator, step := p.reading.Iterator, p.reading.Step
	sizer, _ := iterator.(connector.Sizer)
	for count, next := 0, p.reading.Read(ctx); ; count++ {
		if sizer != nil && progress != nil && (count < wakeEntries || count%wakeEntries == 0 || next.EndsSource()) {
			progress.SetFraction(step, sizer.Fraction(), count)
		}
		if full := p.put(next); next.EndsSource() {
			return
		} else if full {
			select {
			case <-p.room:
			case <-ctx.Done():
				return
			}
		}
		next.Record, next.Err = iterator.Next(ctx)
	}
}

func (p *Pump) put(next source.Arrival) (full bool) {
	size := entry.Nested(next.Entry).Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrivals, p.bytes, p.done = append(p.arrivals, next), p.bytes+size, next.EndsSource()
	full = len(p.arrivals) >= pumpEntries || p.bytes >= ReadAheadBytes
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
func (p *Pump) want(count int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done || len(p.arrivals) >= count || p.bytes >= ReadAheadBytes {
		return false
	}
	select {
	case <-p.ready:
	default:
	}
	p.wanted = count
	return true
}

// Collect moves the arrivals to the reading's queue, and reports false if the feed is too slow to have any.
func (p *Pump) Collect(ctx context.Context) bool { return p.collect(ctx, briefWait) }

// collect moves the arrivals to the reading's queue, after a short wait for a fair number. It reports whether there were any.
func (p *Pump) collect(ctx context.Context, patience time.Duration) bool {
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
	p.wanted = 0
	if len(arrivals) == 0 {
		return false
	}
	if len(arrivals) >= pumpEntries || p.bytes >= ReadAheadBytes {
		wake(p.room)
	}
	if len(p.reading.Queue) == 0 {
		p.reading.Queue, p.arrivals, p.handed = arrivals, p.handed[:0], arrivals
	} else {
		p.reading.Queue, p.arrivals = append(slices.Clip(p.reading.Queue), arrivals...), arrivals[:0]
	}
	p.bytes = 0
	return true
}

// Await waits for one arrival, and reports whether it came. With poll set it gives up after a moment.
func (p *Pump) Await(ctx context.Context, stop <-chan struct{}, poll bool) bool {
	if p.want(1) {
		p.timer.Stop()
		if poll {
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

// Drain drops what is left of the source, unless the run is stopped first.
func (p *Pump) Drain(ctx context.Context, stop <-chan struct{}) {
	for {
		p.collect(ctx, 0)
		p.reading.Queue = nil
		if !p.want(1) {
			wake(p.ready)
		}
		select {
		case <-p.ready:
		case <-p.ended:
			return
		case <-stop:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Stop ends the reading.
func (p *Pump) Stop() error {
	p.cancel()
	p.timer.Stop()
	var gaveUp <-chan time.Time
	if p.reading.Step.Traits.MayReadOnce {
		gaveUp = time.After(sequenceWait)
	}
	select {
	case <-p.ended:
		return p.reading.Close()
	case <-gaveUp:
	}
	iterator := p.reading.Iterator
	go func() {
		defer func() { _ = recover() }() // the run is over, and there is nobody to tell
		<-p.ended
		_ = iterator.Close()
	}()
	return nil
}

package gate

import (
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/internal/ability"
)

// smallestDelivery is the fewest writes that are worth sending early.
const smallestDelivery = 250

// sender sends buffered writes in the background, one delivery at a time, while the Flow goes on. The zero sender is idle.
type sender struct {
	// out is the delivery under way, and job its goroutine.
	out *delivery
	job *job
	// refused means that a delivery has failed, so that the window must be replayed.
	refused bool
	// extra is added to smallestDelivery while sending early only adds round trips. sent counts the deliveries since the last
	// flush.
	extra, sent int
	// spare is an emptied buffer.
	spare []bufferedWrite
}

// dispatch sends the buffer's first part if that is due. It waits for the last delivery only when the buffer is full.
func (win *Window) dispatch() error {
	s := &win.sender
	buffer := win.buffer
	if len(buffer) < maxBuffered && (len(buffer) < smallestDelivery+s.extra || s.out != nil && !s.job.isDone()) {
		return nil
	}
	win.collect()
	if s.refused {
		return ErrReplay
	}
	part, end := 0, len(buffer)
	for part+1 < len(win.parts.open) && win.parts.open[part+1].buffered == 0 {
		part++
	}
	if part+1 < len(win.parts.open) {
		end = win.parts.open[part+1].buffered
	}
	d := newDelivery(buffer[:end], unit.Part(part))
	for _, c := range d.conns {
		d.twins = append(d.twins, c.twin())
	}
	if d.reach(win.Unit) != nil {
		return ErrReplay
	}
	win.setBuffer(append(s.spare, buffer[end:]...))
	s.spare = nil
	for i := part + 1; i < len(win.parts.open); i++ {
		win.parts.open[i].buffered -= end
	}
	s.sent++
	s.out, s.job = d, startJob(func() error { return d.send(win.Units.Statements) })
	return nil
}

// collect waits for the delivery under way, if any.
func (win *Window) collect() {
	s := &win.sender
	if d := s.out; d != nil {
		d.err = s.job.wait()
		s.refused = win.delivered(d) != nil
		s.out = nil
		clear(d.writes[:cap(d.writes)])
		s.spare = d.writes[:0]
	}
}

// finish waits for the delivery under way, before a flush. If the first delivery is still not done by then, the server is slow to
// answer, so later deliveries are made larger.
func (win *Window) finish() {
	s := &win.sender
	if s.sent == 1 && s.out != nil && !s.job.isDone() {
		s.extra = min(2*s.extra+smallestDelivery, maxBuffered)
	} else {
		s.extra -= s.extra / 8
	}
	s.sent = 0
	win.collect()
}

// has reports whether the delivery under way belongs to a part, or to one within it.
func (s *sender) has(part unit.Part) bool { return s.out != nil && s.out.part >= part }

func (s *sender) carries(picked func(*Conn) bool) bool {
	return s.out != nil && slices.ContainsFunc(s.out.conns, picked)
}

// twin returns a connection that another goroutine may use in the place of c.
func (c *Conn) twin() *Conn {
	return &Conn{Step: c.Step, Traits: c.Traits, host: c.host, conn: c.conn.(ability.Twinner).Twin()}
}

// job is a request that runs beside the Flow.
type job struct {
	done chan struct{}
	err  error
}

// startJob runs a request in the background. A panic becomes its error; the request is then made again in its cycle, which reports
// the panic.
func startJob(request func() error) *job {
	j := &job{done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer func() {
			if cause := recover(); cause != nil {
				j.err = fmt.Errorf("panic: %v", cause)
			}
		}()
		j.err = request()
	}()
	return j
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) wait() error {
	<-j.done
	return j.err
}

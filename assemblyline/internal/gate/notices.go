package gate

import (
	"slices"
	"sync"
	"sync/atomic"
)

// maxNotices bounds what waits for a thread that looks nothing up.
const maxNotices = 10_000

// notice says that a thread has written an entry. Without a writer it says that anything may have changed, and without a key
// anything in that system.
type notice struct {
	writer  *Conn
	key, id string
}

// noticeBoard lets threads look up ahead: each tells the others what it has committed, before it unlocks the keys. It is safe for
// concurrent use.
type noticeBoard struct {
	mu      sync.Mutex
	readers []*inbox
}

// inbox has the notices that one thread has yet to read.
type inbox struct {
	filled  atomic.Bool
	notices []notice
}

func (b *noticeBoard) subscribe(box *inbox) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.readers = append(b.readers, box)
}

func (b *noticeBoard) unsubscribe(box *inbox) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.readers, box.notices = slices.DeleteFunc(b.readers, func(other *inbox) bool { return other == box }), nil
}

func (b *noticeBoard) publish(from *inbox, notices []notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, box := range b.readers {
		if box != from {
			box.notices = appendNotices(box.notices, notices...)
			box.filled.Store(true)
		}
	}
}

func appendNotices(notices []notice, more ...notice) []notice {
	if len(notices)+len(more) > maxNotices {
		return append(notices[:0], notice{})
	}
	return append(notices, more...)
}

// read drops those of a thread's answers that the others have outdated.
func (b *noticeBoard) read(box *inbox, conns []*Conn) {
	if !box.filled.Swap(false) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range conns {
		for i := 0; c != nil && c.ahead.found != nil && i < len(box.notices); i++ {
			switch told := box.notices[i]; {
			case told.writer != nil && told.writer.system != c.system:
			case told.key != "" && told.writer.Step == c.Step:
				c.ahead.forget(told.key, told.id)
			default:
				c.forget()
			}
		}
	}
	box.notices = box.notices[:0]
}

// StartBatch lets a thread look up ahead and buffer writes, until it calls the function that is returned.
func (l *Lookups) StartBatch() (end func()) {
	l.inBatch = true
	l.noticeBoard.subscribe(&l.inbox)
	return func() {
		l.noticeBoard.unsubscribe(&l.inbox)
		l.inBatch = false
		for _, c := range l.conns.open {
			if c != nil {
				c.forget()
				c.ahead.span = nil
			}
		}
	}
}

// committed tells the other threads what this one has written, and drops the mirrors that have grown old.
func (l *Lookups) committed() {
	if len(l.notices) > 0 {
		l.noticeBoard.publish(&l.inbox, l.notices)
		l.notices = l.notices[:0]
	}
	for _, c := range l.conns.open {
		if c != nil {
			c.whole.expire()
		}
	}
}

package delta

import (
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// Change is an entry that differs from the state, on its way to the targets. It gathers what the state must know afterwards:
// which entries it claims, and whether a target may hold it. It is safe for concurrent use.
type Change struct {
	Operation entry.Operation

	of           *Snapshot
	key, content store.Digest
	// data has the entry's values; for a delete, its last ones.
	data []byte
	// feed is set instead for the record of a change feed.
	feed      *feedRecord
	wasParked bool

	mu     sync.Mutex
	claims []store.Claim
	fate   fate
	// waits counts the deletes that must be dealt with before the snapshot may take the change.
	waits int
	// parked has the claims on the entries that a delete must come back for.
	parked []store.Claim
	// offerAgain means that the row is saved as in doubt, so that the next run passes it on.
	offerAgain bool
}

// fate is a set of flags: what is known of a change.
type fate uint8

const (
	// wasLinked and wasCommitted describe the row before the change.
	wasLinked fate = 1 << iota
	wasCommitted
	// nowLinked means that the change has claimed the row's own entry.
	nowLinked
	// logged means that the log of doubts has it.
	logged
	// written means that a write was made which is rolled back with its cycle, and irreversible that one was made which stays.
	written
	irreversible
	// faulted keeps the change out of the snapshot, so that the next run offers it again.
	faulted
)

// Remote returns a stand-in for a change that another process holds, which only gathers its [Outcome].
func Remote(past Past) *Change { return &Change{fate: fate(past) & pastFates} }

const pastFates = wasLinked | wasCommitted

// Past is what a worker must know of a change.
type Past uint8

// Past returns what [Remote] takes.
func (c *Change) Past() Past { return Past(c.has(pastFates)) }

func (c *Change) has(wanted fate) fate {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fate & wanted
}

func (c *Change) set(more fate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fate |= more
}

// HasClaim reports whether an earlier run has found out which entry the row stands for.
func (c *Change) HasClaim() bool { return c.has(wasLinked) != 0 }

// WasCommitted reports whether an earlier run has committed the key.
func (c *Change) WasCommitted() bool { return c.has(wasCommitted) != 0 }

// WasParked reports whether an earlier run passed on this delete, and had to leave its entry to others.
func (c *Change) WasParked() bool { return c.wasParked }

// Park keeps the row of a delete in the snapshot, with these claims in place of its own.
func (c *Change) Park(claims []store.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parked = append(c.parked, claims...)
}

// Row returns where the change's row is stored, unless it is of a change feed. The change may be nil.
func (c *Change) Row() (snapshot store.Key, id int64, ok bool) {
	if c == nil || c.of == nil {
		return snapshot, 0, false
	}
	c.of.mu.Lock()
	defer c.of.mu.Unlock()
	return c.of.Key, c.of.slots[c.of.slotOf(c.key)].id, true
}

// Claims reports whether the change has claimed one of the entries so far, in any target.
func (c *Change) Claims(entries []uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.claims, func(claim store.Claim) bool { return slices.Contains(entries, claim.Entry) })
}

// Claim notes an entry that the row has linked to or written. With own set, that is the one which its delete would remove.
func (c *Change) Claim(claim store.Claim, own bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.claims = append(c.claims, claim)
	if own {
		c.fate |= nowLinked
	}
}

// Unclaim takes back the claim on a name that an entry has given up.
func (c *Change) Unclaim(claim store.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.claims = slices.DeleteFunc(c.claims, func(have store.Claim) bool { return have == claim })
}

// Log puts the change in the log of doubts, unless it is there.
func (c *Change) Log(log *unit.Doubts) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fate&logged == 0 {
		c.fate |= logged
		log.Add(c.doubts())
	}
}

func (c *Change) doubts() (doubts []store.Doubt) {
	switch {
	case c.feed != nil:
		for _, mark := range c.feed.progress.Doubt {
			doubt := store.Doubt{Of: c.feed.position, Entry: []byte(mark.Key), Data: mark.Value}
			if at := slices.IndexFunc(c.feed.progress.Marks, func(done connector.Mark) bool { return done.Key == mark.Key }); at >= 0 {
				doubt.Done = c.feed.progress.Marks[at].Value
			}
			doubts = append(doubts, doubt)
		}
	case c.of != nil && c.Operation == entry.Delete:
		doubts = []store.Doubt{{Of: c.of.Key, Entry: c.key[:], Data: c.data}}
	case c.of != nil:
		doubts = []store.Doubt{{Of: c.of.Key, Entry: c.key[:], Done: c.content[:], Data: c.data}}
	}
	return doubts
}

// Mark is a point that a change can go back to. The zero Mark is its start.
type Mark struct {
	claims, waits int
	fate          fate
}

// Mark returns the present point. The change may be nil.
func (c *Change) Mark() Mark {
	if c == nil {
		return Mark{}
	}
	return Mark{len(c.claims), c.waits, c.fate}
}

// Rewind forgets what the change's cycle has done since a point, because that is about to be run again. The change may be nil.
func (c *Change) Rewind(to Mark) {
	if c != nil {
		c.claims, c.waits, c.parked = c.claims[:min(to.claims, len(c.claims))], to.waits, nil
		c.fate = to.fate | c.fate&(pastFates|logged|irreversible)
	}
}

// Withdraw drops a change whose entry is about to be compared anew. The change may be nil.
func (c *Change) Withdraw(log *unit.Doubts) {
	if c != nil && c.has(logged) != 0 {
		log.Withdraw()
	}
}

// Wrote notes a write on the change's behalf. With undoable unset, it stays even if the cycle is undone.
func (c *Change) Wrote(undoable bool) {
	if undoable {
		c.set(written)
	} else {
		c.set(irreversible)
	}
}

// Committed notes that the writes so far can no longer be undone.
func (c *Change) Committed() {
	if c.has(written) != 0 {
		c.set(irreversible)
	}
}

// Fault keeps the change out of the snapshot, because a part of its work has failed.
func (c *Change) Fault() { c.set(faulted) }

// Outcome is what a worker has learnt of a change.
type Outcome struct {
	Claims []store.Claim
	Fate   uint8
}

// Outcome returns what [Change.Adopt] takes.
func (c *Change) Outcome() Outcome {
	return Outcome{c.claims, uint8(c.has(nowLinked | written | irreversible | faulted))}
}

// Adopt takes over what a worker has learnt.
func (c *Change) Adopt(outcome Outcome) {
	c.claims = append(c.claims, outcome.Claims...)
	c.set(fate(outcome.Fate) & (nowLinked | written | irreversible | faulted))
}

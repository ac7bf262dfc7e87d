package keylock

import "context"

// OneWriter is the key of all the systems that let one transaction write at a time. A thread takes it before it takes any
// other key there, or it could wait for the system while the writer waits for its key.
const OneWriter = ""

// Ring has the keys that a fiber has locked. A lock lasts from the lookup to the end of the step or, if the fiber has written
// what other threads cannot see yet, until it commits. The zero Ring is that of a fiber which runs beside no other thread.
type Ring struct {
	table  *Table
	holder *holder
	taken  []string
	// writes counts the writes to transactions.
	writes int
}

// NewRing returns the ring of one more thread.
func (l *Table) NewRing() Ring { return Ring{table: l, holder: &holder{}} }

// HasRivals reports whether other threads run beside this one, so that it must lock what it writes.
func (r *Ring) HasRivals() bool { return r.holder != nil }

// Lock waits until no other thread has the key. It returns a [connector.Conflict] if that would never be.
func (r *Ring) Lock(ctx context.Context, key string) error {
	if key == OneWriter && len(r.taken) > 0 && r.taken[0] == key {
		return nil
	}
	err := r.table.take(ctx, r.holder, key)
	if err == nil {
		r.taken = append(r.taken, key)
	}
	return err
}

// Wrote notes a write that other threads cannot see yet.
func (r *Ring) Wrote() { r.writes++ }

// Mark is the state of a ring at some moment.
type Mark struct{ taken, writes int }

// Mark returns the present state.
func (r *Ring) Mark() Mark { return Mark{len(r.taken), r.writes} }

// ReleaseUnwritten releases the keys that were locked since a mark, unless something was written since.
func (r *Ring) ReleaseUnwritten(since Mark) {
	if r.writes == since.writes {
		r.releaseFrom(since.taken)
	}
}

// ReleaseAll releases every key.
func (r *Ring) ReleaseAll() { r.releaseFrom(0) }

func (r *Ring) releaseFrom(first int) {
	if first < len(r.taken) {
		r.table.release(r.taken[first:])
		r.taken = r.taken[:first]
	}
}

// Fork returns an empty ring of the same thread, for a helper of a parallel loop.
func (r *Ring) Fork() Ring { return Ring{table: r.table, holder: r.holder} }

// Join takes over a helper's keys.
func (r *Ring) Join(helper *Ring) {
	r.taken, r.writes = append(r.taken, helper.taken...), r.writes+helper.writes
	helper.taken, helper.writes = nil, 0
}

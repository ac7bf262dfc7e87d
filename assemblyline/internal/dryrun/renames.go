package dryrun

import (
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Renames has the new names of the entries that a dry run has renamed, and null for those that it has deleted. The zero Renames
// has none, and is safe for concurrent use.
type Renames struct {
	mu    sync.RWMutex
	names map[entryID]entry.Value
}

type entryID struct{ system, id string }

// Note gives an entry a new name.
func (r *Renames) Note(system, id string, name entry.Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.names == nil {
		r.names = map[entryID]entry.Value{}
	}
	r.names[entryID{system, id}] = name
}

// Of returns an entry's new name, if it has one.
func (r *Renames) Of(system, id string) (name entry.Value, changed bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	name, changed = r.names[entryID{system, id}]
	return name, changed
}

// Follow changes a connection's real records as their system would have.
func (r *Renames) Follow(system string, conn connector.Conn, records ...connector.Record) {
	r.mu.RLock()
	none := len(r.names) == 0
	r.mu.RUnlock()
	follower, follows := conn.(connector.Follower)
	if none || !follows {
		return
	}
	for _, record := range records {
		if record.Entry != nil {
			follower.Follow(record.Entry, func(id string) (entry.Value, bool) { return r.Of(system, id) })
		}
	}
}

package memconn

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/loopline/loopline/entry"
)

// keptTables bounds the tables that nothing uses or has written to, since params can give new entries in each cycle.
const keptTables = 256

// catalog holds the tables of one run.
type catalog struct {
	mu      sync.Mutex
	named   map[string]*sharedTable
	bySeed  map[seedKey]*sharedTable
	sweepAt int
}

type seedKey struct {
	name   string
	first  **entry.Entry
	length int
}

type sharedTable struct {
	Table
	seed    []*entry.Entry
	written bool
	users   atomic.Int32
}

func newCatalog() (*catalog, error) {
	return &catalog{named: map[string]*sharedTable{}, bySeed: map[seedKey]*sharedTable{}, sweepAt: keptTables}, nil
}

func (*catalog) Close() error { return nil }

func (c *catalog) acquire(config Config, writes bool) *sharedTable {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := seedKey{config.Name, unsafe.SliceData(config.Entries), len(config.Entries)}
	table := c.bySeed[key]
	if table == nil {
		c.sweep()
		table = c.choose(config)
		c.bySeed[key] = table
	}
	table.written = table.written || writes
	table.users.Add(1)
	return table
}

// choose gives a name's table, unless the step has overridden the entries that it started with.
func (c *catalog) choose(config Config) *sharedTable {
	table := c.named[config.Name]
	switch {
	case table == nil:
		table = &sharedTable{}
		if config.Name != "" {
			c.named[config.Name] = table
		}
	case len(config.Entries) == 0 || slices.EqualFunc(table.seed, config.Entries, (*entry.Entry).Equal):
		return table
	case len(table.seed) > 0:
		table = &sharedTable{}
	}
	table.seed = config.Entries
	table.Add(config.Entries...)
	return table
}

func (c *catalog) sweep() {
	if len(c.bySeed) >= c.sweepAt {
		maps.DeleteFunc(c.bySeed, func(_ seedKey, t *sharedTable) bool { return !t.written && t.users.Load() == 0 })
		c.sweepAt = 2*len(c.bySeed) + keptTables
	}
}

package source

import (
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
)

// maxNames bounds a census of records whose names are data. Any further name counts as filled.
const maxNames = 10_000

// presence is the most that the records so far have had of an attribute.
type presence uint8

const (
	unseen presence = iota
	empty
	filled
)

func presenceOf(value entry.Value) presence {
	switch {
	case !value.IsEmpty():
		return filled
	case value.Same(entry.NotFound()):
		return unseen
	default:
		return empty
	}
}

// census counts records, and notes which attributes they have. One goroutine at a time may note, while any may ask.
type census struct {
	records int
	// all means that any attribute may be asked for, and waiting has the paths that may be, while no record has filled them.
	all     bool
	waiting [][]string
	// recent has what is known of the name that last stood at each position, so that most records take no lock.
	recent []sighted

	mu sync.Mutex
	// seen goes by the paths in lower case.
	seen  map[string]presence
	order []string
}

type sighted struct {
	name string
	presence
}

func keyOf(path ...string) string { return strings.ToLower(strings.Join(path, "\x00")) }

func (c *census) watch(watched program.Watched) {
	c.all, c.waiting, c.seen = watched.All, slices.Clone(watched.Paths), map[string]presence{}
}

func (c *census) note(e *entry.Entry) {
	if e == nil {
		return
	}
	c.records++
	// The first record's names serve messages.
	if c.all || c.records == 1 {
		c.noteNames(e)
	}
	if len(c.waiting) > 0 {
		c.waiting = slices.DeleteFunc(c.waiting, func(path []string) bool {
			found := find(entry.Nested(e), path)
			return found != unseen && c.raise(keyOf(path...), "", found) == filled
		})
	}
}

func (c *census) noteNames(e *entry.Entry) {
	at := 0
	for name, value := range e.All() {
		if at == len(c.recent) {
			c.recent = append(c.recent, sighted{})
		}
		if known := &c.recent[at]; known.name != name || known.presence != filled && known.presence < presenceOf(value) {
			*known = sighted{name, c.raise(keyOf(name), name, presenceOf(value))}
		}
		at++
	}
}

func find(value entry.Value, path []string) (found presence) {
	if len(path) == 0 {
		return presenceOf(value)
	}
	for item := range value.Values() {
		if inner, there := item.Entry().Lookup(path[0]); there {
			found = max(found, find(inner, path[1:]))
		}
	}
	return found
}

// raise notes a presence, and returns the highest so far.
func (c *census) raise(key, name string, found presence) presence {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.seen[key]
	if before == unseen && len(c.seen) == maxNames {
		return filled
	}
	if before == unseen && found != unseen && name != "" {
		c.order = append(c.order, strings.Clone(name))
	}
	if found > before {
		c.seen[key] = found
	}
	return max(before, found)
}

func (c *census) of(path []string) presence {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.seen[keyOf(path...)]
	if found == unseen && len(c.seen) == maxNames {
		return filled
	}
	return found
}

func (c *census) names() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.order)
}

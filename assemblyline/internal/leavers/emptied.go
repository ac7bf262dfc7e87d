package leavers

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/store"
)

// FeedsKey is where the state has a mark for each part of the source that had entries at the last run whose deletes were allowed.
var FeedsKey = store.Key{Kind: store.Feeds}

// Parts notes which parts of a source had entries, where one may be empty while the whole is not: each of several feeds, each
// file that a loop reads for a prune, and each member of a zip or sheet of a workbook. The zero Parts has none, and is safe for concurrent use.
type Parts struct {
	mu         sync.Mutex
	hadEntries map[string]bool
}

// HasParts reports whether the line's source may have several parts.
func HasParts(line *program.Line) bool {
	return len(line.Feed) > 1 || slices.ContainsFunc(line.Steps, func(s *program.Step) bool { return s.ReadsFilesToPrune })
}

// FeedEnded notes a feed that was read to its end. One that passes on only the news is often empty, and does not count.
func (p *Parts) FeedEnded(line *program.Line, feed *program.Step, hadEntries bool) {
	if len(line.Feed) > 1 && feed.Resume == nil && !feed.Traits.Consumes {
		p.note("the feed "+feed.Label, hadEntries)
	}
}

// LoopEnded notes a pass that a loop with [program.Step.ReadsFilesToPrune] has made to its end.
func (p *Parts) LoopEnded(place program.Target, hadEntries bool) {
	if file := fileName(place); file != "" {
		p.note("the file "+file, hadEntries)
	}
}

// DependsOnTables reports whether deletes may follow from what the tables of a step's source lack.
func DependsOnTables(line *program.Line, s *program.Step) bool {
	return s.Snapshot != nil || s.ReadsFilesToPrune || s.Verb == program.Iterate && len(line.Inferrers) > 0
}

// TablesEnded notes the tables of a file that was read to its end, and whether each had entries.
func (p *Parts) TablesEnded(place program.Target, tables map[string]bool) {
	for table, hadEntries := range tables {
		p.note("the table "+fileName(place)+"["+table+"]", hadEntries)
	}
}

// fileName returns a local file's path, or a remote one's address.
func fileName(place program.Target) string { return cmp.Or(place.Path, place.System) }

// Any reports whether a part has been noted.
func (p *Parts) Any() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.hadEntries) > 0
}

func (p *Parts) note(name string, hadEntries bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	put(&p.hadEntries, name, hadEntries || p.hadEntries[name])
}

// Compare names a part that is empty and was not, and returns the marks to store if the deletes are allowed all the same.
func (p *Parts) Compare(stored map[string][]byte) (emptied string, marks []connector.Mark) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		had, read := p.hadEntries[name]
		if !had {
			marks = append(marks, connector.Mark{Key: name})
		}
		if !had && read {
			emptied = name
		}
	}
	for name, had := range p.hadEntries {
		if had && stored[name] == nil {
			marks = append(marks, connector.Mark{Key: name, Value: []byte{1}})
		}
	}
	return emptied, marks
}

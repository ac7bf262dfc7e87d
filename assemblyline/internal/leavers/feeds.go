package leavers

import (
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/store"
)

// FeedsKey is where the state has a mark for each feed that had entries at the last run whose deletes were allowed.
var FeedsKey = store.Key{Kind: store.Feeds}

// CompareFeeds returns a feed that is empty and was not, and the marks to store if the deletes are allowed all the same.
// hadEntries has the feeds that were read to their end. A line's only feed needs no memory, and one that passes on only
// the news is often empty.
func CompareFeeds(line *program.Line, stored map[string][]byte, hadEntries map[*program.Step]bool) (emptied string, marks []connector.Mark) {
	for _, feed := range line.Feed {
		had, read := hadEntries[feed]
		if !read || len(line.Feed) == 1 || feed.Resume != nil || feed.Traits.Consumes || had == (stored[feed.Label] != nil) {
			continue
		}
		if had {
			marks = append(marks, connector.Mark{Key: feed.Label, Value: []byte{1}})
		} else {
			emptied, marks = feed.Label, append(marks, connector.Mark{Key: feed.Label})
		}
	}
	return emptied, marks
}

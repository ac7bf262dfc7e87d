package connector

import (
	"context"
	"strconv"

	"github.com/loopline/loopline/entry"
)

// Record is an entry together with what its system knows about it.
type Record struct {
	// Entry is the receiver's to change. An iterator may leave it nil to pass on Marks alone.
	Entry *entry.Entry
	// Original is the row as it was written, if [Env.WantsOriginals] is set and Entry may differ from that.
	Original *entry.Entry
	// ID tells the entry from all others of its [Identifier.System], and is the same whenever the entry is read or
	// written: a primary key, a normalised DN. It is needed from a connection in the modes Update and Delete.
	ID string
	// Place says where the entry stands, for messages.
	Place Place
	// Progress is set by a source that resumes or consumes.
	Progress *Progress
	// Dropped is set in the result of an add that the system passed over without an error, as a trigger may. It is not counted.
	Dropped bool
}

// SourceError is the error of a source that fails before its first record. The engine takes Source as the error's place.
type SourceError struct {
	Source string
	Err    error
}

// Error names the source and the cause.
func (e *SourceError) Error() string { return e.Source + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *SourceError) Unwrap() error { return e.Err }

// Place is a spot in a source: a file and a line, or a key with no line.
type Place struct {
	Source string
	Line   int
}

// String returns "source:line", or whichever of the two is known.
func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.Source
	case p.Source == "":
		return "line " + strconv.Itoa(p.Line)
	default:
		return p.Source + ":" + strconv.Itoa(p.Line)
	}
}

// Iterable is a [Conn] that can be read through.
type Iterable interface {
	// Iterate starts a reading. Entries that the run writes afterwards do not join it.
	Iterate(ctx context.Context) (Iterator, error)
}

// Iterator is one reading. It may also be [parsers.Columned] or [Sizer]. It is closed before its [Conn].
type Iterator interface {
	// Next returns the next record, and returns promptly when ctx ends. A feed's Next runs on a goroutine of
	// its own, ahead of the Flow.
	//
	// [io.EOF] means that the source was read whole, and nothing else may cause it. After a
	// [*parsers.BadRecord] reading goes on. Any other error means a broken source. With an error, the
	// record's Place says where it lies; the engine puts that before the message.
	Next(ctx context.Context) (Record, error)
	Close() error
}

// Sizer is an [Iterator] that knows how far it has come, for a progress bar.
type Sizer interface {
	// Fraction returns a number from 0 to 1, or a negative one if it is unknown. It is called between reads.
	Fraction() float64
}

// Repeater is a [Conn] that can say whether reading it is free of effects.
type Repeater interface {
	// Repeatable reports whether it may be read ahead and read again, and then gives the same: a file, not a pipe.
	Repeatable() bool
}

// Finder is a [Conn] that can look entries up.
type Finder interface {
	// Find returns every match, in a stable order. A value that the attribute cannot hold matches nothing.
	Find(ctx context.Context, link Link) ([]Record, error)
}

// BatchFinder is a [Finder] that can answer many links in few round trips.
type BatchFinder interface {
	// FindAll returns for each link what Find would. Each link is one group of Equals criteria with one value each,
	// on the same attributes in the same order. After an error the engine asks for them one at a time.
	FindAll(ctx context.Context, links []Link) ([][]Record, error)
}

// Pager is a [Conn] that can be read by limit and offset, in a stable order.
type Pager interface {
	// Page returns at most page.Limit entries. A failed read is an error, never a short page.
	Page(ctx context.Context, page Page) ([]*entry.Entry, error)
}

// Page asks for one page.
type Page struct {
	Limit, Offset int
	// Execution is the same for all pages of one reading, and new for each reading.
	Execution string
}

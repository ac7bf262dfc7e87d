// Package ability has the optional interfaces that only the built-in connectors implement. They serve the engine's batching, its
// files and its line tests, and may change with those, so they are no part of package connector.
package ability

import (
	"context"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Related is a [connector.Predictor] that knows what ties its entries to those of other systems, as foreign keys do. Buffered writes
// to two systems that have no tie in common may be sent in either order. Without Related, they keep their order.
type Related interface {
	// Ties calls tie for each that the change has. It reports false if the change may depend on any other.
	Ties(ctx context.Context, change *connector.Change, tie func(Tie)) (known bool)
	// Cascades reports whether the change may alter other entries than its own, as an exception to what a [connector.Predictor] promises.
	Cascades(ctx context.Context, change *connector.Change) bool
}

// Tie is something that changes to several systems may have in common, such as one value of a foreign key.
type Tie struct {
	// Relation is the same in all systems that take part in it.
	Relation string
	// Key is the same for values that may be equal. An empty one stands for all values.
	Key string
}

// Twinner is a [connector.Predictor] whose batches may run while the Flow goes on.
type Twinner interface {
	// Twin returns a connection with the same abilities and the same [connector.Transaction], which another goroutine may use beside
	// this one. It is not closed. After one of its writes has failed, the transaction must be able to Undo, whatever was
	// asked of it meanwhile.
	Twin() connector.Conn
}

// Foreteller is a [connector.Predictor] whose writes may be held back though they ask for a reply.
type Foreteller interface {
	// Foretell returns the reply that the change will get, or nil if it cannot tell. Attributes with other names may be null
	// in it; nil names all. behind says that earlier changes to its System have yet to be made.
	Foretell(ctx context.Context, change connector.Change, names []string, behind bool) *entry.Entry
}

// Splicer is an [connector.Applier] whose adds can be encoded on many goroutines at once.
type Splicer interface {
	// Document returns what the adds go to, or nil if each must go by itself for now.
	Document() Document
}

// Document takes entries that are encoded already. It is comparable, and the same for all connections to one file.
type Document interface {
	// NewEncoder is that of a [parsers.Splicer].
	NewEncoder() parsers.Encoder
	// Splice adds so many records. Its error fails the run.
	Splice(records []byte, count int) error
}

// Concealer is a connection whose target others may read unless it is told otherwise, as a new file is.
type Concealer interface {
	// Conceal is called before the write of an entry that holds the value of a secret attribute, under whatever name.
	Conceal()
}

// Forgoer is a connection to which an add that failed differs from none, as a file is not to be emptied for it.
type Forgoer interface {
	// Forgo is called when a step that was to add has failed, perhaps before it had an entry to give.
	Forgo()
}

// Replacer is a connection whose adds take the place of all that its target held.
type Replacer interface {
	// Exists reports whether there is anything to replace.
	Exists(ctx context.Context) (bool, error)
}

// RuleKnower is a [connector.Connector] that knows some of its system's rules without asking it. A test of a line, which has no system,
// follows those.
type RuleKnower interface {
	// KnownRule is [connector.Comparer.Rule] with no I/O. It is the zero Rule where nothing is known.
	KnownRule(attribute string) connector.Rule
}

// LeaverSeeder is a [connector.Connector] of a line's test, some of whose entries stand for leavers that the line has marked.
type LeaverSeeder interface {
	Leavers() []Leaver
}

// Leaver is an entry that prune.set has marked. Age is how long ago that was.
type Leaver struct {
	Record connector.Record
	Age    time.Duration
}

// Tabled is a [connector.Iterator] whose source may hold several tables, as a zip's members and a workbook's sheets are.
type Tabled interface {
	// Tables is called after the last read. It says of each table, by its name within the source, whether it had entries.
	Tables() map[string]bool
}

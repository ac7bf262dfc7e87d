package connector

import (
	"context"

	"github.com/loopline/loopline/entry"
)

// Change is one write, as data.
type Change struct {
	Operation entry.Operation
	// Entry is what an add writes. A null attribute gets no value. The connector must neither change nor keep it,
	// and cannot count on its values having been through [Rule.Hold].
	Entry *entry.Entry
	// Target is the record that a modify or a delete applies to, as Find or Iterate gave it.
	Target Record
	// Edits are the attributes that a modify changes.
	Edits []Edit
	// Link is what the step looked for, if it has a link.
	Link Link
	// Reply asks for the entry as the target holds it afterwards.
	Reply bool
	// Foretold is set only for the built-in SQL connector, which predicts a reply. The change is undone unless that proves right.
	Foretold *entry.Entry
}

// Edit is the change of one attribute.
type Edit struct {
	Name string
	// Old and New are all of its values before and after. A null New clears it.
	Old, New entry.Value
	// Added and Removed are the values that differ. With neither, only replacing gives New: it differs in letter
	// case alone, or cannot be read back.
	Added, Removed []entry.Value
}

// Applier is a [Conn] that can write.
type Applier interface {
	// Apply makes one change. After an add or a modify, the result has the entry's ID in the modes that need one,
	// and its Entry if change.Reply is set. A write whose outcome is unknown is [*InDoubt], and is not sent again.
	Apply(ctx context.Context, change Change) (Record, error)
}

// Stager is an [Applier] whose adds cannot be undone, but can wait until it is known that their cycle has not failed.
type Stager interface {
	// Stage returns the error that adding the entry would, and writes nothing. It must neither change nor keep the entry.
	Stage(ctx context.Context, e *entry.Entry) (Sink, error)
}

// Sink takes staged entries. It is comparable, the same for all entries of one file, and outlasts its [Conn]. For each
// staged entry, one of its methods is called once.
type Sink interface {
	// Write adds the entry. Its error fails the run.
	Write(e *entry.Entry) error
	// Drop says that one staged entry will not come.
	Drop()
}

// BatchApplier is an [Applier] that can make many changes at once. A step with "each" sends its entries so, even
// none, and so does the engine with the writes that it held back for a [Predictor].
type BatchApplier interface {
	// ApplyAll has the effect of Apply on each change in order, and returns what Apply would. If it knows
	// which change was refused, its error is a [*BatchError].
	ApplyAll(ctx context.Context, changes []Change) ([]Record, error)
}

// BatchError says which change of a batch was refused.
type BatchError struct {
	Index int
	Err   error
}

// Error returns the cause.
func (b *BatchError) Error() string { return b.Err.Error() }

// Unwrap returns the cause.
func (b *BatchError) Unwrap() error { return b.Err }

// Caller is a [Conn] that can send a request.
type Caller interface {
	// Call returns the answer, which may be empty.
	Call(ctx context.Context, request *entry.Entry) (*entry.Entry, error)
}

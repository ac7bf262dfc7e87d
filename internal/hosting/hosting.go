// Package hosting has what the loopline command needs of a line, and no other program does.
package hosting

import (
	"context"
	"database/sql"
	"errors"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// FromFile is what is known of a line because it was loaded from a file.
type FromFile struct {
	// Requests says that the line's entries are requests, so that it is checked as if it had a feed.
	Requests bool
	// Uses gives, by the address of a step's Connector field, the name of the connector that the step uses. It covers
	// the lines that this one calls, and leaves out a step that has a type of its own.
	Uses map[*connector.Connector]string
	// Filters gives, by a connector's identity, its conditions and queries as they are written.
	Filters map[string]string
	// Definitions gives, by a variable's name, a digest of its value as it is written.
	Definitions map[string]string
}

// Command is a part of a run's options. Line is assemblyline.Line, whose package imports this one.
type Command[Line any] struct {
	// Workers run the batches of a flowControl with processes. Without them it uses threads.
	Workers Workers[Line]
	// CheckAnswer sees what each respond step has mapped. Its error fails that step, so that a cycle whose answer
	// could not be sent is undone.
	CheckAnswer func(answer *entry.Entry) error
}

// Workers takes the batches of a flowControl with processes to other processes, each of which has a [Worker].
// They use a queue in the state database.
type Workers[Line any] interface {
	// Line returns the line as the workers have it, which may lack values that were set for this run. Variables that
	// differ from it go with each batch. Connector settings never do, so a run in which those differ is refused.
	Line() (*Line, error)
	// Run has one worker commit a batch, and returns its outcome. It is called from several goroutines. Once halted
	// reports true it should halt the worker, and may return neither an outcome nor an error if the batch will never commit.
	Run(ctx context.Context, batch []byte, halted func() bool) (outcome []byte, err error)
}

// Attempt is a queue's part in one try at a batch.
type Attempt interface {
	// Begin is called first, in each PostgreSQL transaction that the worker has.
	Begin(ctx context.Context, tx *sql.Tx) error
	// Halted ends the batch after the cycle in hand. The run sends the rest again, unless it is stopping.
	Halted() bool
	// Complete is called in the state database's transaction, before anything commits. That transaction commits last, so
	// an outcome that is stored in it exists only if the batch's writes do. An error undoes the batch.
	Complete(ctx context.Context, tx *sql.Tx, outcome []byte) error
}

// ErrBatchFormat is returned by [Worker.Run] for a batch from another release.
var ErrBatchFormat = errors.New("the run and the worker are of different Loopline releases")

// Worker runs the steps after a line's flowControl for one run in another process. It is used from one goroutine.
type Worker interface {
	// Run runs a batch and commits it. Cycles that fail are part of the outcome; an error means that the batch should be tried again.
	Run(ctx context.Context, batch []byte, attempt Attempt) error
	// Close closes the connections. A later Run opens them again.
	Close() error
}

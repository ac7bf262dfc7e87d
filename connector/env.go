package connector

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/loopline/loopline/entry"
)

// Env is what a run gives to [Connector.Open].
type Env struct {
	// Mode is what the step will do with the connection. A delta step has Update and Delete.
	Mode Mode
	// Attributes are the names that the step reads or, if it writes, the names that its map and link give. A source
	// may leave out the others, and passes over names that it lacks. Nil means all, or not known; so does a "*"
	// among them, beside which the names only matter to a system that has attributes that it gives on request alone.
	Attributes []string
	// Mentioned is set for a step that copies whole entries. It has the names that the line reads afterwards, which may as
	// well be another source's. A system that gives some attributes on request alone asks for those of these names too.
	Mentioned []string
	// Needed has the names that the line takes to be there. The engine checks them against the first record's columns, so a source
	// that goes on under another header must break if that lacks one which the first had.
	Needed []string
	// Kinds has the kinds that the maps of a step which writes give its attributes, where a conversion or a literal tells.
	Kinds map[string]entry.Kind
	// Feed is set for the line's feed. It is read on its own goroutine, and sees only what is committed.
	Feed bool
	// DryRun forbids any change, such as creating a file or a table. The engine makes no write.
	DryRun bool
	// ByParams means that the step's params chose some of the settings.
	ByParams bool
	// Reply means that the step maps what the system answers, so it can see what became of a request.
	Reply bool
	// InfersDeletes means that the run may delete what its sources lack, so a [Witness] must vouch for what is read.
	InfersDeletes bool
	// WantsOriginals means that failed rows go back to their sender: see [Record.Original].
	WantsOriginals bool
	// NotWhole, if set, is told why a source may lack entries that it should have given. The run then ends as partial.
	NotWhole func(reason string)
	// Dir is the folder at which relative paths start; empty is the working directory.
	Dir string

	Stdin io.Reader
	// Stdout may be written from any goroutine.
	Stdout io.Writer
	Logger *slog.Logger
	// NoteFile, if set, is to be told of each file that is read, by the name that its records' places have. Any goroutine may call it.
	NoteFile func(name string, size int64, sha256 []byte)

	// Host holds what connections share. Reach it through [Share] and [Join].
	Host Host
}

// Path resolves a path from the settings.
func (e Env) Path(path string) string {
	if e.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Dir, path)
}

// Host keeps a run's resources and transactions by key. The engine implements it, and so does connectortest.
type Host interface {
	Share(key string, open func() (Resource, error)) (Resource, error)
	Join(key string, open func() (Transaction, error)) (Transaction, error)
}

// Share returns the run's one resource for a key, and opens it if it is the first to ask. All fibers get the same
// one, so it must be safe for concurrent use. Start the key with the connector's type.
func Share[R Resource](env Env, key string, open func() (R, error)) (R, error) {
	shared, err := env.Host.Share(key, func() (Resource, error) { return open() })
	return as[R](key, shared, err)
}

// Join returns this fiber's one transaction for a key, and opens it if it is the first to ask. Call it in
// [Connector.Open]: the engine then takes the connection's writes for ones that it can undo.
func Join[T Transaction](env Env, key string, open func() (T, error)) (T, error) {
	joined, err := env.Host.Join(key, func() (Transaction, error) { return open() })
	return as[T](key, joined, err)
}

func as[R Resource](key string, resource Resource, err error) (R, error) {
	typed, ok := resource.(R)
	if err == nil && !ok {
		kind, _, _ := strings.Cut(key, " ")
		err = fmt.Errorf("two kinds of connector share one key, which starts with %q", kind)
	}
	return typed, err
}

// Resource is something that lasts until the run ends, such as a pool of sockets or a file's writer. It may also be
// a [Flusher], a [Publisher] or a [Witness].
type Resource interface {
	// Close discards whatever is not committed or published. Transactions close before other resources.
	Close() error
}

// Flusher is a [Resource] that buffers writes that cannot be undone.
type Flusher interface {
	// Flush is called at each commit. With durable set, state is saved next, so what was written must reach the disk.
	Flush(ctx context.Context, durable bool) error
}

// Publisher is a [Resource] whose writes appear only when the run ends well, as those to a replaced file do.
type Publisher interface {
	// Pending reports whether anything waits to be published. If so, state and settling wait too.
	Pending() bool
	// Prepare does all that may fail, such as ending the document and syncing it, and Publish then makes it appear.
	// Neither is called after a run that failed or was interrupted.
	Prepare(ctx context.Context) error
	Publish(ctx context.Context) error
}

// Witness is a [Resource] that knows whether the sources which were read to their end were whole.
type Witness interface {
	// Incomplete is asked when deletes are due. It says which source was not whole and why, such as a file that has
	// grown since, or returns "". It then forgets the readings so far. A source that was written to less than quiet ago
	// may only be pausing, so Incomplete first waits for the rest of that time.
	Incomplete(quiet time.Duration) string
}

// Transaction is a [Resource] whose writes can be undone. It belongs to one fiber, begins when it is first needed,
// and goes on after each Commit.
//
// The engine sets a savepoint before a cycle first uses it, and a further one for each part that may be undone alone.
// Most see no write, so Savepoint and Release should put off their I/O until one comes.
type Transaction interface {
	Resource
	// Savepoint pushes a savepoint.
	Savepoint(ctx context.Context) error
	// Release pops a savepoint, and keeps the writes since.
	Release(ctx context.Context) error
	// Undo pops a savepoint, and drops the writes since. It also mends a transaction that a failed statement has
	// spoilt. If it fails, all since the last Commit is lost, and the run fails.
	Undo(ctx context.Context) error
	// Verify reports what Commit would refuse, such as a deferred constraint. It is called at the end of each cycle.
	Verify(ctx context.Context) error
	// Commit makes all writes durable, and drops all savepoints.
	Commit(ctx context.Context) error
}

package assemblyline

import (
	"context"
	"database/sql"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/exec"
	"github.com/loopline/loopline/assemblyline/internal/lanes/remote"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/sqltx"
)

// Workers takes the batches of a [FlowControl] with Processes to other processes, each of which has a [Worker].
// The loopline command has one that uses a queue in the state database.
type Workers interface {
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
var ErrBatchFormat = remote.ErrFormat

// Worker runs the steps after a line's flowControl for one run in another process. It is used from one goroutine.
type Worker struct{ worker *remote.Worker }

// Worker checks the line, and returns a worker for it. Of the options, it takes the Logger. Connections open with the first batch.
func (l *Line) Worker(options Options) (*Worker, error) {
	compiled, err := l.compile()
	if err != nil {
		return nil, err
	}
	if !usesProcesses(compiled) || !sqltx.IsPostgres(l.State) {
		return nil, errors.New("workers need a flowControl with processes, and a state in PostgreSQL")
	}
	settled, err := Options{Logger: options.Logger}.settle(compiled)
	return &Worker{exec.NewWorker(compiled, settled)}, err
}

// Run runs a batch and commits it. Cycles that fail are part of the outcome; an error means that the batch should be tried again.
func (w *Worker) Run(ctx context.Context, batch []byte, attempt Attempt) error {
	return w.worker.Run(ctx, batch, attempt)
}

// Close closes the connections. A later Run opens them again.
func (w *Worker) Close() error { return w.worker.Close() }

func usesProcesses(line *program.Line) bool {
	return line.Split != nil && line.Split.Fibers.Processes > 0
}

// settleWorkers makes sure that the workers would do what threads would.
func (o Options) settleWorkers(line *program.Line) (*remote.Workers, error) {
	if o.Workers == nil || !usesProcesses(line) || o.DryRun || o.Preview || o.Watch.Trace != nil {
		return nil, nil
	}
	copied, err := o.Workers.Line()
	if err != nil {
		return nil, report.Faults{{Message: err.Error()}}
	}
	theirs, err := copied.compile()
	if err != nil {
		return nil, err
	}
	var faults program.Faults
	for _, s := range line.Steps {
		if s.InFiber && s.Connector != nil && (s.ID >= len(theirs.Steps) || !settings.Equal(s.Connector, theirs.Steps[s.ID].Connector)) {
			faults.Add(nil, "a value that was set for this run changes the connector of %s, which runs on workers, and connector settings "+
				"never enter the queue: take the variable through params, or give the value to the run and the workers in their environment", s.Label)
		}
	}
	if faults.List != nil {
		return nil, faults.List
	}
	return &remote.Workers{Run: o.Workers.Run, Vars: theirs.Root.Home.Vars}, nil
}

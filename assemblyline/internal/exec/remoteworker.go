package exec

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/commit"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/parsers"
)

// errGiveBack ends a batch before a cycle that lost a conflict. The earlier ones can only commit with the batch's outcome.
const errGiveBack control = "the rest of the batch goes back to the run"

// Attempt is what a queue does around one try at a batch.
type Attempt interface {
	Begin(ctx context.Context, tx *sql.Tx) error
	Halted() bool
	Complete(ctx context.Context, tx *sql.Tx, outcome []byte) error
}

// Worker runs the batches of one run, one at a time, and keeps its connections between them.
type Worker struct {
	Line    *program.Line
	Options Options
	session *session
}

// session is a worker from the opening of its connections until it closes them, which it does after any failed attempt.
type session struct {
	threadLane
	ctx     context.Context
	cancel  context.CancelFunc
	release func()
	stateTx *sqltx.Tx
	output  bytes.Buffer
	// changed has the variables that are not as declared.
	changed []wireVar
}

// outbox gathers a batch's failures for the run, which keeps the rejects. It is safe for concurrent use.
type outbox struct {
	mu       sync.Mutex
	item     int
	failures []wireFailure
}

// Run runs a batch and commits it, or else returns an error and commits nothing to the state database.
func (w *Worker) Run(ctx context.Context, data []byte, attempt Attempt) error {
	batch, err := decodeWire[wireBatch](data)
	if err != nil {
		return err
	}
	if w.session == nil {
		w.session = newSession(w.Line, w.Options)
	}
	s := w.session
	detach := context.AfterFunc(ctx, s.cancel)
	err = s.protect(func() error { return s.runBatch(batch, attempt) })
	if cancelled := !detach(); cancelled || err != nil {
		s.lost = true // so that closing commits nothing
		_ = w.Close() // the attempt's error says more
	}
	return s.secrets.Error(err)
}

// Close closes the connections.
func (w *Worker) Close() error {
	s := w.session
	if w.session = nil; s == nil {
		return nil
	}
	defer s.release()
	defer s.cancel()
	return s.secrets.Error(firstOf(s.close(s.closing), s.protect(s.resources.Close)))
}

func newSession(line *program.Line, options Options) *session {
	s := &session{}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	options.Stdout = &s.output
	r, release := newRun(s.ctx, line, options)
	r.outbox = &outbox{}
	s.fiber, s.release = r.mainFiber(), release
	s.isLane = true
	return s
}

func (s *session) runBatch(batch *wireBatch, attempt Attempt) error {
	items, err := s.itemsOf(batch)
	if err == nil {
		err = s.begin(batch, attempt)
	}
	if err != nil {
		return err
	}
	var result wireOutcome
	var ended error
	for i := 0; i < len(items) && ended == nil && !attempt.Halted(); i++ {
		s.outbox.item = i
		recorded := len(s.outbox.failures)
		ended = s.redoing(s.ctx, items[i], func() error {
			if s.outbox.failures = s.outbox.failures[:recorded]; i > 0 {
				return errGiveBack
			}
			return nil
		})
		if errors.Is(ended, errGiveBack) {
			ended = nil
			break
		}
		result.Items = append(result.Items, wireItemOutcome{items[i].outcome, items[i].tainted, items[i].found})
	}
	if s.lost || s.ctx.Err() != nil {
		return firstOf(ended, errors.New("the batch was cut off"))
	}
	if result.EndsRun = errors.Is(ended, errEndOfRun); ended != nil && !result.EndsRun {
		result.Error = new(s.errorToWire(ended))
	}
	return s.complete(&result, attempt)
}

func (s *session) itemsOf(batch *wireBatch) ([]*item, error) {
	sources := []*reading{nil}
	for _, source := range batch.Sources {
		r := &reading{step: s.line.Steps[source.Step]}
		if source.HasColumns {
			r.columns = append([]string{}, source.Columns...)
		}
		sources = append(sources, r)
	}
	items := make([]*item, len(batch.Items))
	for i, sent := range batch.Items {
		work, err := entrycodec.Decode(sent.Work)
		if err != nil {
			return nil, err
		}
		it := &item{from: sources[sent.Source], number: sent.Number, work: work, tainted: sent.Tainted, copied: sent.Copied}
		work.Partial = sent.Partial
		if it.Place = sent.Place; sent.New {
			it.change = &delta.Change{Operation: entry.Add}
		}
		if sent.Trouble != "" {
			it.trouble = errors.New(sent.Trouble)
		}
		items[i] = it
	}
	return items, nil
}

// begin makes the fiber the one that the batch is for, and begins its transactions.
func (s *session) begin(batch *wireBatch, attempt Attempt) (err error) {
	s.scope.Fiber, s.failures.cycles = batch.Fiber, batch.Failed
	if !sameVars(s.changed, batch.Vars) {
		s.revertVars(s.changed)
		if err := s.applyVars(batch.Vars); err != nil {
			return err
		}
		s.changed = batch.Vars
	}
	if s.stateTx == nil {
		if err := s.open(s.ctx); err != nil {
			return err
		}
		if s.stateTx, err = sqltx.Join(s.ctx, s.env(s.line.Root, &host{fiber: s.fiber, txs: s.txs}), s.line.State); err != nil {
			return err
		}
	}
	for joined := range s.txs.All() {
		if tx, ok := joined.(*sqltx.Tx); ok && tx.Pool().Postgres() {
			if err := s.lend(tx, attempt.Begin); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) lend(tx *sqltx.Tx, use func(context.Context, *sql.Tx) error) error {
	ctx, done := tx.Pool().Bound(s.ctx, 0)
	defer done()
	return tx.Pool().Explain(ctx, tx.WithSQLTx(ctx, func(lent *sql.Tx) error { return use(ctx, lent) }))
}

// complete hands over the outcome, and then commits. The state database commits last, so an outcome that is stored is true.
func (s *session) complete(result *wireOutcome, attempt Attempt) error {
	if err := firstOf(s.putOffCommit(), firstOf(s.resources.Flush(s.ctx, true), s.out.Flush())); err != nil {
		return err
	}
	if s.line.Usage.Effects&code.ChangesVars != 0 {
		changed, _, err := s.changedVars(s.line.Root.Home.Vars)
		if err != nil {
			return err
		}
		if result.VarsChanged = !sameVars(changed, s.changed); result.VarsChanged {
			result.Vars, s.changed = changed, changed
		}
	}
	s.surrenderLinks(result)
	result.Tally, s.tally = s.tallyToWire(&s.tally), newTally(s.line)
	result.Failures, s.outbox.failures = s.outbox.failures, nil
	result.Output = slices.Clone(s.output.Bytes())
	s.output.Reset()
	outcome, err := encodeWire(result)
	if err == nil {
		err = s.lend(s.stateTx, func(ctx context.Context, tx *sql.Tx) error { return attempt.Complete(ctx, tx, outcome) })
	}
	if err != nil {
		return err
	}
	return s.txs.Commit(s.closing, s.stateTx, func() error { return nil })
}

// putOffCommit is a commit on a worker: the work so far can no longer be undone, and becomes durable with its batch.
func (f *fiber) putOffCommit() error {
	f.dropWrites(0, func(*commit.Tx) bool { return false })
	if err := f.txs.Keep(f.closing, 1); err != nil {
		return f.lose(err)
	}
	return f.finishEffects()
}

// postFailure is reject on a worker.
func (r *run) postFailure(failure *report.StepError, record *entry.Entry, isCycle bool) {
	sent := wireFailure{Error: r.errorToWire(failure), IsCycle: isCycle}
	if record != nil {
		sent.Record = entrycodec.Append(nil, record)
	}
	if bad, ok := errors.AsType[*parsers.BadRecord](failure); ok {
		sent.Raw = bad.Raw
	}
	r.outbox.mu.Lock()
	defer r.outbox.mu.Unlock()
	sent.Item = r.outbox.item
	r.outbox.failures = append(r.outbox.failures, sent)
}

package remote

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/hosting"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/parsers"
)

// errGiveBack ends a batch before a cycle that lost a conflict. The earlier ones can only commit with the batch's outcome.
const errGiveBack errs.Control = "the rest of the batch goes back to the run"

// Worker runs the batches of one run, one at a time, and keeps its connections between them.
type Worker struct {
	// Start returns a fiber that prints to stdout and hands its failures to post, and the function that ends its run.
	Start   func(ctx context.Context, stdout io.Writer, post func(reject rejects.Reject, isCycle bool)) (*Fiber, func() error)
	session *session
}

// session is a worker from the opening of its connections until it closes them, which it does after any failed attempt.
type session struct {
	*Fiber
	ctx     context.Context
	cancel  context.CancelFunc
	end     func() error
	stateTx *sqltx.Tx
	output  bytes.Buffer
	// changed has the variables that are not as declared.
	changed []wireVar

	// mu guards the batch's failures, which the elements of a parallel loop may post at once.
	mu       sync.Mutex
	item     int
	failures []wireFailure
}

// Run runs a batch and commits it, or else returns an error and commits nothing to the state database.
func (w *Worker) Run(ctx context.Context, data []byte, attempt hosting.Attempt) error {
	batch, err := decodeWire[wireBatch](data)
	if err != nil {
		return err
	}
	if w.session == nil {
		s := &session{}
		s.ctx, s.cancel = context.WithCancel(context.Background())
		s.Fiber, s.end = w.Start(s.ctx, &s.output, s.post)
		w.session = s
	}
	s := w.session
	detach := context.AfterFunc(ctx, s.cancel)
	err = s.runBatch(batch, attempt)
	if cancelled := !detach(); cancelled || err != nil {
		_ = s.Gate.Unit.Lose(err) // so that closing commits nothing
		_ = w.Close()             // the attempt's error says more
	}
	return s.Secrets.Error(err)
}

// Close closes the connections.
func (w *Worker) Close() error {
	s := w.session
	if s == nil {
		return nil
	}
	w.session = nil
	defer s.cancel()
	return s.Secrets.Error(errs.First(s.Close(), s.end()))
}

func (s *session) runBatch(batch *wireBatch, attempt hosting.Attempt) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	items, err := s.itemsOf(batch)
	if err == nil {
		err = s.begin(batch, attempt)
	}
	if err != nil {
		return err
	}
	var result wireOutcome
	ended := s.checkTargets()
	if ended == nil {
		result.Items, ended = s.runItems(items, batch.Items, attempt)
	}
	if s.Gate.Unit.Lost() || s.ctx.Err() != nil {
		return errs.First(ended, errors.New("the batch was cut off"))
	}
	result.EndsRun = errors.Is(ended, errs.EndOfRun)
	if ended != nil && !result.EndsRun {
		result.Error = new(s.errorToWire(ended))
	}
	return s.complete(&result, attempt)
}

// checkTargets refuses, before any write, a target to which two workers could add one key. What params choose is checked when
// it is first used, and so is a target that cannot be asked now.
func (s *session) checkTargets() error {
	for _, step := range s.Line.Steps {
		if c := s.Gate.Conns.Of(step); c != nil {
			if err := s.Gate.Keys.CheckUnique(s.ctx, c); errs.IsFatal(err) {
				return fmt.Errorf("%s: %w", step.Label, err)
			}
		}
	}
	return nil
}

// runItems returns the outcomes of the items that it came to, and what ends the run.
func (s *session) runItems(items []*source.Item, sent []wireItem, attempt hosting.Attempt) (outcomes []wireItemOutcome, ended error) {
	// The items before aloneUntil go one by one. So do all where a prune must know what each one linked first.
	aloneUntil := len(items)
	batcher, ok := s.Fiber.Fiber.(lanes.Batcher)
	if ok && len(items) > 1 && !slices.ContainsFunc(s.Line.Inferrers, func(step *program.Step) bool { return step.Prune != nil }) {
		aloneUntil = 0
		defer batcher.StartBatch(items)()
	}
	stops := func(*source.Item) bool {
		s.item++
		return attempt.Halted()
	}
	for i := 0; i < len(items) && ended == nil && !attempt.Halted(); i = len(outcomes) {
		done, alone := 1, 0
		if i >= aloneUntil {
			recorded := len(s.failures)
			s.item = i
			done, alone, ended = batcher.Together(s.ctx, items[i:], stops)
			if done == 0 {
				s.failures = s.failures[:recorded]
			}
			aloneUntil = i + done + alone
		} else {
			s.Tracker.LinkedElsewhere(sent[i].Firsts)
			ended = s.runItem(i, items[i])
			if errors.Is(ended, errGiveBack) {
				return outcomes, nil
			}
		}
		for _, it := range items[i : i+done] {
			outcome := wireItemOutcome{Outcome: it.Outcome, Faulted: len(it.Lane.Faults.Steps) > 0, Firsts: s.Tracker.Firsts()}
			if it.Change != nil {
				outcome.Change = it.Change.Outcome()
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, ended
}

func (s *session) runItem(index int, it *source.Item) error {
	s.item = index
	s.Tracker.Checkpoint()
	recorded := len(s.failures)
	return lanes.Redoing(s.ctx, s.Fiber, it, nil, func() error {
		s.failures = s.failures[:recorded]
		if index > 0 {
			return errGiveBack
		}
		return nil
	})
}

func (s *session) itemsOf(batch *wireBatch) ([]*source.Item, error) {
	sources := []*source.Reading{nil}
	for _, sent := range batch.Sources {
		r := &source.Reading{Step: s.Line.Steps[sent.Step], Midway: true}
		if sent.HasColumns {
			r.Columns = append([]string{}, sent.Columns...)
		}
		sources = append(sources, r)
	}
	items := make([]*source.Item, len(batch.Items))
	for i, sent := range batch.Items {
		work, err := entrycodec.Decode(sent.Work)
		if err != nil {
			return nil, err
		}
		work.Partial = sent.Partial
		it := &source.Item{From: sources[sent.Source], Number: sent.Number}
		it.Place, it.Lane = sent.Place, &source.Handover{Work: work, Secrets: sent.Secrets, Troubles: sent.Troubles, Faults: &source.Faults{}, Copied: sent.Copied, Gaps: sent.Gaps}
		if sent.HasChange {
			it.Change = delta.Remote(sent.Past)
		}
		items[i] = it
	}
	return items, nil
}

// begin makes the fiber the one that the batch is for, and begins its transactions.
func (s *session) begin(batch *wireBatch, attempt hosting.Attempt) (err error) {
	s.Scope.Fiber = batch.Fiber
	s.Budget.SetSpent(batch.Failed)
	if !sameVars(s.changed, batch.Vars) {
		s.revertVars(s.changed)
		if err := s.applyVars(batch.Vars); err != nil {
			return err
		}
		s.changed = batch.Vars
	}
	if err := s.Gate.JoinJournal(s.ctx, batch.Run); err != nil {
		return err
	}
	txs := s.Gate.Unit.Transactions()
	if s.stateTx == nil {
		if err := s.Open(s.ctx); err != nil {
			return err
		}
		env := s.Gate.EnvOf(s.Line.Root, &unit.Host{Resources: &s.Gate.Units.Resources, Transactions: txs})
		if s.stateTx, err = sqltx.Join(s.ctx, env, s.Line.State); err != nil {
			return err
		}
	}
	for joined := range txs.All() {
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
func (s *session) complete(result *wireOutcome, attempt hosting.Attempt) error {
	units := s.Gate.Units
	if err := errs.First(s.Gate.Parts.KeepAll(), units.Resources.Flush(s.ctx, true), s.Out.Flush(), s.exportVars(result)); err != nil {
		return err
	}
	s.exportEvidence(result)
	result.Tally, result.Failures, result.Output = s.tallyToWire(), s.failures, slices.Clone(s.output.Bytes())
	s.Tally.Reset()
	s.output.Reset()
	s.failures = nil
	outcome, err := encodeWire(result)
	if err == nil {
		err = s.lend(s.stateTx, func(ctx context.Context, tx *sql.Tx) error { return attempt.Complete(ctx, tx, outcome) })
	}
	if err != nil {
		return err
	}
	return s.Gate.Records.AroundCommit(func() error {
		if s.Gate.Unit.Lost() {
			return nil // CommitRecorded says why
		}
		return s.Gate.Unit.Transactions().Commit(units.Closing, s.stateTx, func() error { return nil })
	})
}

func (s *session) exportVars(result *wireOutcome) error {
	if s.Line.Usage.Effects&code.ChangesVars == 0 {
		return nil
	}
	changed, _, err := s.changedVars(s.Line.Root.Home.Vars)
	result.VarsChanged = err == nil && !sameVars(changed, s.changed)
	if result.VarsChanged {
		result.Vars, s.changed = changed, changed
	}
	return err
}

// exportEvidence moves what the batch has linked, visited and met with into its outcome.
func (s *session) exportEvidence(result *wireOutcome) {
	if reason := s.Gate.Units.Resources.Incomplete(0); reason != "" {
		s.Tracker.Evidence.NotWhole(reason, false)
	}
	result.Evidence = s.evidenceToWire()
	s.Tracker.Evidence.Reset()
	excerpt, scopes := s.Gate.Book.TakeExcerpt()
	result.Linked = excerpt
	for _, scope := range scopes {
		result.Scopes = append(result.Scopes, wireScope{scope.Step.ID, encodeValues(scope.Params...)})
	}
}

// post keeps a failure for the run, which has the rejects.
func (s *session) post(reject rejects.Reject, isCycle bool) {
	sent := wireFailure{Error: s.errorToWire(reject.Error), IsCycle: isCycle}
	if reject.Record != nil {
		sent.Record = entrycodec.Append(nil, reject.Record)
	}
	if bad, ok := errors.AsType[*parsers.BadRecord](reject.Error); ok {
		sent.Raw = bad.Raw
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	sent.Item = s.item
	s.failures = append(s.failures, sent)
}

package remote

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/lanes"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/parsers"
)

const (
	// A batch is cut in two once its entries take fullBatchSize, and cannot be sent if it still takes more than maxBatchSize.
	fullBatchSize = 8 << 20
	maxBatchSize  = 128 << 20
)

// Workers is the way to the processes that run flowControl's batches.
type Workers struct {
	// Run has a worker run a batch. It returns no outcome and no error if the run was halted first.
	Run func(ctx context.Context, batch []byte, halted func() bool) (outcome []byte, err error)
	// Vars has the variables as the workers' copy of the line declares them.
	Vars map[string]entry.Value
}

// Lanes returns one lane for each fiber, which runs what must know all that the run has linked.
func (w *Workers) Lanes(fibers []*Fiber) (all []lanes.Lane) {
	shared := &firsts{byKey: map[uint64][]uint64{}}
	for _, f := range fibers {
		all = append(all, &Lane{workers: w, local: f, firsts: shared})
	}
	return all
}

// firsts remembers what pruning steps have linked under each key, since a worker knows only its own batch.
type firsts struct {
	mu    sync.Mutex
	byKey map[uint64][]uint64
}

func (f *firsts) add(keys, linked []uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := 0; len(linked) > 0 && i < len(keys); i++ {
		// Only the latest are kept, as a key that all rows share would otherwise bring all their entries.
		known := slices.Concat(f.byKey[keys[i]], linked)
		f.byKey[keys[i]] = known[max(0, len(known)-4*len(linked)):]
	}
}

func (f *firsts) under(keys []uint64) (linked []uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range keys {
		linked = append(linked, f.byKey[key]...)
	}
	return linked
}

// Lane has workers run its batches. It keeps what a thread would from one batch to the next: counts, evidence and variables.
type Lane struct {
	workers   *Workers
	local     *Fiber
	localOpen bool
	vars      []wireVar
	firsts    *firsts
}

var _ lanes.Lane = (*Lane)(nil)

func (l *Lane) Open(context.Context) (err error) {
	l.vars, err = l.local.varsForWorkers(l.workers.Vars)
	return err
}

func (l *Lane) Close() error { return l.local.Close() }

func (l *Lane) Run(ctx context.Context, batch []*source.Item, halted func() bool) error {
	if batch[0].Late != nil {
		return l.runHere(ctx, batch, halted)
	}
	for _, it := range batch {
		if err := lanes.Await(ctx, it); err != nil {
			return err
		}
	}
	// A worker may give back the rest of a batch: to stop, or to let another transaction win.
	for len(batch) > 0 && !halted() {
		result, err := l.send(ctx, batch, halted)
		if result == nil {
			return err
		}
		if err := l.apply(result, batch); err != nil {
			return err
		}
		batch = batch[len(result.Items):]
	}
	return nil
}

func (l *Lane) runHere(ctx context.Context, batch []*source.Item, halted func() bool) error {
	if !l.localOpen {
		l.localOpen = true
		if err := errs.First(l.local.Open(ctx), l.local.applyVars(l.vars)); err != nil {
			return err
		}
	}
	return lanes.Thread{Fiber: l.local}.Run(ctx, batch, halted)
}

// send has a worker run the first of the items. It returns nil if no outcome came.
func (l *Lane) send(ctx context.Context, items []*source.Item, halted func() bool) (result *wireOutcome, err error) {
	data, count, err := l.encode(items)
	if err != nil {
		return nil, errs.Fatal(err)
	}
	units := l.local.Gate.Units
	for _, it := range items[:count] {
		if it.Change != nil {
			it.Change.Log(&units.Doubts)
		}
	}
	if err := units.Doubts.Flush(units.Closing); err != nil {
		return nil, errs.Fatal(err)
	}
	answer, err := l.workers.Run(ctx, data, halted)
	if answer != nil {
		result, err = decodeWire[wireOutcome](answer)
		if err == nil && (len(result.Items) > count || len(result.Tally.Steps) != len(l.local.Line.Steps)) {
			result, err = nil, errDamagedBatch
		}
		err = errs.Fatal(err)
	}
	for _, it := range items[:count] {
		if it.Change != nil && result == nil {
			it.Change.Wrote(false) // it is not known how far the worker came
		}
	}
	return result, err
}

// encode makes a batch of as many of the items as fit.
func (l *Lane) encode(items []*source.Item) (data []byte, count int, err error) {
	f := l.local
	batch := wireBatch{Run: f.Gate.RunID(), Fiber: f.Scope.Fiber, Failed: f.Budget.Spent(), Vars: l.vars}
	var sources []*source.Reading
	size := 0
	for _, it := range items {
		if it.From != nil && !slices.Contains(sources, it.From) {
			sources = append(sources, it.From)
			batch.Sources = append(batch.Sources, wireSource{it.From.Step.ID, it.From.Columns, it.From.Columns != nil})
		}
		sent := wireItem{
			Work: entrycodec.Append(nil, it.Lane.Work), Number: it.Number, Place: f.placeToWire(it.Place), Source: slices.Index(sources, it.From) + 1,
			Partial: it.Lane.Work.Partial, Secrets: it.Lane.Secrets, Copied: it.Lane.Copied, Gaps: it.Lane.Gaps, Firsts: l.firsts.under(it.Lane.Keys),
		}
		if it.Change != nil {
			sent.HasChange, sent.Past = true, it.Change.Past()
		}
		for _, trouble := range it.Lane.Troubles {
			trouble.Cause = f.Secrets.Text(trouble.Cause)
			sent.Troubles = append(sent.Troubles, trouble)
		}
		batch.Items = append(batch.Items, sent)
		size += len(sent.Work)
		if size >= fullBatchSize {
			break
		}
	}
	data, err = encodeWire(&batch)
	if len(data) > maxBatchSize {
		err = fmt.Errorf("%s: the entry and the variables take more than the %d MiB that can go to a worker; use flowControl's threads",
			items[len(batch.Items)-1].Place, maxBatchSize>>20)
	}
	return data, len(batch.Items), err
}

// apply makes what a worker did part of the run.
func (l *Lane) apply(result *wireOutcome, batch []*source.Item) error {
	f := l.local
	f.Tally.Add(result.Tally.restore())
	f.Tally.Show()
	if result.VarsChanged {
		l.vars = result.Vars
	}
	for i, done := range result.Items {
		it := batch[i]
		it.Outcome = done.Outcome
		l.firsts.add(it.Lane.Keys, done.Firsts)
		if it.Change != nil {
			it.Change.Adopt(done.Change)
		}
		if done.Faulted && it.Lane.Faults != nil {
			it.Lane.Faults.Add(f.Line.Root)
		}
	}
	err := l.adoptEvidence(result)
	if len(result.Output) > 0 {
		_, written := f.Out.Write(result.Output)
		err = errs.First(err, written)
	}
	for _, failure := range result.Failures {
		err = errs.First(err, l.adoptFailure(failure, batch))
	}
	switch {
	case result.Error != nil:
		return result.Error.restore()
	case err == nil && result.EndsRun:
		return errs.EndOfRun
	default:
		return err
	}
}

func (l *Lane) adoptEvidence(result *wireOutcome) error {
	f := l.local
	f.Tracker.Evidence.Add(result.Evidence)
	f.Gate.Book.Adopt(result.Linked)
	for _, scope := range result.Scopes {
		params, err := decodeValues(scope.Params)
		if err != nil || scope.Step < 0 || scope.Step >= len(f.Line.Steps) {
			return errs.Fatal(errDamagedBatch)
		}
		f.Gate.Book.Visit(leavers.Scope{Step: f.Line.Steps[scope.Step], Params: params})
	}
	return nil
}

// adoptFailure records a worker's failure as one of the run's. Only the run knows how many other workers have had, so it may
// be the one that stops the run even if the worker went on.
func (l *Lane) adoptFailure(sent wireFailure, batch []*source.Item) (err error) {
	if sent.Item < 0 || sent.Item >= len(batch) {
		return errs.Fatal(errDamagedBatch)
	}
	it := batch[sent.Item]
	reject := rejects.Reject{
		Error: &report.StepError{Step: sent.Error.Step, Places: sent.Error.Places, Err: parsers.BadRecordf(sent.Raw, "%s", sent.Error.Message)},
		Entry: it.Unmapped(), Rows: it.Rows(), Retried: it.Retried(),
	}
	if reject.Rows != nil {
		reject.Rows.MayFailAgain = sent.Record != nil
	}
	if sent.Record != nil {
		reject.Record, err = entrycodec.Decode(sent.Record)
	}
	if err == nil {
		err = l.local.Record(reject)
	}
	if err != nil {
		it.Outcome = source.Abandoned
		return errs.Fatal(err)
	}
	if sent.IsCycle && it.Outcome == source.Abandoned {
		return nil // it was fatal, and is the outcome's error
	}
	if err = l.local.Tolerate(sent.Error.restore(), sent.IsCycle); err != nil {
		it.Outcome = source.Stopping
	}
	return err
}

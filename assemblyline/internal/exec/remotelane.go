package exec

import (
	"context"
	"fmt"
	"slices"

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

// remoteLane has workers run its batches. It keeps what a thread would from one batch to the next: counts and variables.
type remoteLane struct {
	// local runs the deletes that a snapshot inferred, which must know all that the run has linked.
	local     threadLane
	localOpen bool
	vars      []wireVar
}

// remoteLanes returns nil if the run is to use threads.
func (f *fiber) remoteLanes() []lane {
	lanes := make([]lane, f.line.Split.Fibers.Processes)
	switch {
	case len(lanes) == 0:
	case f.DryRun || f.Watch.Trace != nil:
		f.Logger.Info("a dry or traced run uses threads in place of flowControl's processes")
	case f.Workers == nil:
		f.Logger.Warn("flowControl's processes need a line file whose state is in PostgreSQL, so this run uses threads")
	default:
		for i := range lanes {
			lanes[i] = &remoteLane{local: threadLane{f.newLaneFiber(i)}}
		}
		return lanes
	}
	return nil
}

func (l *remoteLane) counts() *fiber { return l.local.fiber }

func (l *remoteLane) open(context.Context) (err error) {
	l.vars, err = l.local.varsForWorkers()
	return err
}

func (l *remoteLane) close(ctx context.Context) error { return l.local.close(ctx) }

func (l *remoteLane) run(ctx context.Context, batch []*item, halted func() bool) error {
	if batch[0].inferred {
		return l.runHere(ctx, batch, halted)
	}
	// A worker may give back the rest of a batch: to stop, or to let another transaction win.
	for len(batch) > 0 && !halted() {
		sent, err := l.encode(batch)
		if err != nil {
			return fatal{err}
		}
		answer, err := l.local.Workers.Run(ctx, sent, halted)
		if answer == nil {
			return err
		}
		result, err := decodeWire[wireOutcome](answer)
		if err != nil {
			return fatal{err}
		}
		if err := l.local.protect(func() error { return l.apply(result, batch) }); err != nil {
			return err
		}
		batch = batch[len(result.Items):]
	}
	return nil
}

func (l *remoteLane) runHere(ctx context.Context, batch []*item, halted func() bool) error {
	if !l.localOpen {
		l.localOpen = true
		if err := firstOf(l.local.open(ctx), l.local.applyVars(l.vars)); err != nil {
			return err
		}
	}
	return l.local.run(ctx, batch, halted)
}

// encode makes a batch of as many of the items as fit.
func (l *remoteLane) encode(items []*item) ([]byte, error) {
	f := l.local.fiber
	batch := wireBatch{Fiber: f.scope.Fiber, Failed: f.failures.counted(), Vars: l.vars}
	var sources []*reading
	size := 0
	for _, it := range items {
		if it.from != nil && !slices.Contains(sources, it.from) {
			sources = append(sources, it.from)
			batch.Sources = append(batch.Sources, wireSource{it.from.step.ID, it.from.columns, it.from.columns != nil})
		}
		sent := wireItem{
			Work: entrycodec.Append(nil, it.work), Number: it.number, Place: f.placeToWire(it.Place),
			Source: slices.Index(sources, it.from) + 1, New: it.mayTakeOver(), Tainted: it.tainted,
			Partial: it.work.Partial, Copied: it.copied,
		}
		if it.trouble != nil {
			sent.Trouble = f.secrets.Text(it.trouble.Error())
		}
		batch.Items = append(batch.Items, sent)
		if size += len(sent.Work); size >= fullBatchSize {
			break
		}
	}
	data, err := encodeWire(&batch)
	if len(data) > maxBatchSize {
		return nil, fmt.Errorf("%s: the entry and the variables take more than the %d MiB that can go to a worker; use flowControl's threads",
			items[len(batch.Items)-1].Place, maxBatchSize>>20)
	}
	return data, err
}

// apply makes what a worker did part of the run.
func (l *remoteLane) apply(result *wireOutcome, batch []*item) error {
	f := l.local.fiber
	if len(result.Items) > len(batch) || len(result.Tally.Steps) != len(f.line.Steps) {
		return fatal{errDamagedBatch}
	}
	f.tally.add(result.Tally.restore())
	f.showProgress()
	if result.VarsChanged {
		l.vars = result.Vars
	}
	for i, done := range result.Items {
		batch[i].outcome, batch[i].tainted, batch[i].found = done.Outcome, done.Tainted, append(batch[i].found, done.Found...)
	}
	err := f.adoptLinks(result)
	if len(result.Output) > 0 {
		_, written := f.out.Write(result.Output)
		err = firstOf(err, written)
	}
	for _, failure := range result.Failures {
		err = firstOf(err, f.adoptFailure(failure, batch[failure.Item]))
	}
	switch {
	case result.Error != nil:
		return result.Error.restore()
	case err == nil && result.EndsRun:
		return errEndOfRun
	default:
		return err
	}
}

// adoptFailure records a worker's failure as one of the run's. Only the run knows how many other workers have had, so it may
// be the one that stops the run even if the worker went on.
func (f *fiber) adoptFailure(sent wireFailure, it *item) error {
	cause := sent.Error.restore()
	failure := &report.StepError{Step: sent.Error.Step, Places: sent.Error.Places, Err: parsers.BadRecordf(sent.Raw, "%s", sent.Error.Message)}
	var record *entry.Entry
	var err error
	if sent.Record != nil {
		record, err = entrycodec.Decode(sent.Record)
	}
	if err == nil {
		err = f.reject(failure, it.Entry, record)
	}
	if err != nil {
		it.outcome = abandoned
		return fatal{err}
	}
	f.showFailure(failure, it.Entry)
	if sent.IsCycle && it.outcome == abandoned {
		return nil // it was fatal, and is the outcome's error
	}
	if err = f.tolerate(cause, sent.IsCycle); err != nil {
		it.outcome = stopping
	}
	return err
}

func (c *failures) counted() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cycles
}

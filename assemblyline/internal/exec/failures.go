package exec

import (
	"errors"
	"log/slog"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/rejects"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/scripting"
)

// failures records a run's failed cycles and iterations, and says when they are too many. It is safe for concurrent use.
type failures struct {
	file    *rejects.File
	reports *rejects.Reports
	budget  *rejects.Budget
	watcher *tally.Watcher
	logger  *slog.Logger
	// post, on a worker, takes a failure in place of the file, which the run keeps.
	post func(reject rejects.Reject, isCycle bool)
}

// add records a failure. Its error ends the run.
func (f *failures) add(cause error, reject rejects.Reject, isCycle bool) error {
	if f.post != nil {
		f.post(reject, isCycle)
	} else if err := f.record(reject); err != nil {
		return errs.Fatal(errors.Join(cause, err))
	}
	if errs.IsFatal(cause) {
		return cause
	}
	return f.tolerate(cause, isCycle)
}

func (f *failures) record(reject rejects.Reject) error {
	if err := errors.Join(f.file.Add(reject), f.reports.Add(reject.Rows, f.file.Secrets.Text(forSender(reject.Error.Err)))); err != nil {
		return err
	}
	f.watcher.Failure(report.Failure{Error: reject.Error, Entry: reject.Entry, Record: reject.Record, Place: reject.Place()})
	return nil
}

// forSender leaves the line file's path out of a script's error, as a report goes to someone else.
func forSender(err error) string {
	if inCode, ok := errors.AsType[*scripting.Error](err); ok {
		return strings.Replace(err.Error(), inCode.Error(), inCode.Err.Error(), 1)
	}
	return err.Error()
}

// sync takes the failures so far to the disk, before the state passes their entries or their files move.
func (f *failures) sync() error { return errors.Join(f.file.Sync(), f.reports.Publish(false)) }

// close puts the rejects and the reports in their place.
func (f *failures) close(endedWell bool) error {
	return errors.Join(f.file.Close(endedWell), f.reports.Publish(true))
}

// tolerate logs a failure, unless it is one more than the line allows. Its error ends the run.
func (f *failures) tolerate(cause error, isCycle bool) error {
	if isCycle {
		if err := f.budget.Spend(cause); err != nil {
			return err
		}
	}
	f.logger.Error(cause.Error())
	return nil
}

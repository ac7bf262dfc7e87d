package exec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// failures counts the run's failed cycles, and keeps its rejects file. It is safe for concurrent use.
type failures struct {
	mu     sync.Mutex
	cycles int
	file   *os.File
	// replaces is the path that the file gets when the run ends, unless it is appended to in place.
	replaces string
	unsynced bool
}

// recordFailure records a failed cycle or iteration. Its error ends the run.
func (f *fiber) recordFailure(cause error, isCycle bool) error {
	failure, _ := errors.AsType[*report.StepError](cause)
	var fed, record *entry.Entry
	if it := f.this.item; it != nil {
		fed = it.Entry
	}
	if last := len(f.trail) - 1; !isCycle && last >= 0 {
		if record = f.trail[last].record; f.trail[last].frame != nil && f.trail[last].frame.ItemName != "page" {
			record = entry.New().Set("item", f.trail[last].frame.Item)
		}
	}
	if f.outbox != nil {
		f.postFailure(failure, record, isCycle)
	} else if err := f.reject(failure, fed, record); err != nil {
		return fatal{errors.Join(cause, err)}
	}
	f.showFailure(failure, fed)
	if is[fatal](cause) {
		return cause
	}
	return f.tolerate(cause, isCycle)
}

// tolerate logs a failure, unless it is one more than the line allows. Its error ends the run.
func (f *fiber) tolerate(cause error, isCycle bool) error {
	if isCycle {
		if failed := f.failures.count(); f.line.MaxErrors == 0 {
			return cause
		} else if f.line.MaxErrors > 0 && failed > f.line.MaxErrors {
			return fmt.Errorf("%d cycles failed, which is more than errors.max allows; the last: %w", failed, cause)
		}
	}
	f.Logger.Error(cause.Error())
	return nil
}

func (c *failures) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cycles++
	return c.cycles
}

// source returns the innermost place that a user can open: a file's line if there is one, and else a key.
func source(failure *report.StepError) string {
	best := ""
	for _, place := range failure.Places {
		if place.Source != "" && place.Line > 0 || best == "" {
			best = place.String()
		}
	}
	return best
}

func (r *run) rejectsPath() string {
	if filepath.IsAbs(r.line.Rejects) {
		return r.line.Rejects
	}
	return filepath.Join(r.line.Root.Home.Dir, r.line.Rejects)
}

func (r *run) reject(failure *report.StepError, fed, record *entry.Entry) error {
	if r.line.Rejects == "" || r.DryRun {
		return nil
	}
	if fed == nil {
		fed = entry.New()
	}
	line := entry.New().Set("step", entry.Text(failure.Step)).Set("error", entry.Text(r.secrets.Text(failure.Err.Error()))).
		Set("source", entry.Text(r.secrets.Text(source(failure)))).Set("entry", entry.Nested(fed)).Set("record", entry.Nested(record))
	if bad, ok := errors.AsType[*parsers.BadRecord](failure); ok && bad.Raw != "" {
		line.Set("raw", entry.Text(bad.Raw))
	}
	c := &r.failures
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.open(r.rejectsPath(), r.line.PassesFailures || r.Kept != nil)
	if err == nil {
		_, err = c.file.Write(append(entry.Nested(line).AppendJSON(nil), '\n'))
		c.unsynced = true
	}
	if err != nil {
		return fmt.Errorf("errors.rejects: %w", err)
	}
	return nil
}

// open opens the file. One that is not appended to is written beside its place, since the feed may be reading the old one.
func (c *failures) open(path string, appending bool) (err error) {
	if c.file != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if old, err := os.Lstat(path); appending || err == nil && !old.Mode().IsRegular() {
		c.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		return err
	}
	c.replaces = path
	c.file, err = os.OpenFile(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

// sync takes the rejects to the disk, before a position passes their entries.
func (c *failures) sync() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unsynced {
		return nil
	}
	c.unsynced = false
	if info, err := c.file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	return c.file.Sync()
}

// close puts the file in its place. After a whole run with no failure, it empties what an earlier one left there.
func (c *failures) close(r *run, whole bool) error {
	if r.line.Rejects == "" || r.DryRun {
		return nil
	}
	if r.line.RetriesRejects && (!whole || r.leftUnread.Load()) && !r.line.PassesFailures {
		return c.keepOld(r)
	}
	if c.file == nil {
		if old, err := os.Lstat(r.rejectsPath()); err == nil && old.Mode().IsRegular() && whole && !r.line.PassesFailures && r.Kept == nil {
			return os.Truncate(r.rejectsPath(), 0)
		}
		return nil
	}
	err := errors.Join(c.sync(), c.file.Close())
	if err == nil && c.replaces != "" {
		err = os.Rename(c.file.Name(), c.replaces)
	}
	c.file, c.replaces = nil, ""
	return err
}

// keepOld drops the new rejects, since the old ones have entries that the run has not come to.
func (c *failures) keepOld(r *run) (err error) {
	r.Logger.Warn(r.line.Rejects + " is left as it was, since the run did not get through it")
	if c.file != nil {
		if err = c.file.Close(); c.replaces != "" {
			err = errors.Join(err, os.Remove(c.file.Name()))
		}
	}
	c.file, c.replaces = nil, ""
	return err
}

package assemblyline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/report"
)

const defaultJournalKeep = 400 * 24 * time.Hour

// Journal makes a line record each change of its real runs in its State database.
type Journal struct {
	// Keep is how long a change is kept; 400 days by default.
	Keep time.Duration
	// KeepDecrypted records values even if the line reads an encrypted file. By default all but the keys are then masked.
	KeepDecrypted bool
}

// ErrNoRun means that a journal never had a run, or no longer keeps it.
var ErrNoRun = journal.ErrNoRun

// journalKeep returns how long the line's changes are kept, or 0 if they are not recorded.
func (t *translator) journalKeep(l *Line) time.Duration {
	switch {
	case l.Journal == nil:
		return 0
	case l.Journal.Keep < 0:
		t.fault("keep cannot be negative", "journal", "keep")
	case l.State.IsZero():
		t.fault("a journal needs a state database", "journal")
	case l.Name == "":
		t.fault("a line with a journal needs a name", "name")
	}
	return cmp.Or(l.Journal.Keep, defaultJournalKeep)
}

// readJournal works even if the line keeps none now, as earlier runs may have.
func (l *Line) readJournal(ctx context.Context, read func(*journal.Reader) error) error {
	reader, err := journal.Open(ctx, journal.Settings{Database: l.State, Dir: l.Dir, Line: l.Name})
	if err == nil {
		defer reader.Close()
		err = read(reader)
	}
	if err != nil {
		return fmt.Errorf("journal: %w", err)
	}
	return nil
}

// RecordedRuns returns the runs in the line's journal, oldest first. It may be called while the line runs.
func (l *Line) RecordedRuns(ctx context.Context) (runs []report.RecordedRun, err error) {
	err = l.readJournal(ctx, func(reader *journal.Reader) error {
		stored, err := reader.Runs(ctx)
		for _, run := range stored {
			shown := report.RecordedRun{
				ID: runName(run.ID), Started: run.Started.Truncate(time.Second), Ended: run.Ended.Truncate(time.Second), StartedBy: run.StartedBy,
				Status: cmp.Or(report.Status(run.Status), report.Unfinished), Changes: run.Changes, Error: run.Error,
			}
			for _, file := range run.Files {
				shown.Files = append(shown.Files, report.RecordedFile(file))
			}
			runs = append(runs, shown)
		}
		return err
	})
	return runs, err
}

func runName(id int64) string { return strconv.FormatInt(id, 10) }

// ChangeQuery selects recorded changes. One of its fields must be set, or both.
type ChangeQuery struct {
	// Run is a run's ID, as in [report.Result].
	Run string
	// Entry is the value of a link's attribute, a key or a DN. Letter case does not matter.
	Entry string
}

// RecordedChanges yields changes from the line's journal, oldest first. An error comes last, and may be [ErrNoRun].
func (l *Line) RecordedChanges(ctx context.Context, query ChangeQuery) iter.Seq2[report.RecordedChange, error] {
	return func(yield func(report.RecordedChange, error) bool) {
		enough := errors.New("the caller has had enough")
		err := l.readJournal(ctx, func(reader *journal.Reader) error {
			run, err := strconv.ParseInt(query.Run, 10, 64)
			switch {
			case query.Run != "" && (err != nil || run < 1):
				return ErrNoRun
			case query.Run == "" && strings.TrimSpace(query.Entry) == "":
				return errors.New("the query needs a run or an entry")
			}
			return reader.Changes(ctx, run, query.Entry, func(c journal.Change) error {
				change := report.Change{Step: c.Step, Operation: c.Operation, Key: c.Key, Source: c.Source, Edits: c.Edits}
				if !yield(report.RecordedChange{Change: change, Run: runName(c.Run), Time: c.Time, Target: c.Target, InDoubt: c.InDoubt}, nil) {
					return enough
				}
				return nil
			})
		})
		if err != nil && !errors.Is(err, enough) {
			yield(report.RecordedChange{}, err)
		}
	}
}

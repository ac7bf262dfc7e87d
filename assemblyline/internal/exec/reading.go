package exec

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/ability"
	"github.com/loopline/loopline/parsers"
)

// startReading begins a pass of the feed or of a loop. For a loop with a link, the caller then fills the queue.
func startReading(ctx context.Context, f *fiber, c *gate.Conn) (r *source.Reading, err error) {
	s, u := c.Step, f.gate.Unit
	r = &source.Reading{Step: s}
	r.LearnsMarks = f.line.ReadsUnformatted || s.Snapshot != nil && s.Group != nil // a script may sum a group's rows
	if s.Snapshot != nil {
		name, err := storeName(ctx, f, s)
		if err != nil {
			return nil, err
		}
		if r.Delta, err = f.snapshots.Read(ctx, u, s, name); err != nil {
			return nil, err
		}
	}
	if r.Delta != nil && s.Verb == program.Iterate {
		r.Delta.OffersAll = len(f.Only) > 0
	}
	if s.Link != nil || s.Hooks[hooks.Override] != nil {
		return r, nil
	}
	var from connector.Position
	if s.Resume != nil {
		if r.Position, from.Marks, err = f.positions.Find(ctx, u, s, c.Settings, f.gates.Place(c)); err != nil {
			return nil, errs.Fatal(err)
		}
		r.Midway = len(from.Marks) > 0
		if s.Verb == program.Iterate && len(f.Only) > 0 {
			from.Marks = map[string][]byte{}
		}
		from.Guard = func(deletes, entries int) error {
			if f.AllowDeletes {
				return nil
			}
			refusal := leavers.Guard(leavers.Proposal{Step: s, Deletes: deletes, Entries: entries})
			if refusal == nil || f.overrule(s, leavers.Verdict{Refused: true, Reason: refusal.Error()}).Allowed {
				return nil
			}
			return errs.Fatal(refusal)
		}
	}
	if f.line.Rejects != "" && c.Traits.JSONLines && !s.InHook(hooks.AfterClose, hooks.OnFailure) {
		if retries, err := f.failures.file.StartRetry(f.gates.Place(c).File); err != nil {
			return nil, errs.Fatal(err)
		} else if retries {
			r.Retry = f.failures.file
		}
	}
	if r.Iterator, err = f.gate.Iterate(ctx, c, from); err != nil {
		return nil, err
	}
	if _, own := r.Iterator.(parsers.Columned); !own {
		r.Columns = c.Columns()
	}
	if tabled, ok := r.Iterator.(ability.Tabled); ok && leavers.DependsOnTables(f.line, s) {
		r.Tabled, r.Place = tabled, f.gates.Place(c)
	}
	if f.line.Report != "" && s.ReadsFiles() {
		r.NoteHeaders()
	}
	if s.Group != nil {
		if err := startGrouping(ctx, f, r, c.Repeatable()); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	// Only a source that gives all its entries can show that it has lost a name.
	if s.Watched.Any() && !f.AllowDeletes && s.Resume == nil && r.Retry == nil && !c.Traits.Excerpt && !c.Traits.Follows {
		r.Watch(s.Watched)
		r.SharesTransaction = c.Undoable()
	}
	return r, nil
}

func storeName(ctx context.Context, f *fiber, s *program.Step) (string, error) {
	if s.Snapshot.Store == nil {
		return "", nil
	}
	name, err := f.eval(ctx, s.Snapshot.Store)
	if err == nil && name.IsEmpty() {
		err = errors.New("the delta's store is empty, so it is not known which snapshot to compare with")
	}
	return name.String(), err
}

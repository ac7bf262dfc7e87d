package exec

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
)

const errCounted errs.Control = "enough entries were counted"

// guardClears fails the run before a modify clears an attribute that its whole source has lost, or emptied.
func (o operation) guardClears(ctx context.Context, edits []connector.Edit) error {
	if it := o.cycle.item; o.AllowDeletes || o.scope.Work.Partial || it != nil && it.IsRecalled() {
		return nil
	}
	for _, edit := range edits {
		if edit.Old.IsEmpty() || !o.scope.Conn.Get(edit.Name).IsEmpty() {
			continue
		}
		if err := o.guardClear(ctx, edit.Name); err != nil {
			return errs.Fatal(err)
		}
	}
	return nil
}

func (o operation) guardClear(ctx context.Context, name string) error {
	origins := o.step.Origins(o.columns.feedStep(), name)
	for i, origin := range origins {
		columns := o.columns.of(origin.Source)
		if columns != nil && !code.HasName(columns, origin.Path[0]) && i+1 < len(origins) {
			continue
		}
		gap, err := o.gapIn(ctx, origin)
		for _, outer := range origins[i+1:] {
			if err == nil && gap == source.Missing && !o.lacks(outer) {
				gap, err = o.gapIn(ctx, outer)
			}
		}
		if err != nil {
			return fmt.Errorf("%s cannot be read far enough to know that it has %s: %w", origin.Source.Label, origin.Path[0], err)
		}
		return o.refuseGap(ctx, name, origin, gap)
	}
	return nil
}

// lacks reports whether an enclosing source is known not to give an attribute.
func (o operation) lacks(outer program.Origin) bool {
	if columns := o.columns.of(outer.Source); columns != nil {
		return !code.HasName(columns, outer.Path[0])
	}
	return outer.Source.Traits.Excerpt
}

func (o operation) refuseGap(ctx context.Context, name string, origin program.Origin, gap source.Gap) error {
	const wayOn = "If that is meant, run with --allow-deletes, or give the map item a default, such as default: null"
	path := strings.Join(origin.Path, ".")
	switch gap {
	case source.Missing:
		var found []string
		if r := o.readingOf(origin.Source); r != nil && r.Survey != nil {
			found = r.Survey.Names()
		}
		return errs.Unfit(origin.Source, fmt.Errorf("no record of %s has %s, so %s would be cleared in every entry. %s%s",
			origin.Source.Label, path, name, listNames(origin.Path[0], found), wayOn))
	case source.Empty:
		if many, err := o.manyHave(ctx, name); !many {
			return err
		}
		return errs.Unfit(origin.Source, fmt.Errorf("%s is empty in every row of %s, while more than %d entries of the target have %s, which would be cleared. %s",
			path, origin.Source.Label, source.FewRows, name, wayOn))
	default:
		return nil
	}
}

// readingOf returns the latest pass through a source, or nil.
func (f *fiber) readingOf(s *program.Step) *source.Reading {
	if it := f.cycle.item; it != nil && it.From != nil && it.From.Step == s {
		return it.From
	}
	if r := f.steps[s.ID].latest; r != nil || f.parent == nil {
		return r
	}
	return f.parent.readingOf(s)
}

// gapIn reads ahead in a source, if need be, to learn what all of it lacks of an attribute.
func (f *fiber) gapIn(ctx context.Context, origin program.Origin) (gap source.Gap, err error) {
	r := f.readingOf(origin.Source)
	if it := f.cycle.item; r != nil && it != nil && r == it.From && it.Lane != nil && it.Lane.Gaps != nil {
		return it.Lane.Gaps[gapKey(origin.Path)], nil
	}
	if r == nil || r.Survey == nil {
		return source.NoGap, nil
	}
	hasColumns := r.Columns != nil && len(origin.Path) == 1
	if !r.SharesTransaction {
		return r.Survey.Gap(ctx, origin.Path, hasColumns)
	}
	u := f.gate.Unit
	err = u.InTurn(ctx, unit.Reads, func() (err error) {
		gap, err = r.Survey.Gap(u.Statements, origin.Path, hasColumns)
		return err
	})
	return gap, err
}

func gapKey(path []string) string { return strings.ToLower(strings.Join(path, "\x00")) }

// gapsFor returns the gaps that a worker may need for the entry in hand, since it cannot read ahead itself.
func (f *fiber) gapsFor(ctx context.Context, r *source.Reading) (gaps map[string]source.Gap, err error) {
	if r == nil || r.Survey == nil || f.AllowDeletes || f.line.Split.Fibers.Processes == 0 {
		return nil, nil
	}
	paths := r.Step.Watched.Paths
	for name, value := range f.scope.Work.All() {
		if r.Step.Watched.All && value.IsEmpty() {
			paths = append(paths[:len(paths):len(paths)], []string{name})
		}
	}
	for _, path := range paths {
		gap, err := f.gapIn(ctx, program.Origin{Source: r.Step, Path: path})
		if err != nil {
			return nil, errs.Fatal(err)
		}
		if gap != source.NoGap {
			if gaps == nil {
				gaps = map[string]source.Gap{}
			}
			gaps[gapKey(path)] = gap
		}
	}
	return gaps, nil
}

// manyHave reports whether more than a few of the target's entries have a value for the attribute. A target that cannot be scanned
// is taken to have many.
func (o operation) manyHave(ctx context.Context, name string) (bool, error) {
	state := &o.steps[o.step.ID]
	if state.fewHave[name] == o.conn {
		return false, nil
	}
	if !o.conn.Iterable() {
		return true, nil
	}
	holders := 0
	err := o.gate.Scan(ctx, o.conn, func(record connector.Record) error {
		if !record.Entry.Get(name).IsEmpty() {
			holders++
		}
		if holders > source.FewRows {
			return errCounted
		}
		return nil
	})
	if err != nil {
		return errors.Is(err, errCounted), err
	}
	if state.fewHave == nil {
		state.fewHave = map[string]*gate.Conn{}
	}
	state.fewHave[name] = o.conn
	return false, nil
}

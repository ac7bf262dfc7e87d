package exec

import (
	"context"
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/group"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/convert"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/parsers"
)

// grouping is a reading whose records are gathered into groups.
type grouping struct {
	*group.Iterator
	step    *program.Step
	reading *source.Reading
	// records is the source, and columns are its own, once it has given one.
	records connector.Iterator
	columns []string
	started bool

	// scope is the fiber's for a loop. A feed is read on another goroutine, and has one of its own.
	scope *hooks.Scope
	// work, loop and vars are the scope's as they were when the reading began.
	work  *entry.Entry
	loop  *hooks.Loop
	vars  *hooks.Vars
	marks convert.Columns[source.MarkKey]
	file  string
}

// startGrouping makes a reading give the groups of its records.
func startGrouping(ctx context.Context, f *fiber, r *source.Reading, mayReadAhead bool) error {
	s := r.Step
	g := &grouping{step: s, reading: r, records: r.Iterator, columns: r.Columns, scope: f.scope, work: f.scope.Work.Clone(), loop: f.scope.Loop, vars: f.scope.Vars}
	if s.Verb == program.Iterate {
		g.scope, g.work, g.vars = &hooks.Scope{Logger: f.Logger, Stdout: f.out, DryRun: f.scope.DryRun}, nil, f.scope.Vars.Clone()
		g.scope.Commit = func(context.Context) error { return errors.New("the map of a group cannot commit") }
	}
	g.Iterator = group.New(r.Iterator, group.Options{
		Group: s.Group, Map: g.mapRecord, KeepsRows: f.line.Report != "" || f.line.Rejects != "", MayReadAhead: mayReadAhead,
	})
	r.Iterator, r.Columns, r.Groups = g, g.Columns(), g
	return f.gate.Admit(ctx, s.Group.Map.Effects())
}

func (g *grouping) Close() error {
	if runtime := g.scope.Engine.Runtime; g.step.Verb == program.Iterate && runtime != nil {
		runtime.Close()
	}
	return g.Iterator.Close()
}

func (g *grouping) mapRecord(ctx context.Context, record connector.Record) (*entry.Entry, error) {
	m := g.step.Group.Map
	if !g.started {
		g.started = true
		if columned, ok := g.records.(parsers.Columned); ok {
			g.columns = columned.Columns()
		}
		if err := g.checkColumns(); err != nil {
			return nil, err
		}
	}
	if record.Entry.Partial || record.Entry.Operation == entry.Delete {
		return nil, errors.New("it is a change, and a group takes whole records")
	}
	if m.IsIdentity() {
		return record.Entry, nil
	}
	scope := g.scope
	work, conn, loop, vars, settle, absent := scope.Work, scope.Conn, scope.Loop, scope.Vars, scope.Engine.Settle, scope.Engine.Absent
	defer func() {
		scope.Work, scope.Conn, scope.Loop, scope.Vars, scope.Engine.Settle, scope.Engine.Absent = work, conn, loop, vars, settle, absent
	}()
	scope.Work, scope.Conn, scope.Loop, scope.Vars, scope.Engine.Settle, scope.Engine.Absent = g.work, record.Entry, g.loop, g.vars, g.settle, nil
	g.file = record.Place.Source
	return g.step.Group.Members.Map(ctx, scope)
}

func (g *grouping) settle(item string, value entry.Value, kind entry.Kind) (entry.Value, error) {
	if !convert.MayHaveMark(value) {
		return value, nil
	}
	column := g.marks.Of(source.MarkKey{File: g.file, Item: item})
	if !column.Knows() && convert.HasTwoReadings(value) && g.reading.LacksRows(g.file) {
		return value, unknownMark(value)
	}
	return column.Settle(value, kind == entry.KindInt)
}

// checkColumns fails the run if the source lacks a name that the map or the key reads.
func (g *grouping) checkColumns() error {
	for _, name := range g.step.Needed {
		if g.columns != nil && !code.HasName(g.columns, name) {
			return missingName(scripting.Attribute{Root: hooks.RootConn, Name: name}, g.columns)
		}
	}
	return checkElements(g.step, g.step.Group.Into, g.step.Group.Map, g.columns)
}

// lookupAll puts all of a link's matches into one attribute.
func (o operation) lookupAll(ctx context.Context, found []connector.Record) error {
	s := o.step
	if len(found) == 0 {
		o.scope.Work.Set(s.Into, entry.Array())
		return o.hook(ctx, s, hooks.OnNoMatch)
	}
	if err := checkElements(s, s.Into, s.Map, o.conn.Columns()); err != nil {
		return err
	}
	members := make([]entry.Value, len(found))
	for i, match := range found {
		o.scope.Conn, o.scope.Current = match.Entry, match.Entry
		cycleSecrets{o.fiber}.note(match.Entry)
		if err := errs.First(o.hook(ctx, s, hooks.AfterLookup), o.gate.Admit(ctx, s.Map.Effects())); err != nil {
			return err
		}
		member, err := s.Members.Map(ctx, o.scope)
		if err != nil {
			return err
		}
		members[i] = entry.Nested(member)
	}
	o.scope.Work.Set(s.Into, entry.Array(members...))
	return nil
}

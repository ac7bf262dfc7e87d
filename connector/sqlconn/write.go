package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// writer adds, changes and deletes the rows of a table.
type writer struct {
	*step
	resolver *resolver
	// warned says that the log has told of a dropped row.
	warned bool
}

// target returns the source to write to, and creates its table if this is the first add.
func (wr *writer) target(ctx context.Context, change *connector.Change) (*dialect.Source, error) {
	switch {
	case wr.env.DryRun:
		return nil, errors.New("a dry run writes nothing")
	case wr.config.Table == "" || wr.env.Feed:
		return nil, errors.New("only a table in the Flow can be written to")
	}
	s, err := wr.resolver.source(ctx)
	if err != nil || !s.Missing {
		return s, err
	}
	if !wr.config.Create || change.Operation != entry.Add {
		return nil, fmt.Errorf("the table %q does not exist yet; create: true on this step makes it", wr.config.Table)
	}
	if err := wr.create(ctx, s.Table, change); err != nil {
		return nil, fmt.Errorf("cannot create the table %q: %w", wr.config.Table, err)
	}
	if s, err = wr.resolver.source(ctx); err == nil && s.Missing {
		err = fmt.Errorf("the table %q was created, and cannot be found", wr.config.Table)
	}
	return s, err
}

func (c *conn) Apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	s, err := c.writer.target(ctx, &change)
	if err != nil {
		return connector.Record{}, err
	}
	w, err := s.Hold(&change)
	if err != nil {
		return connector.Record{}, err
	}
	return c.writer.apply(ctx, s, w)
}

func (wr *writer) apply(ctx context.Context, s *dialect.Source, w schema.Write) (record connector.Record, err error) {
	if w.Operation == entry.Add {
		record, err = wr.insert(ctx, s.Table, w)
	} else {
		record, err = wr.alter(ctx, s.Table, w)
	}
	if err != nil || !w.Reply || w.Operation == entry.Delete {
		return record, err
	}
	// RETURNING would miss what triggers do after the write.
	b := wr.Build("SELECT ", s.List, " FROM ", s.Quoted)
	if err := b.WhereKey(s.Table, record.ID); err != nil {
		return record, err
	}
	records, err := wr.records(ctx, s.Selection, b.Statement())
	if err != nil {
		return record, wr.afterWrite(err)
	}
	if len(records) == 0 {
		return record, wr.afterWrite(fmt.Errorf("%s was written, and cannot be read back for the reply", record.Place))
	}
	return records[0], nil
}

func (wr *writer) insert(ctx context.Context, t *schema.Table, w schema.Write) (connector.Record, error) {
	b := wr.Build("INSERT INTO ", t.Quoted)
	b.Args = make([]any, 0, len(t.Columns))
	given := 0
	for _, col := range t.Columns {
		if w.Gives(col) {
			b.Separate(given, ", ")
			if given == 0 {
				b.Add(" (")
			}
			b.Add(col.Quoted)
			given++
		}
	}
	if given == 0 {
		b.Add(wr.Dialect.Traits().NoValues)
	} else {
		b.Add(") VALUES (")
		for _, col := range t.Columns {
			if w.Gives(col) {
				b.Separate(len(b.Args), ", ").Bind(col.Param(w.Values[col.Index]), col.Cast)
			}
		}
		b.Add(")")
	}
	record, known := t.IdentifyAdd(w)
	if !known && !t.Rowid && (wr.needsIDs() || w.Reply) {
		return wr.writeOne(ctx, t, w, b, "the add")
	}
	result, err := wr.Tx.Write(ctx, b.Statement())
	if err != nil {
		return record, err
	}
	switch count, _ := result.RowsAffected(); {
	case count != 1 && (wr.needsIDs() || w.Reply):
		return record, wrongCount("the add", count)
	case count == 0 && !t.Uncounted:
		return wr.dropped(t), nil
	}
	if !known && t.Rowid {
		rowid, _ := result.LastInsertId()
		record = t.Identify(func(int) (entry.Value, any) { return entry.Int(rowid), rowid })
	}
	return record, nil
}

// dropped is the result of an add that the table did not take. That may be its purpose, so it is no failure.
func (wr *writer) dropped(t *schema.Table) connector.Record {
	if !wr.warned && wr.env.Logger != nil {
		wr.warned = true
		wr.env.Logger.Warn("a trigger, rule or conflict clause keeps rows out of the table, and they do not count as added", "table", t.Label)
	}
	return connector.Record{Dropped: true}
}

// alter modifies or deletes one row.
func (wr *writer) alter(ctx context.Context, t *schema.Table, w schema.Write) (connector.Record, error) {
	record := connector.Record{ID: w.Target.ID, Place: w.Target.Place}
	b := wr.DeleteFrom(t)
	keeps := !t.View
	if w.Operation == entry.Modify {
		if len(w.Edits) == 0 {
			return record, nil
		}
		b = wr.Build("UPDATE ", t.Quoted, " SET ")
		for i, col := range t.Columns {
			if w.Edited[i] {
				b.Separate(len(b.Args), ", ").Add(col.Quoted, " = ").Bind(col.Param(w.Values[i]), col.Cast)
			}
		}
		keeps = (t.Keyed || t.Rowid) && t.Unpredictable == "" &&
			!slices.ContainsFunc(t.Key, func(col *schema.Column) bool { return col.Computed || col.Index >= 0 && w.Edited[col.Index] })
	}
	if err := b.WhereKey(t, w.Target.ID); err != nil {
		return record, err
	}
	b.Add(t.OneRow)
	what := func() string { return fmt.Sprintf("the %s of %s", w.Operation, w.Target.Place) }
	if !keeps {
		return wr.writeOne(ctx, t, w, b, what())
	}
	result, err := wr.Tx.Write(ctx, b.Statement())
	if err != nil {
		return record, err
	}
	count, _ := result.RowsAffected()
	switch {
	case count == 1 || count == 0 && wr.matchedUnchanged(ctx, t, w):
		return record, nil
	case count == 0 && w.Operation == entry.Delete && wr.isGone(ctx, t, w.Target):
		return record, &connector.Gone{Err: wrongCount(what(), count)}
	}
	return record, wrongCount(what(), count)
}

// writeOne runs a write that must touch one row, and asks for that row's key.
func (wr *writer) writeOne(ctx context.Context, t *schema.Table, w schema.Write, b *dialect.Builder, what string) (connector.Record, error) {
	if !wr.Dialect.Traits().Returning {
		return wr.writeAndFind(ctx, t, w, b, what)
	}
	records, err := wr.WriteReturning(ctx, t, b.Add(" RETURNING ", schema.SelectList(t.Key)).Statement())
	if err != nil {
		return connector.Record{}, err
	}
	if len(records) != 1 {
		return connector.Record{}, wrongCount(what, int64(len(records)))
	}
	return records[0], nil
}

func wrongCount(what string, count int64) error {
	if count == 0 {
		return fmt.Errorf("%s touched no row: the row is gone, or a trigger, rule or policy passed over it", what)
	}
	return fmt.Errorf("%s touched %d rows, which no key tells apart", what, count)
}

// afterWrite returns the error for a failure that follows a write, which stays if it cannot be undone.
func (wr *writer) afterWrite(err error) error {
	if err != nil && wr.Tx.IsDirect() {
		return &connector.InDoubt{Err: err}
	}
	return err
}

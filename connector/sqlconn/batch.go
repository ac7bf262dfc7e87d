package sqlconn

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// batch gathers writes whose outcome is the same if all deletes go first, then all adds in their order, then all
// modifies, each kind in one statement.
type batch struct {
	writer *writer
	// batcher is nil if the database has no batches.
	batcher dialect.Batcher
	source  *dialect.Source
	writes  []schema.Write
	records []connector.Record

	deletes, adds, modifies []int
	touched                 map[string]bool
	// deletesMustWait says that a buffered add may conflict with a row of another ID, so a later delete must not be sent before it.
	deletesMustWait bool
	// replies says that some buffered write needs its row read back.
	replies bool
}

func (wr *writer) applyBatch(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	s, err := wr.target(ctx, &changes[0])
	if err != nil {
		return nil, &connector.BatchError{Err: err}
	}
	b := &batch{writer: wr, source: s, writes: make([]schema.Write, len(changes)), records: make([]connector.Record, len(changes))}
	b.batcher, _ = wr.Dialect.(dialect.Batcher)
	mixed := slices.ContainsFunc(changes, func(change connector.Change) bool { return change.Operation != entry.Add })
	if mixed {
		b.touched = make(map[string]bool, len(changes))
	}
	for i := range changes {
		var refused error
		b.writes[i], refused = s.Hold(&changes[i])
		if refused == nil && b.fits(b.writes[i]) {
			err = b.gather(ctx, i)
		} else if err = b.flush(ctx); err == nil && refused == nil {
			err = b.applyOne(ctx, i)
		}
		if err != nil {
			return nil, err
		}
		if refused != nil {
			return nil, &connector.BatchError{Index: i, Err: refused}
		}
	}
	if err := b.flush(ctx); err != nil {
		return nil, err
	}
	return b.records, nil
}

// fits reports whether a write may share a statement with others.
func (b *batch) fits(w schema.Write) bool {
	t := b.source.Table
	switch {
	case b.batcher == nil || t.Unpredictable != "" || w.Reply && (w.Foretold == nil || !t.Keyed):
		return false
	case w.Operation == entry.Add && !b.learnsKey(w):
		return false
	case w.Operation == entry.Add:
		// COPY would accept a value for an identity column that INSERT refuses.
		return len(t.Columns) > 0 && !slices.ContainsFunc(t.Columns, func(col *schema.Column) bool { return (col.Identity || col.Computed) && w.Gives(col) })
	case w.Operation == entry.Delete:
		return t.Keyed && !t.Cascades
	}
	// Whether a unique value is free depends on the order of the rows, which one UPDATE does not keep.
	return t.Keyed && len(w.Edits) > 0 && !slices.ContainsFunc(t.Columns, func(col *schema.Column) bool { return col.Unique && w.Edited[col.Index] })
}

// learnsKey reports whether an add among others gets the ID that the step needs.
func (b *batch) learnsKey(w schema.Write) bool {
	t := b.source.Table
	if !b.writer.needsIDs() || b.batcher.Traits().Returning {
		return true
	}
	return t.Keyed && !slices.ContainsFunc(t.Key, func(col *schema.Column) bool {
		return !col.RoundTrips() || !w.Gives(col) && (!col.AutoIncrement || len(t.Key) > 1)
	})
}

func (b *batch) gather(ctx context.Context, i int) error {
	w, t := b.writes[i], b.source.Table
	record := connector.Record{ID: w.Target.ID, Place: w.Target.Place}
	if w.Operation == entry.Add {
		record, _ = t.IdentifyAdd(w)
	}
	if b.touched[record.ID] || w.Operation == entry.Delete && b.deletesMustWait {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.records[i] = record
	if record.ID != "" && b.touched != nil {
		b.touched[record.ID] = true
	}
	b.replies = b.replies || w.Reply
	switch w.Operation {
	case entry.Add:
		b.adds = append(b.adds, i)
		b.deletesMustWait = b.deletesMustWait || record.ID == "" ||
			slices.ContainsFunc(t.Indexes, func(i schema.Index) bool {
				return i.Exclusive && (!i.Unique || !i.Whole || !slices.Equal(i.Columns, t.Key))
			})
	case entry.Modify:
		b.modifies = append(b.modifies, i)
	default:
		b.deletes = append(b.deletes, i)
	}
	return nil
}

func (b *batch) applyOne(ctx context.Context, i int) (err error) {
	if b.records[i], err = b.writer.apply(ctx, b.source, b.writes[i]); err != nil {
		return &connector.BatchError{Index: i, Err: err}
	}
	return nil
}

func (b *batch) flush(ctx context.Context) error {
	var err error
	send := func(indexes []int, all func(context.Context, []int) error) {
		switch {
		case err != nil || len(indexes) == 0:
		case len(indexes) == 1:
			err = b.applyOne(ctx, indexes[0])
		default:
			err = all(ctx, indexes)
		}
	}
	send(b.deletes, b.alterAll)
	send(b.adds, b.insertAll)
	send(b.modifies, b.alterAll)
	if err == nil && b.replies {
		err = b.readReplies(ctx, slices.Concat(b.adds, b.modifies))
	}
	if len(b.touched) > 0 {
		b.touched = map[string]bool{}
	}
	b.deletes, b.adds, b.modifies = b.deletes[:0], b.adds[:0], b.modifies[:0]
	b.deletesMustWait = false
	return err
}

func (b *batch) pick(indexes []int) []schema.Write {
	if len(indexes) == len(b.writes) {
		return b.writes
	}
	writes := make([]schema.Write, len(indexes))
	for n, i := range indexes {
		writes[n] = b.writes[i]
	}
	return writes
}

func (b *batch) insertAll(ctx context.Context, indexes []int) error {
	askKeys := (b.writer.needsIDs() || b.replies) && slices.ContainsFunc(indexes, func(i int) bool { return b.records[i].ID == "" })
	records, err := b.batcher.InsertAll(ctx, &b.writer.Session, b.source.Table, b.pick(indexes), askKeys)
	for n, record := range records {
		b.records[indexes[n]] = record
	}
	return err
}

func (b *batch) alterAll(ctx context.Context, indexes []int) error {
	count, err := b.batcher.AlterAll(ctx, &b.writer.Session, b.source.Table, b.pick(indexes))
	if err == nil && count != int64(len(indexes)) {
		return fmt.Errorf("the %s of %d rows of %s touched %d: some are gone", b.writes[indexes[0]].Operation, len(indexes), b.source.Label, count)
	}
	return err
}

// readReplies reads the rows of gathered writes back, in one statement.
func (b *batch) readReplies(ctx context.Context, indexes []int) error {
	indexes = slices.DeleteFunc(indexes, func(i int) bool { return !b.writes[i].Reply || b.records[i].Entry != nil })
	if len(indexes) == 0 {
		return nil
	}
	whole := *b.source
	whole.Where, whole.Args = "TRUE", nil
	lookup := dialect.Lookup{Source: &whole, Columns: whole.Key}
	for _, i := range indexes {
		cells, err := schema.ParseCells(b.records[i].ID, len(whole.Key))
		if err != nil {
			return err
		}
		for n, cell := range cells {
			value := whole.Key[n].Decode(cell)
			if text, isText := cell.(string); isText {
				value, err = whole.Key[n].Hold(entry.Text(text))
			}
			if err != nil {
				return err
			}
			lookup.Values = append(lookup.Values, value)
		}
	}
	lookup.Found = func(link int, cells []any) { b.records[indexes[link]] = whole.Record(cells) }
	return b.batcher.FindAll(ctx, &b.writer.Session, lookup)
}

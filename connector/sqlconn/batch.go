package sqlconn

import (
	"context"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// batch gathers writes whose outcome is the same if all deletes go first, then all adds in their order, then all
// modifies, each kind in one statement.
type batch struct {
	conn    *conn
	source  *source
	writes  []write
	records []connector.Record

	deletes, adds, modifies []int
	touched                 map[string]bool
	// pinned says that an add may collide with another row than the one of its own ID, so no delete may pass it.
	pinned bool
}

func (c *conn) applyBatch(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	s, err := c.target(ctx, &changes[0])
	if err != nil {
		return nil, &connector.BatchError{Err: err}
	}
	b := &batch{conn: c, source: s, writes: make([]write, len(changes)), records: make([]connector.Record, len(changes))}
	mixed := slices.ContainsFunc(changes, func(change connector.Change) bool { return change.Operation != entry.Add })
	if mixed {
		b.touched = make(map[string]bool, len(changes))
	}
	for i := range changes {
		var refused error
		b.writes[i], refused = s.hold(&changes[i])
		if refused == nil && b.fits(b.writes[i]) {
			err = b.gather(ctx, i)
		} else if err = b.flush(ctx); err == nil && refused == nil {
			err = b.alone(ctx, i)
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
func (b *batch) fits(w write) bool {
	t := b.source.table
	switch {
	case !b.conn.postgres || t.intricate != "" || w.Reply:
		return false
	case w.Operation == entry.Add:
		// COPY would accept a value for an identity column that INSERT refuses.
		return len(t.columns) > 0 && !slices.ContainsFunc(t.columns, func(col *column) bool { return (col.counted || col.computed) && w.gives(col) })
	case w.Operation == entry.Delete:
		return t.keyed && !t.cascades
	}
	// Whether a unique value is free depends on the order of the rows, which one UPDATE does not keep.
	return t.keyed && len(w.Edits) > 0 && !slices.ContainsFunc(t.columns, func(col *column) bool { return col.unique && w.edited[col.index] })
}

func (b *batch) gather(ctx context.Context, i int) error {
	w, t := b.writes[i], b.source.table
	record := connector.Record{ID: w.Target.ID, Place: w.Target.Place}
	if w.Operation == entry.Add {
		record, _ = t.identifyAdd(w)
	}
	if b.touched[record.ID] || w.Operation == entry.Delete && b.pinned {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	if b.records[i] = record; record.ID != "" && b.touched != nil {
		b.touched[record.ID] = true
	}
	switch w.Operation {
	case entry.Add:
		b.adds = append(b.adds, i)
		b.pinned = b.pinned || record.ID == "" ||
			slices.ContainsFunc(t.indexes, func(i index) bool { return i.exclusive && (!i.unique || !i.whole || !slices.Equal(i.columns, t.key)) })
	case entry.Modify:
		b.modifies = append(b.modifies, i)
	default:
		b.deletes = append(b.deletes, i)
	}
	return nil
}

func (b *batch) alone(ctx context.Context, i int) (err error) {
	if b.records[i], err = b.conn.apply(ctx, b.source, b.writes[i]); err != nil {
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
			err = b.alone(ctx, indexes[0])
		default:
			err = all(ctx, indexes)
		}
	}
	send(b.deletes, b.alterAll)
	send(b.adds, b.insertAll)
	send(b.modifies, b.alterAll)
	if len(b.touched) > 0 {
		b.touched = map[string]bool{}
	}
	b.deletes, b.adds, b.modifies, b.pinned = b.deletes[:0], b.adds[:0], b.modifies[:0], false
	return err
}

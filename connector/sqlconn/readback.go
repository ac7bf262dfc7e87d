package sqlconn

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// Without RETURNING, the key of a row that was written is found by what the write says of the row.

// knownCell is a cell that a row is known to have after a write.
type knownCell struct {
	column *schema.Column
	cell   any
}

// writeAndFind is [writer.writeOne] for a database without RETURNING.
func (wr *writer) writeAndFind(ctx context.Context, t *schema.Table, w schema.Write, b *dialect.Builder, what string) (connector.Record, error) {
	identifying, unique := knownCells(t, w)
	numbered := w.Operation == entry.Add && t.IsNumbered(w)
	var before []connector.Record
	var err error
	if w.Operation != entry.Delete && !unique && !numbered {
		if before, err = wr.findKeys(ctx, t, identifying); err != nil {
			return connector.Record{}, err
		}
	}
	result, err := wr.Tx.Write(ctx, b.Statement())
	if err != nil {
		return connector.Record{}, err
	}
	if count, _ := result.RowsAffected(); count > 1 {
		return connector.Record{}, wr.afterWrite(wrongCount(what, count))
	} else if count == 0 && !wr.matchedUnchanged(ctx, t, w) {
		if w.Operation == entry.Delete && wr.isGone(ctx, t, w.Target) {
			return connector.Record{}, &connector.Gone{Err: wrongCount(what, count)}
		}
		return connector.Record{}, wrongCount(what, count)
	}
	if w.Operation == entry.Delete {
		return connector.Record{ID: w.Target.ID, Place: w.Target.Place}, nil
	}
	if numbered {
		number, _ := result.LastInsertId()
		w = t.Numbered(w, number)
		if record, known := t.IdentifyAdd(w); known {
			return record, nil
		}
		identifying, _ = knownCells(t, w)
	}
	after, err := wr.findKeys(ctx, t, identifying)
	if err != nil {
		return connector.Record{}, wr.afterWrite(err)
	}
	if news := newKeys(before, after); len(news) == 1 {
		return news[0], nil
	} else if len(news) == 0 && w.Operation == entry.Modify && slices.ContainsFunc(after, func(r connector.Record) bool { return r.ID == w.Target.ID }) {
		return connector.Record{ID: w.Target.ID, Place: w.Target.Place}, nil
	}
	return connector.Record{}, wr.afterWrite(fmt.Errorf("%s wrote a row that cannot be told by its values; write the key of %s, or make it AUTO_INCREMENT", what, t.Label))
}

// matchedUnchanged reports whether a modify that counted no row has found one with nothing to change, which an embedder's pool
// may leave uncounted.
func (wr *writer) matchedUnchanged(ctx context.Context, t *schema.Table, w schema.Write) bool {
	if w.Operation != entry.Modify || wr.Dialect.Traits().Returning {
		return false
	}
	b := wr.Build("SELECT count(*) FROM ", t.Quoted)
	var count int
	return b.WhereKey(t, w.Target.ID) == nil && wr.Tx.Read(ctx, b.Statement(), sqltx.ScanRow(&count)) == nil && count > 0
}

// knownCells returns the cells of a unique key if the write tells all of one, and else all that it tells.
func knownCells(t *schema.Table, w schema.Write) (identifying []knownCell, unique bool) {
	cells := map[*schema.Column]any{}
	old, _ := schema.ParseCells(w.Target.ID, len(t.Key)) // an add has none
	for i, cell := range old {
		// The server may give a new value to a time, or to what it computes.
		if col := t.Key[i]; !col.Computed && (t.Keyed || col.Kind != schema.KindTime) {
			cells[col] = cell
		}
	}
	for i, col := range t.Columns {
		if !col.Unreadable && (w.Operation == entry.Add && w.Gives(col) || w.Operation == entry.Modify && w.Edited[i]) {
			cells[col] = col.Param(w.Values[i])
		}
	}
	columns := t.Columns
	for _, key := range t.UniqueKeys() {
		if !unique && !slices.ContainsFunc(key, func(col *schema.Column) bool { return cells[col] == nil }) {
			columns, unique = key, true
		}
	}
	for _, col := range columns {
		// A server may spell a document in its own way.
		if cell, known := cells[col]; known && !col.IsDocument() {
			identifying = append(identifying, knownCell{col, cell})
		}
	}
	return identifying, unique
}

// findKeys returns the keys of the rows that have those cells.
func (wr *writer) findKeys(ctx context.Context, t *schema.Table, identifying []knownCell) (records []connector.Record, err error) {
	b := wr.Build("SELECT ", schema.SelectList(t.Key), " FROM ", t.Quoted, " WHERE TRUE")
	for _, known := range identifying {
		b.Add(" AND ").Has(known.column, known.cell)
	}
	err = wr.Tx.Read(ctx, b.Statement(), dialect.ScanKeys(t, &records))
	return records, err
}

// newKeys returns what after has more of than before.
func newKeys(before, after []connector.Record) (news []connector.Record) {
	counts := map[string]int{}
	for _, record := range before {
		counts[record.ID]++
	}
	for _, record := range after {
		if counts[record.ID] == 0 {
			news = append(news, record)
		} else {
			counts[record.ID]--
		}
	}
	return news
}

package sqlconn

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/entry"
)

// mostParameters is what PostgreSQL takes in one statement.
const mostParameters = 65535

// insertAll uses COPY, unless some rows need a default that others do not, or the server must say their keys.
func (b *batch) insertAll(ctx context.Context, indexes []int) error {
	t := b.source.table
	askKeys := b.conn.needsIDs() && slices.ContainsFunc(indexes, func(i int) bool { return b.records[i].ID == "" })
	copyable := !askKeys && b.conn.tx.CanCopy()
	var columns []*column
	for _, col := range t.columns {
		if slices.ContainsFunc(indexes, func(i int) bool { return b.writes[i].gives(col) }) {
			columns = append(columns, col)
			copyable = copyable && (!col.hasDefault || !slices.ContainsFunc(indexes, func(i int) bool { return !b.writes[i].gives(col) }))
		}
	}
	if len(columns) == 0 {
		columns, copyable = t.columns[:1], false
	}
	into := t.quoted + " (" + selectList(columns) + ")"
	if copyable {
		return b.conn.tx.Copy(ctx, b.conn.statement("COPY "+into+" FROM STDIN"), b.copyLines(columns, indexes))
	}
	for chunk := range slices.Chunk(indexes, mostParameters/len(columns)) {
		sql := b.conn.build("INSERT INTO ", into, " VALUES ")
		for row, i := range chunk {
			sql.separate(row, ", ").add("(")
			for n, col := range columns {
				if sql.separate(n, ", "); b.writes[i].gives(col) {
					sql.bind(col.param(b.writes[i].values[col.index]), col.cast)
				} else {
					sql.add("DEFAULT")
				}
			}
			sql.add(")")
		}
		if askKeys {
			sql.add(" RETURNING ", selectList(t.key))
		}
		statement := sql.statement()
		statement.Once = true
		records, err := b.conn.writeReturning(ctx, t, statement)
		if err != nil {
			return err
		}
		for row, record := range records {
			b.records[chunk[row]] = record
		}
	}
	return nil
}

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (b *batch) copyLines(columns []*column, indexes []int) string {
	var out strings.Builder
	out.Grow(16 * len(columns) * len(indexes))
	for row, i := range indexes {
		if row > 0 {
			out.WriteByte('\n')
		}
		for n, col := range columns {
			if n > 0 {
				out.WriteByte('\t')
			}
			if w := b.writes[i]; w.values[col.index].Kind() != entry.KindNull {
				_, _ = copyEscaper.WriteString(&out, col.text(w.values[col.index]))
			} else {
				out.WriteString(`\N`)
			}
		}
	}
	return out.String()
}

// alterAll deletes or modifies distinct rows in one statement. Each edited column has two fields: whether the row
// changes it, and to what.
func (b *batch) alterAll(ctx context.Context, indexes []int) error {
	t := b.source.table
	arrays := make([]arrayWriter, len(t.key))
	for _, i := range indexes {
		cells, err := parseCells(b.writes[i].Target.ID, len(t.key))
		if err != nil {
			return err
		}
		for n, cell := range cells {
			text, _ := cell.(string)
			arrays[n].add(text)
		}
	}
	operation := b.writes[indexes[0]].Operation
	sql := b.conn.deleteFrom(t).add(" USING ")
	if operation == entry.Modify {
		sql = b.conn.build("UPDATE ", t.quoted, " SET ")
		for _, col := range t.columns {
			if !slices.ContainsFunc(indexes, func(i int) bool { return b.writes[i].edited[col.index] }) {
				continue
			}
			var flags, values arrayWriter
			for _, i := range indexes {
				flags.addBare(strconv.FormatBool(b.writes[i].edited[col.index]))
				values.addValue(col, b.writes[i].values[col.index])
			}
			n := len(arrays)
			sql.separate(n-len(t.key), ", ").add(col.quoted, " = CASE ", field(n), " WHEN 'true' THEN ", field(n+1), "::", col.cast,
				" ELSE ", col.quoted, "::", col.cast, " END")
			arrays = append(arrays, flags, values)
		}
		sql.add(" FROM ")
	}
	sql.unnest(arrays).add(` AS "the changes" (`)
	for n := range arrays {
		sql.separate(n, ", ").add(field(n))
	}
	sql.add(") WHERE ")
	for n, col := range t.key {
		sql.separate(n, " AND ").add(col.quoted, " = ", field(n), "::", col.cast)
	}
	result, err := b.conn.tx.Write(ctx, sql.statement())
	if err != nil {
		return err
	}
	if count, _ := result.RowsAffected(); count != int64(len(indexes)) {
		return fmt.Errorf("the %s of %d rows of %s touched %d: some are gone", operation, len(indexes), t.label, count)
	}
	return nil
}

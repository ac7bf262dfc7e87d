package postgres

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// mostParameters is what PostgreSQL takes in one statement.
const mostParameters = 65535

// InsertAll uses COPY, unless some rows need a default that others do not, or the server must say their keys.
func (postgresDialect) InsertAll(ctx context.Context, c *dialect.Session, t *schema.Table, writes []schema.Write, askKeys bool) (keys []connector.Record, err error) {
	columns := t.Given(writes)
	needsDefault := func(col *schema.Column) bool {
		return col.HasDefault && slices.ContainsFunc(writes, func(w schema.Write) bool { return !w.Gives(col) })
	}
	copyable := !askKeys && c.Tx.CanCopy() && !slices.ContainsFunc(columns, needsDefault)
	if len(columns) == 0 {
		columns, copyable = t.Columns[:1], false
	}
	into := t.Quoted + " (" + schema.NameList(columns) + ")"
	if copyable {
		return nil, c.Tx.Copy(ctx, c.Statement("COPY "+into+" FROM STDIN"), copyLines(columns, writes))
	}
	for chunk := range slices.Chunk(writes, mostParameters/len(columns)) {
		sql := c.Build("INSERT INTO ", into, " VALUES ")
		for row, w := range chunk {
			sql.Separate(row, ", ").Add("(")
			for n, col := range columns {
				sql.Separate(n, ", ")
				if w.Gives(col) {
					sql.Bind(col.Param(w.Values[col.Index]), col.Cast)
				} else {
					sql.Add("DEFAULT")
				}
			}
			sql.Add(")")
		}
		if askKeys {
			sql.Add(" RETURNING ", schema.SelectList(t.Key))
		}
		statement := sql.Statement()
		statement.Once = true
		records, err := c.WriteReturning(ctx, t, statement)
		if err != nil {
			return nil, err
		}
		keys = append(keys, records...)
	}
	return keys, nil
}

var copyEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func copyLines(columns []*schema.Column, writes []schema.Write) string {
	var out strings.Builder
	out.Grow(16 * len(columns) * len(writes))
	for row, w := range writes {
		if row > 0 {
			out.WriteByte('\n')
		}
		for n, col := range columns {
			if n > 0 {
				out.WriteByte('\t')
			}
			if w.Values[col.Index].Kind() != entry.KindNull {
				_, _ = copyEscaper.WriteString(&out, spell(col, w.Values[col.Index]))
			} else {
				out.WriteString(`\N`)
			}
		}
	}
	return out.String()
}

// AlterAll deletes or modifies distinct rows in one statement. Each edited column has two fields: whether the row
// changes it, and to what.
func (postgresDialect) AlterAll(ctx context.Context, c *dialect.Session, t *schema.Table, writes []schema.Write) (int64, error) {
	arrays := make([]arrayWriter, len(t.Key))
	for _, w := range writes {
		cells, err := schema.ParseCells(w.Target.ID, len(t.Key))
		if err != nil {
			return 0, err
		}
		for n, cell := range cells {
			text, _ := cell.(string)
			arrays[n].add(text)
		}
	}
	operation := writes[0].Operation
	sql := c.DeleteFrom(t).Add(" USING ")
	if operation == entry.Modify {
		sql = c.Build("UPDATE ", t.Quoted, " SET ")
		for _, col := range t.Columns {
			if !slices.ContainsFunc(writes, func(w schema.Write) bool { return w.Edited[col.Index] }) {
				continue
			}
			var flags, values arrayWriter
			for _, w := range writes {
				flags.addBare(strconv.FormatBool(w.Edited[col.Index]))
				values.addValue(col, w.Values[col.Index])
			}
			n := len(arrays)
			sql.Separate(n-len(t.Key), ", ").Add(col.Quoted, " = CASE ", field(n), " WHEN 'true' THEN ", field(n+1), "::", col.Cast,
				" ELSE ", col.Quoted, "::", col.Cast, " END")
			arrays = append(arrays, flags, values)
		}
		sql.Add(" FROM ")
	}
	unnest(sql, arrays).Add(` AS "the changes" (`)
	for n := range arrays {
		sql.Separate(n, ", ").Add(field(n))
	}
	sql.Add(") WHERE ")
	for n, col := range t.Key {
		sql.Separate(n, " AND ").Add(col.Quoted, " = ", field(n), "::", col.Cast)
	}
	result, err := c.Tx.Write(ctx, sql.Statement())
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

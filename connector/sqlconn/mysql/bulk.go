package mysql

import (
	"context"
	"math/bits"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

const (
	// mostParameters is what the server takes in one statement.
	mostParameters = 65535
	// mostBytes keeps a statement well within the smallest default of max_allowed_packet.
	mostBytes = 1 << 20
	// rowsPerUpdate is small, since each row is compared with the key of each other.
	rowsPerInsert, rowsPerDelete, rowsPerUpdate = 512, 512, 64
)

// nextChunk returns how many writes go into the next statement, if each takes so many values. It is a power of two, so that
// a few prepared statements serve all batches.
func nextChunk(writes []schema.Write, most, width int) int {
	count, size := 0, 0
	for _, w := range writes[:min(len(writes), most, mostParameters/max(1, width))] {
		size += len(w.Target.ID) * width
		for _, v := range w.Values {
			size += 16
			if v.Kind() == entry.KindText {
				size += len(v.String())
			} else if v.Kind() == entry.KindBytes {
				size += len(v.Bytes())
			}
		}
		if size > mostBytes {
			break
		}
		count++
	}
	return 1 << (bits.Len(uint(max(1, count))) - 1)
}

func (mysqlDialect) InsertAll(ctx context.Context, c *dialect.Session, t *schema.Table, adds []schema.Write, askKeys bool) (keys []connector.Record, err error) {
	var step int64
	if askKeys {
		if err := c.Tx.Read(ctx, c.Statement("SELECT @@auto_increment_increment"), sqltx.ScanRow(&step)); err != nil {
			return nil, err
		}
	}
	for len(adds) > 0 {
		alike := adds
		if askKeys {
			// The numbers of one statement follow each other only if no row brings its own.
			if at := slices.IndexFunc(adds, func(w schema.Write) bool { return w.Gives(t.Key[0]) != adds[0].Gives(t.Key[0]) }); at >= 0 {
				alike = adds[:at]
			}
		}
		chunk := adds[:nextChunk(alike, rowsPerInsert, len(t.Columns))]
		result, err := c.Tx.Write(ctx, insertRows(c, t, chunk))
		if err != nil {
			return nil, err
		}
		if askKeys {
			first, _ := result.LastInsertId()
			for row, w := range chunk {
				key, _ := t.IdentifyAdd(t.Numbered(w, first+int64(row)*step))
				keys = append(keys, key)
			}
		}
		adds = adds[len(chunk):]
	}
	return keys, nil
}

func insertRows(c *dialect.Session, t *schema.Table, adds []schema.Write) sqltx.Statement {
	columns := t.Given(adds)
	b := c.Build("INSERT INTO ", t.Quoted, " (", schema.NameList(columns), ") VALUES ")
	b.Args = make([]any, 0, len(adds)*len(columns))
	defaults := false
	for row, w := range adds {
		b.Separate(row, ",").Add("(")
		for i, col := range columns {
			// For an AUTO_INCREMENT column, NULL asks for a number and DEFAULT is 0.
			b.Separate(i, ",")
			if w.Gives(col) || !col.HasDefault || col.AutoIncrement {
				b.Bind(col.Param(w.Values[col.Index]), col.Cast)
			} else {
				b.Add("DEFAULT")
				defaults = true
			}
		}
		b.Add(")")
	}
	statement := b.Statement()
	statement.Once = defaults
	return statement
}

func (mysqlDialect) AlterAll(ctx context.Context, c *dialect.Session, t *schema.Table, writes []schema.Write) (count int64, err error) {
	for _, group := range groupByEdits(writes) {
		edited := slices.DeleteFunc(slices.Clone(t.Columns), func(col *schema.Column) bool { return group[0].Edited == nil || !group[0].Edited[col.Index] })
		most := rowsPerUpdate
		if len(edited) == 0 {
			most = rowsPerDelete
		}
		for len(group) > 0 {
			chunk := group[:nextChunk(group, most, (len(edited)+1)*(len(t.Key)+1))]
			b, err := alterRows(c, t, edited, chunk)
			if err != nil {
				return 0, err
			}
			result, err := c.Tx.Write(ctx, b.Statement())
			if err != nil {
				return 0, err
			}
			touched, _ := result.RowsAffected()
			count += touched
			group = group[len(chunk):]
		}
	}
	return count, nil
}

// groupByEdits puts together the writes that change the same columns.
func groupByEdits(writes []schema.Write) (groups [][]schema.Write) {
	for _, w := range writes {
		at := slices.IndexFunc(groups, func(group []schema.Write) bool { return slices.Equal(group[0].Edited, w.Edited) })
		if at < 0 {
			at = len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], w)
	}
	return groups
}

// alterRows deletes the rows if no column is edited.
func alterRows(c *dialect.Session, t *schema.Table, edited []*schema.Column, writes []schema.Write) (b *dialect.Builder, err error) {
	keys := make([][]any, len(writes))
	for row, w := range writes {
		if keys[row], err = schema.ParseCells(w.Target.ID, len(t.Key)); err != nil {
			return nil, err
		}
	}
	b = c.DeleteFrom(t)
	if len(edited) > 0 {
		b = c.Build("UPDATE ", t.Quoted, " SET ")
	}
	for n, col := range edited {
		b.Separate(n, ", ").Add(col.Quoted, " = CASE")
		for row, w := range writes {
			addEqual(b.Add(" WHEN "), t.Key, func(i int) any { return keys[row][i] })
			b.Add(" THEN ")
			if col.Kind == schema.KindBytes {
				b.Bind(col.Param(w.Values[col.Index]), "CAST(? AS BINARY)")
			} else {
				b.Bind(col.Param(w.Values[col.Index]), col.Cast)
			}
		}
		b.Add(" END")
	}
	addIn(b.Add(" WHERE "), t.Key, len(keys), func(row, i int) any { return keys[row][i] })
	return b, nil
}

package sqlite

import (
	"encoding/hex"
	"math"
	"strconv"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/entry"
)

// fewCells is the most cells that are bound one by one. SQLite limits a statement's values, and the depth of its conditions.
const fewCells = 100

// cellSet adds what follows IN on SQLite.
func cellSet(b *dialect.Builder, cells []any) *dialect.Builder {
	if len(cells) > fewCells {
		b.Add(`(SELECT iif(type = 'array', unhex(value ->> 0), value) AS "the cell" FROM json_each(`)
		return b.Bind(cellsAsJSON(cells), "").Add("))")
	}
	b.Add("(")
	for i, cell := range cells {
		b.Separate(i, ", ").Bind(cell, "")
	}
	return b.Add(")")
}

// cellsAsJSON returns an array, in which a blob is an array of its hexadecimal digits.
func cellsAsJSON(cells []any) string {
	out := []byte{'['}
	for i, cell := range cells {
		if i > 0 {
			out = append(out, ',')
		}
		switch cell := cell.(type) {
		case string:
			out = entry.Text(cell).AppendJSON(out)
		case []byte:
			out = append(hex.AppendEncode(append(out, `["`...), cell), `"]`...)
		case int64:
			out = strconv.AppendInt(out, cell, 10)
		case float64:
			if math.IsInf(cell, 0) {
				out = append(strconv.AppendFloat(out, math.Copysign(9, cell), 'f', 0, 64), "e999"...)
			} else {
				out = strconv.AppendFloat(out, cell, 'e', -1, 64)
			}
		}
	}
	return string(append(out, ']'))
}

func (d sqliteDialect) AnyCell(b *dialect.Builder, test string, cells []any, cast string) {
	if len(cells) <= fewCells {
		d.Standard.AnyCell(b, test, cells, cast)
		return
	}
	cellSet(b.Add("EXISTS (SELECT 1 FROM "), cells).Add(" WHERE ", test, `"the cell")`)
}

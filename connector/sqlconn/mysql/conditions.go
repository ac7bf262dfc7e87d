package mysql

import (
	"cmp"
	"context"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// fewCells is the most cells of one list that are each a value of the statement, which may have 65535.
const fewCells = 1000

func (mysqlDialect) Equals(_ context.Context, b *dialect.Builder, col *schema.Column, operand string, wanted []dialect.Wanted) error {
	cells := dialect.HeldCells(col, wanted)
	operand, cast := col.Comparable(operand)
	if len(cells) <= 1 || col.Kind == schema.KindJSON { // IN would compare documents as text
		b.AnyCell(operand+" = ", cells, cast)
		return nil
	}
	b.Add(operand, " IN (")
	for i, cell := range cells {
		b.Separate(i, ", ")
		if len(cells) <= fewCells {
			b.Bind(cell, cast)
		} else {
			b.Add(strings.Replace(cmp.Or(cast, "?"), "?", literal(cell), 1))
		}
	}
	b.Add(")")
	return nil
}

// literal spells text in hexadecimal digits, so that no sql_mode can read it as SQL.
func literal(cell any) string {
	switch cell := cell.(type) {
	case string:
		return "_utf8mb4 X'" + hex.EncodeToString([]byte(cell)) + "'"
	case []byte:
		return "X'" + hex.EncodeToString(cell) + "'"
	case float64:
		return strconv.FormatFloat(cell, 'e', -1, 64)
	}
	return strconv.FormatInt(cell.(int64), 10)
}

// likeEscaper has no backslash, whose meaning depends on sql_mode.
var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func (mysqlDialect) Pattern(*schema.Column) dialect.Pattern {
	return dialect.Pattern{Operator: " LIKE ", Anything: "%", Cast: "? ESCAPE '!'", Escaper: likeEscaper}
}

func (mysqlDialect) Bound(col *schema.Column, v entry.Value) *schema.Column {
	wider := columnType{scale: -1}
	switch _, err := col.Hold(v); {
	case err == nil:
		return col
	case col.Kind == schema.KindInt || col.Kind == schema.KindDecimal:
		wider.name = "decimal"
	case col.Kind == schema.KindFloat:
		wider.name = "double"
	case isTemporal(col):
		wider.name = "datetime"
	default:
		return col.Unsized()
	}
	return wider.column(col.Name)
}

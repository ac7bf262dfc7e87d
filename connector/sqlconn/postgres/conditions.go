package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

func (postgresDialect) Equals(_ context.Context, b *dialect.Builder, col *schema.Column, operand string, wanted []dialect.Wanted) error {
	operand, cast := col.Comparable(operand)
	b.AnyCell(operand+" = ", dialect.HeldCells(col, wanted), cast)
	return nil
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

func (postgresDialect) Pattern(col *schema.Column) dialect.Pattern {
	if col.Kind == schema.KindCaseless {
		return dialect.Pattern{Operator: "::text ILIKE ", Anything: "%", Escaper: likeEscaper}
	}
	return dialect.Pattern{Operator: "::text LIKE ", Anything: "%", Escaper: likeEscaper}
}

func (d postgresDialect) AnyCell(b *dialect.Builder, test string, cells []any, cast string) {
	if len(cells) == 1 {
		d.Standard.AnyCell(b, test, cells, cast)
		return
	}
	var array arrayWriter
	for _, cell := range cells {
		array.add(cell.(string))
	}
	b.Add(test, "ANY (").Bind(array.String(), cmp.Or(cast, "text")+"[]").Add(")")
}

func (postgresDialect) Bound(col *schema.Column, v entry.Value) *schema.Column {
	if col.Kind != schema.KindInt {
		return col.Unsized()
	}
	if _, err := col.Hold(v); err != nil {
		return postgresColumn(col.Name, "numeric", -1)
	}
	return col
}

func (postgresDialect) SeesAllRows(b *dialect.Builder, t *schema.Table) {
	b.Add("NOT row_security_active(").Bind(t.Quoted, "text").Add(")")
}

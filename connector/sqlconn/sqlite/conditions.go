package sqlite

import (
	"context"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/connector/sqlconn/internal/timetext"
	"github.com/loopline/loopline/entry"
)

func (sqliteDialect) Equals(ctx context.Context, b *dialect.Builder, col *schema.Column, operand string, wanted []dialect.Wanted) (err error) {
	cells := make([]any, 0, 4)
	var exact int
	for _, w := range wanted {
		if !w.Held.IsNull() {
			cells = append(cells, col.Param(w.Held))
			exact++
		}
		if cells, err = appendSpellings(ctx, b.Session, cells, b.Source, col, w.Given, w.Held); err != nil {
			return err
		}
	}
	switch {
	case len(cells) > 0 && col.Kind == schema.KindDigits && exact == len(cells):
		equalsDecimals(b, col, cells)
	case len(cells) <= 1:
		b.AnyCell(operand+" = ", cells, "")
	default:
		cellSet(b.Add(operand, " IN "), cells)
	}
	return nil
}

var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// Pattern is GLOB, since LIKE ignores letter case.
func (sqliteDialect) Pattern(*schema.Column) dialect.Pattern {
	return dialect.Pattern{Operator: " GLOB ", Anything: "*", Escaper: globEscaper}
}

func (d sqliteDialect) Comparisons(col *schema.Column, operand string, held entry.Value) []dialect.Comparison {
	switch kind := held.Kind(); {
	case col.Rank == rankTime && (kind == entry.KindTime || kind == entry.KindDate):
		return []dialect.Comparison{{Operand: col.Ranked(operand), Cell: timetext.Canonical(held.Time())}}
	case col.Rank == rankDecimal:
		return []dialect.Comparison{{Operand: col.Ranked(operand), Cell: decimal.Parse(held.String()).Rank()}}
	case col.Kind == schema.KindAny && kind == entry.KindText:
		// Any number sorts before any text, so a number is compared with the value as a number.
		isNumber := "typeof(" + operand + ") IN ('integer', 'real') AND "
		asText := dialect.Comparison{Operand: "NOT " + isNumber + operand, Cell: held.String()}
		if number, ok := sqliteNumber(held.String()); ok {
			return []dialect.Comparison{{Operand: isNumber + operand, Cell: col.Param(number)}, asText}
		}
		return []dialect.Comparison{asText}
	}
	return d.Standard.Comparisons(col, operand, held)
}

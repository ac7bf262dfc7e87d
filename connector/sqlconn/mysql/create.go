package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

const (
	// longestName is in characters, of which each may take three bytes.
	longestName = 64 * 3
	// keyCharacters is what an index holds of utf8mb4, in all its columns together.
	keyCharacters = 3072 / 4
)

var typeNames = map[entry.Kind]string{
	entry.KindInt: "bigint", entry.KindDecimal: "decimal(65,30)", entry.KindFloat: "double", entry.KindBool: "tinyint(1)",
	entry.KindTime: "datetime(6)", entry.KindDate: "date", entry.KindBytes: "longblob", entry.KindNested: "json",
}

func typeName(field dialect.Field) string {
	if field.First.IsArray() {
		return "json"
	}
	kind, _ := field.Kind()
	return cmp.Or(typeNames[kind], "longtext")
}

// findExact selects the server's name for a collation that keeps letter case and trailing spaces apart.
const findExact = `SELECT coalesce(max(collation_name), 'utf8mb4_bin') FROM information_schema.collations
	WHERE collation_name IN ('utf8mb4_nopad_bin', 'utf8mb4_0900_bin')`

// Create uses a connection of its own, since the statement would commit the cycle. So the table outlasts an undone cycle.
func (mysqlDialect) Create(ctx context.Context, c *dialect.Session, d dialect.Definition) error {
	if err := d.CheckNames(longestName); err != nil {
		return err
	}
	var exact string
	if err := c.Tx.Read(ctx, c.Statement(findExact), sqltx.ScanRow(&exact)); err != nil {
		return err
	}
	typeOf := func(field dialect.Field) string {
		switch name := typeName(field); {
		case !field.In(d.Key):
			return name
		case name == "longtext" || name == "json":
			return fmt.Sprintf("varchar(%d)", keyCharacters/len(d.Key))
		case name == "longblob":
			return fmt.Sprintf("varbinary(%d)", keyCharacters/len(d.Key))
		default:
			return name
		}
	}
	var indexes []string
	for _, fields := range d.Indexes {
		if parts := indexParts(fields); len(parts) > 0 {
			indexes = append(indexes, "INDEX ("+strings.Join(parts, ", ")+")")
		}
	}
	text := d.Statement(typeOf, indexes...) + " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE " + quote(exact)
	return c.Tx.AlterApart(ctx, c.Statement(text))
}

// indexParts takes the start of long values, and leaves out documents.
func indexParts(fields []dialect.Field) (parts []string) {
	for _, field := range fields {
		switch typeName(field) {
		case "json":
		case "longtext", "longblob":
			parts = append(parts, fmt.Sprintf("%s(%d)", field.Quoted, keyCharacters/len(fields)))
		default:
			parts = append(parts, field.Quoted)
		}
	}
	return parts
}

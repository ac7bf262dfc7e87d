package sqlite

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/entry"
)

var typeNames = map[entry.Kind]string{
	entry.KindInt: "INTEGER", entry.KindDecimal: digitsType, entry.KindFloat: "REAL", entry.KindBool: "BOOLEAN",
	entry.KindTime: "TIMESTAMP", entry.KindDate: "DATE", entry.KindBytes: "BLOB",
}

func columnType(field dialect.Field) string {
	if field.First.IsArray() {
		return "JSON"
	}
	kind, _ := field.Kind()
	return cmp.Or(typeNames[kind], "TEXT")
}

// Create makes the table inside the cycle, so that an undone cycle leaves none.
func (sqliteDialect) Create(ctx context.Context, c *dialect.Session, d dialect.Definition) error {
	if err := d.CheckNames(math.MaxInt); err != nil {
		return err
	}
	if err := c.Tx.Pool().Create(0o666); err != nil {
		return err
	}
	var indexes []string
	for _, fields := range d.Indexes {
		// SQLite cannot choose a name, and a table that was renamed keeps those of its indexes.
		name := dialect.Quote(d.Name + "_link_" + strings.ToLower(rand.Text()[:8]))
		indexes = append(indexes, "CREATE INDEX "+name+" ON "+d.Quoted+" ("+dialect.FieldList(fields)+")")
	}
	return c.CreateTable(ctx, d.Statement(columnType), indexes, c.Statement("SELECT count(*) FROM pragma_index_list(?)", d.Name))
}

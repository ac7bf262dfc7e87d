package postgres

import (
	"cmp"
	"context"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/entry"
)

// longestName is the most bytes of a name that the server keeps.
const longestName = 63

var typeNames = map[entry.Kind]string{
	entry.KindInt: "bigint", entry.KindDecimal: "numeric", entry.KindFloat: "double precision", entry.KindBool: "boolean",
	entry.KindTime: "timestamptz", entry.KindDate: "date", entry.KindBytes: "bytea", entry.KindNested: "jsonb",
}

func columnType(field dialect.Field) string {
	kind, mixed := field.Kind()
	name := cmp.Or(typeNames[kind], "text")
	switch v := field.First; {
	case v.IsArray() && (mixed || kind == entry.KindNull || kind == entry.KindNested || kind == entry.KindList):
		return "jsonb"
	case v.IsArray() || v.Len() > 1:
		return name + "[]"
	}
	return name
}

// Create makes the table inside the cycle, so that an undone cycle leaves none.
func (postgresDialect) Create(ctx context.Context, c *dialect.Session, d dialect.Definition) error {
	if err := d.CheckNames(longestName); err != nil {
		return err
	}
	// Two creators that overlap would both find the table missing.
	if _, err := c.Tx.Write(ctx, c.Statement("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", "loopline create "+d.Quoted)); err != nil {
		return err
	}
	var indexes []string
	for _, fields := range d.Indexes {
		method := ""
		if len(fields) == 1 {
			method = " USING hash" // a B-tree refuses long values
		}
		indexes = append(indexes, "CREATE INDEX ON "+d.Quoted+method+" ("+dialect.FieldList(fields)+")")
	}
	return c.CreateTable(ctx, d.Statement(columnType), indexes, c.Statement("SELECT count(*) FROM pg_index WHERE indrelid = $1::text::regclass", d.Quoted))
}

package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// listTypes follows each type through its domains and its array, to the type of one plain value.
const listTypes = `WITH RECURSIVE step (place, depth, type, modifier, is_array) AS (
		SELECT place, 0, type, -1, false FROM unnest($1::text::oid[]) WITH ORDINALITY AS given (type, place)
	UNION ALL
		SELECT place, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod), is_array OR typtype <> 'd'
		FROM step JOIN pg_type ON pg_type.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
	SELECT DISTINCT ON (s.place) s.place, ` + typeFacts + `
	FROM step s JOIN pg_type t ON t.oid = s.type JOIN pg_namespace n ON n.oid = t.typnamespace
	ORDER BY s.place, s.depth DESC`

// typeFacts selects a [postgresType] from a step s, its type t and that type's schema n.
const typeFacts = `t.typname, format('%I.%I', n.nspname, t.typname), format_type(t.oid, s.modifier), s.modifier, s.is_array,
	(SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)`

// postgresType is what the catalog says of a column's type.
type postgresType struct {
	name, plain, sized string
	modifier           int
	array              bool
	labels             []byte
}

func (t *postgresType) targets() []any {
	return []any{&t.name, &t.plain, &t.sized, &t.modifier, &t.array, &t.labels}
}

func (t *postgresType) column(name string) (*schema.Column, error) {
	col := postgresColumn(name, t.name, t.modifier)
	col.Array, col.Cast, col.Element = t.array, t.plain, t.plain
	if col.Array {
		col.Cast += "[]"
	}
	// These round to their size, where other types refuse what does not fit.
	if dialect.OneOf(t.name, "time", "timetz", "interval") {
		col.Element = t.sized
	}
	if t.labels == nil {
		return col, nil
	}
	col.Kind = schema.KindEnum
	return col, json.Unmarshal(t.labels, &col.Labels)
}

func (postgresDialect) ResultColumn(typed *sql.ColumnType) *schema.Column {
	col := typedColumn(typed.Name(), typed.DatabaseTypeName())
	// Without a size, the driver reports a precision beyond the largest.
	const largestPrecision = 1000
	if precision, scale, ok := typed.DecimalSize(); ok && precision <= largestPrecision {
		col.Sized, col.Size, col.Scale = true, int(precision), numericScale(int(scale))
	}
	return col
}

// CompleteResult asks for the types that the driver does not know. Without the statement's text, they travel as text.
func (postgresDialect) CompleteResult(ctx context.Context, c *dialect.Session, columns []*schema.Column, text string, values int) error {
	var unknown []int
	for i, col := range columns {
		if col.Kind == schema.KindOther && col.Cast == "" {
			unknown = append(unknown, i)
		}
	}
	if len(unknown) > 0 && text != "" {
		if err := readTypes(ctx, c, columns, unknown, text, values); err != nil {
			return err
		}
	}
	return readCurrency(ctx, c, columns)
}

// readTypes replaces the columns at the unknown places. The server names the types of a statement's values without running
// it, so each column is paired with a value of its own.
func readTypes(ctx context.Context, c *dialect.Session, columns []*schema.Column, unknown []int, text string, values int) error {
	b := c.Build(`WITH "the query" (`)
	for i := range columns {
		b.Separate(i, ", ").Add(field(i))
	}
	b.Add(") AS (", text, ") SELECT ")
	for n, i := range unknown {
		b.Separate(n, ", ").Add("coalesce(", field(i), ", $", strconv.Itoa(values+n+1), ")")
	}
	types, err := parameterTypes(ctx, c, b.Add(` FROM "the query"`).String())
	if err != nil {
		return err
	}
	var oids []string
	for _, typed := range types[values:] {
		oids = append(oids, typed.OID)
	}
	var place int
	var found postgresType
	return c.Tx.Read(ctx, c.Statement(listTypes, "{"+strings.Join(oids, ",")+"}"), sqltx.EachRow(func() (err error) {
		i := unknown[place-1]
		columns[i], err = found.column(columns[i].Name)
		return err
	}, append([]any{&place}, found.targets()...)...))
}

func (postgresDialect) Parameters(ctx context.Context, c *dialect.Session, text string, names []string) ([]*schema.Column, error) {
	known, err := parameterTypes(ctx, c, text)
	if err != nil {
		return nil, err
	}
	types := make([]parameterType, len(names))
	copy(types, known)
	columns := make([]*schema.Column, len(names))
	for i, name := range names {
		columns[i] = typedColumn(name, types[i].Name)
		if columns[i].Kind == schema.KindBytes {
			columns[i].Codec = parameterCodec{}
		}
	}
	return columns, readCurrency(ctx, c, columns)
}

// parameterCodec is for a bytea in the user's SQL, which the driver itself spells.
type parameterCodec struct{ codec }

func (parameterCodec) Param(col *schema.Column, v entry.Value) any {
	if v.Kind() == entry.KindBytes {
		return string(v.Bytes())
	}
	return spell(col, v)
}

type parameterType struct{ OID, Name string }

const listParameters = `SELECT json_agg(json_build_object('OID', t.oid::text, 'Name', t.typname) ORDER BY p.n)
	FROM unnest((SELECT parameter_types::oid[] FROM pg_prepared_statements WHERE statement = $1 LIMIT 1))
	WITH ORDINALITY AS p (type, n) JOIN pg_type t ON t.oid = p.type`

// parameterTypes returns the types that the server expects for a statement's values. It does not run the statement.
func parameterTypes(ctx context.Context, c *dialect.Session, text string) (types []parameterType, err error) {
	var encoded []byte
	if err := c.Tx.Inspect(ctx, text, listParameters, &encoded); err != nil {
		return nil, err
	}
	if encoded == nil {
		return nil, errors.New(lostStatement)
	}
	err = json.Unmarshal(encoded, &types)
	return types, err
}

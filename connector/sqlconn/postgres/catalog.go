package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

// findRelation prefers the first schema on the search path, and there the exact spelling. A name in quotes prefers its spelling.
const findRelation = `SELECT c.oid, n.nspname, c.relname, c.relkind IN ('v', 'm', 'f'),
	CASE
		WHEN c.relkind IN ('v', 'm') THEN 'it is a view'
		WHEN c.relkind = 'f' THEN 'it is a foreign table'
		WHEN c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent)) THEN 'the table is partitioned or inherited'
		WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled <> 'D') THEN 'the table has triggers'
		WHEN c.relhasrules THEN 'the table has rules'
		WHEN c.relrowsecurity THEN 'the table has row security'
		WHEN EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid) THEN 'the table refers to itself'
		WHEN EXISTS (SELECT FROM pg_constraint WHERE c.oid IN (conrelid, confrelid) AND condeferrable) THEN 'the table has deferrable constraints'
		ELSE '' END,
	EXISTS (SELECT FROM pg_constraint WHERE c.oid IN (conrelid, confrelid) AND contype = 'f'
		AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))),
	NOT has_table_privilege(c.oid, 'SELECT') AND has_any_column_privilege(c.oid, 'SELECT')
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(c.relname) = lower($2::text COLLATE "C")
		AND CASE $1::text WHEN '' THEN n.nspname = ANY (current_schemas(true)) ELSE lower(n.nspname) = lower($1::text COLLATE "C") END
	ORDER BY $3 AND c.relname <> $2::text, n.nspname <> $1::text, array_position(current_schemas(true), n.nspname), c.relname <> $2::text, c.oid LIMIT 1`

// listColumns follows each type through its domains and its array, to the type of one plain value.
const listColumns = `WITH RECURSIVE step (attnum, depth, type, modifier, is_array, has_default) AS (
		SELECT attnum, 0, atttypid, atttypmod, false, atthasdef OR attidentity <> ''
		FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	UNION ALL
		SELECT attnum, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(modifier, typtypmod),
			is_array OR typtype <> 'd', has_default OR typdefaultbin IS NOT NULL
		FROM step JOIN pg_type ON pg_type.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
	SELECT DISTINCT ON (a.attnum) a.attnum, a.attname, s.has_default, a.attnotnull, a.attgenerated <> '', a.attidentity = 'a',
		EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic),
		coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = $1 AND adnum = a.attnum), ''),
		NOT has_column_privilege(a.attrelid, a.attnum, 'SELECT'), ` + typeFacts + `
	FROM step s JOIN pg_attribute a ON a.attrelid = $1 AND a.attnum = s.attnum
		JOIN pg_type t ON t.oid = s.type JOIN pg_namespace n ON n.oid = t.typnamespace
	ORDER BY a.attnum, s.depth DESC`

const listIndexes = `SELECT array_to_string((indkey::int2[])[0:indnkeyatts - 1], ' '), indisunique, indisunique OR indisexclusion,
	indisvalid AND indexprs IS NULL AND indpred IS NULL
	FROM pg_index WHERE indrelid = $1 ORDER BY indisprimary DESC, indexrelid`

func (d postgresDialect) Describe(ctx context.Context, c *dialect.Session, t *schema.Table) error {
	space, name := d.SplitTable(t.Label)
	var oid int64
	find := c.Statement(findRelation, space, name, strings.HasSuffix(t.Label, `"`))
	err := c.Tx.Read(ctx, find, sqltx.ScanRow(&oid, &space, &name, &t.View, &t.Unpredictable, &t.Cascades, &t.Restricted))
	if err == nil && space == "" {
		err = c.Tx.Read(ctx, c.Statement("SELECT coalesce(current_schema(), 'public')"), sqltx.ScanRow(&space))
	}
	t.Quoted, t.Missing = dialect.Quote(space)+"."+dialect.Quote(name), oid == 0
	if err != nil || t.Missing {
		return err
	}
	numbered, err := readColumns(ctx, c, t, oid)
	if err != nil {
		return err
	}
	var numbers string
	var found schema.Index
	err = c.Tx.Read(ctx, c.Statement(listIndexes, oid), sqltx.EachRow(func() error {
		found.Columns = nil
		for number := range strings.FieldsSeq(numbers) {
			if col := numbered[number]; col != nil {
				found.Columns = append(found.Columns, col)
			}
		}
		t.Indexes = append(t.Indexes, found)
		return nil
	}, &numbers, &found.Unique, &found.Exclusive, &found.Whole))
	t.ChooseKey(rowAddress())
	return err
}

// readColumns also returns the columns by their numbers.
func readColumns(ctx context.Context, c *dialect.Session, t *schema.Table, oid int64) (map[string]*schema.Column, error) {
	numbered := map[string]*schema.Column{}
	var columns []*schema.Column
	var number, name string
	var typed postgresType
	var facts schema.Column
	targets := []any{&number, &name, &facts.HasDefault, &facts.NotNull, &facts.Computed, &facts.Identity, &facts.Collated, &facts.ByDefault, &facts.Unreadable}
	err := c.Tx.Read(ctx, c.Statement(listColumns, oid), sqltx.EachRow(func() error {
		col, err := typed.column(name)
		col.NotNull, col.HasDefault, col.ByDefault = facts.NotNull, facts.HasDefault, facts.ByDefault
		col.Computed, col.Identity, col.Collated = facts.Computed, facts.Identity, facts.Collated
		col.Unreadable = facts.Unreadable && t.Restricted
		columns, numbered[number] = append(columns, col), col
		return err
	}, append(targets, typed.targets()...)...))
	if err != nil {
		return nil, err
	}
	return numbered, cmp.Or(readCurrency(ctx, c, columns), t.SetColumns(columns))
}

// rowAddress identifies a row that has no key. A ctid is unique only within one partition.
func rowAddress() []*schema.Column {
	return []*schema.Column{
		{Name: "tableoid", Quoted: "tableoid", Selected: "tableoid", Index: -1, Codec: codec{}, Cast: "oid"},
		{Name: "ctid", Quoted: "ctid", Selected: "ctid", Index: -1, Codec: codec{}, Cast: "tid"},
	}
}

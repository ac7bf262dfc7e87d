package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

var (
	_ dialect.Relater   = postgresDialect{}
	_ dialect.Sequencer = postgresDialect{}
)

// listRelations gives each relation's columns in the order that pairs them with the other side's. A function of the user's own
// in a default or a check may read any table, and so may the default of a domain.
const listRelations = `WITH users (class, id, attnum) AS (
		SELECT 'pg_attrdef'::regclass, oid, adnum FROM pg_attrdef WHERE adrelid = $1::text::regclass
		UNION ALL SELECT 'pg_constraint'::regclass, oid, 0::int2 FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype = 'c'),
	sides (kind, id, attnums) AS (
		SELECT 'key', oid, conkey FROM pg_constraint WHERE contype = 'f' AND conrelid = $1::text::regclass
		UNION ALL SELECT CASE WHEN confdeltype IN ('a', 'r') AND confupdtype IN ('a', 'r') THEN 'key' ELSE 'cascade' END, oid, confkey
			FROM pg_constraint WHERE contype = 'f' AND confrelid = $1::text::regclass
		UNION ALL SELECT 'sequence', seqrelid, ARRAY[attnum] FROM users JOIN pg_depend ON classid = class AND objid = id
			JOIN pg_sequence ON refclassid = 'pg_class'::regclass AND refobjid = seqrelid
		UNION ALL SELECT 'sequence', seqrelid, ARRAY[refobjsubid::int2] FROM pg_depend JOIN pg_sequence ON classid = 'pg_class'::regclass AND objid = seqrelid
			WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::text::regclass AND deptype = 'i'
		UNION ALL SELECT 'function', p.oid, ARRAY[0::int2] FROM users JOIN pg_depend ON classid = class AND objid = id
			JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid JOIN pg_language l ON l.oid = prolang
			WHERE provolatile <> 'i' AND lanname <> 'c'
		UNION ALL SELECT 'function', t.oid, ARRAY[0::int2] FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
			WHERE attrelid = $1::text::regclass AND typdefaultbin IS NOT NULL)
	SELECT kind, id::text, coalesce(attname, '') FROM sides CROSS JOIN unnest(attnums) WITH ORDINALITY AS u (number, place)
		LEFT JOIN pg_attribute ON attrelid = $1::text::regclass AND attnum = number ORDER BY id, place`

func (postgresDialect) Relations(ctx context.Context, c *dialect.Session, t *schema.Table) (r schema.Relations, err error) {
	// These defaults draw on a sequence that the catalog does not name.
	r.Opaque = slices.ContainsFunc(t.Columns, func(col *schema.Column) bool {
		return strings.Contains(col.ByDefault, "lastval(") || strings.Contains(col.ByDefault, ")::regclass")
	})
	var kind, id, name string
	err = c.Tx.Read(ctx, c.Statement(listRelations, t.Quoted), sqltx.EachRow(func() error {
		if kind == "function" || name == "" { // the latter is a sequence in a check
			r.Opaque = true
			return nil
		}
		r.Cascades = r.Cascades || kind == "cascade"
		col, err := t.Column(name)
		r.Add(id, kind == "sequence", col)
		return err
	}, &kind, &id, &name))
	return r, err
}

// nextValue gives no row for a sequence that is yet to be used, or of which each session keeps a stock.
const nextValue = `SELECT next, seqincrement FROM (
	SELECT CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) + seqincrement END AS next, seqincrement
	FROM pg_sequence WHERE seqrelid = $1::text::oid AND seqcache = 1 OFFSET 0) AS sequences WHERE next IS NOT NULL`

func (postgresDialect) NextValue(ctx context.Context, c *dialect.Session, sequence schema.Relation) (next, step int64, err error) {
	err = c.Tx.Read(ctx, c.Statement(nextValue, sequence.Name), sqltx.ScanRow(&next, &step))
	return next, step, err
}

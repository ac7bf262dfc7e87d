package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

// place is where a table is, or would be.
type place struct {
	space, name string
	exists      bool
}

func (p place) quoted() string { return quote(p.space) + "." + quote(p.name) }

// listNames prefers the exact spelling.
const listNames = `SELECT table_name FROM information_schema.tables WHERE table_schema = ? AND lower(table_name) = lower(?)
	ORDER BY CAST(table_name AS BINARY) = CAST(? AS BINARY) DESC, CAST(table_name AS BINARY) LIMIT 1`

func (d mysqlDialect) findTable(ctx context.Context, c *dialect.Session, table string) (at place, err error) {
	at.space, at.name = d.SplitTable(table)
	if at.space == "" {
		if err := c.Tx.Read(ctx, c.Statement("SELECT coalesce(database(), '')"), sqltx.ScanRow(&at.space)); err != nil {
			return at, err
		}
	}
	if at.space == "" {
		return at, fmt.Errorf("table: no database is chosen for %q; end the URL with its name, or write it as database.table", table)
	}
	err = c.Tx.Read(ctx, c.Statement(listNames, at.space, at.name, at.name), sqltx.EachRow(func() error {
		at.exists = true
		return nil
	}, &at.name))
	return at, err
}

// readFacts takes a table's database and name four times. A foreign key that refers to the table may be in any database.
const readFacts = `SELECT
	EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = ? AND table_name = ? AND table_type LIKE '%VIEW'),
	EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = ? AND event_object_table = ?),
	coalesce(max(constraint_schema = unique_constraint_schema AND table_name = referenced_table_name), 0),
	coalesce(max(delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR update_rule NOT IN ('RESTRICT', 'NO ACTION')), 0)
	FROM information_schema.referential_constraints
	WHERE constraint_schema = ? AND table_name = ? OR unique_constraint_schema = ? AND referenced_table_name = ?`

func (d mysqlDialect) Describe(ctx context.Context, c *dialect.Session, t *schema.Table) error {
	at, err := d.findTable(ctx, c, t.Label)
	t.Quoted, t.Missing = at.quoted(), !at.exists
	if err != nil || t.Missing {
		return err
	}
	var triggers, recursive bool
	facts := c.Statement(readFacts, slices.Repeat([]any{at.space, at.name}, 4)...)
	if err := c.Tx.Read(ctx, facts, sqltx.ScanRow(&t.View, &triggers, &recursive, &t.Cascades)); err != nil {
		return err
	}
	switch {
	case t.View:
		t.Unpredictable = "it is a view"
	case triggers:
		t.Unpredictable = "the table has triggers"
	case recursive:
		t.Unpredictable = "the table refers to itself"
	case c.Tx.IsDirect():
		t.Unpredictable = "the table has no transactions"
	}
	var isMariaDB bool
	if err := c.Tx.Read(ctx, c.Statement("SELECT FALSE /*M! OR TRUE */"), sqltx.ScanRow(&isMariaDB)); err != nil {
		return err
	}
	if t.Unpredictable == "" && !isMariaDB {
		if t.Unpredictable, err = hiddenTriggers(ctx, c, at); err != nil {
			return err
		}
	}
	if err := readColumns(ctx, c, t, at, isMariaDB); err != nil {
		return err
	}
	if err := readIndexes(ctx, c, t, at); err != nil {
		return err
	}
	isView := t.View
	t.ChooseKey(nil)
	if !t.Keyed && !isView && !t.Restricted {
		t.OneRow = " LIMIT 1" // rows that are alike in every column can stand for each other
	}
	return nil
}

// mayMissTriggers takes a table's database and name, its database again, and then both again.
const mayMissTriggers = `SELECT EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = ? AND table_name = ?
		AND (find_in_set('insert', privileges) OR find_in_set('update', privileges)))
	AND NOT EXISTS (SELECT 1 FROM (
		SELECT grantee, privilege_type FROM information_schema.user_privileges
		UNION ALL SELECT grantee, privilege_type FROM information_schema.schema_privileges WHERE ? LIKE table_schema
		UNION ALL SELECT grantee, privilege_type FROM information_schema.table_privileges WHERE table_schema = ? AND table_name = ?) AS granted
	WHERE privilege_type = 'TRIGGER' AND CAST(replace(grantee, '''', '') AS BINARY) = CAST(current_user() AS BINARY))`

// hiddenTriggers says why a table may have triggers that MySQL does not list. MariaDB lists them to all who may write.
func hiddenTriggers(ctx context.Context, c *dialect.Session, at place) (reason string, err error) {
	var hidden bool
	err = c.Tx.Read(ctx, c.Statement(mayMissTriggers, at.space, at.name, at.space, at.space, at.name), sqltx.ScanRow(&hidden))
	if hidden {
		reason = "only a user with the TRIGGER privilege can see whether the table has triggers"
	}
	return reason, err
}

const listColumns = `SELECT column_name, data_type, column_type, coalesce(character_maximum_length, numeric_precision, 0),
	coalesce(numeric_scale, datetime_precision, -1), coalesce(character_set_name, ''), coalesce(collation_name, ''),
	is_nullable = 'NO', column_default, lower(extra), find_in_set('select', privileges) > 0
	FROM information_schema.columns WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position`

func readColumns(ctx context.Context, c *dialect.Session, t *schema.Table, at place, isMariaDB bool) error {
	definition, err := showCreate(ctx, c, t, at, isMariaDB)
	if err != nil {
		return err
	}
	var columns []*schema.Column
	var name, extra string
	var typed columnType
	var byDefault sql.NullString
	var notNull, readable bool
	err = c.Tx.Read(ctx, c.Statement(listColumns, at.space, at.name), sqltx.EachRow(func() error {
		if checksJSON(definition, name) {
			typed.name = "json"
		}
		col := typed.column(name)
		if typed.collation != "" && (col.Kind == schema.KindText || col.Kind == schema.KindPadded) {
			collate(col, c, typed.charset, typed.collation)
		}
		col.NotNull, col.Unreadable = notNull, !readable
		setDefault(col, byDefault, extra, isMariaDB)
		columns = append(columns, col)
		return nil
	}, &name, &typed.name, &typed.full, &typed.size, &typed.scale, &typed.charset, &typed.collation, &notNull, &byDefault, &extra, &readable))
	if err != nil {
		return err
	}
	readsSome := slices.ContainsFunc(columns, func(col *schema.Column) bool { return !col.Unreadable })
	for _, col := range columns {
		col.Unreadable = col.Unreadable && readsSome
		t.Restricted = t.Restricted || col.Unreadable
	}
	return t.SetColumns(columns)
}

// showCreate returns a table's SQL on MariaDB, where JSON is text with a check. The catalog hides checks from most users.
func showCreate(ctx context.Context, c *dialect.Session, t *schema.Table, at place, isMariaDB bool) (definition string, err error) {
	if !isMariaDB || t.View {
		return "", nil
	}
	err = c.Tx.Read(ctx, c.Statement("SHOW CREATE TABLE "+at.quoted()), sqltx.ScanRow(new(string), &definition))
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok && server.Number == errTableDenied {
		return "", nil // the user has rights on single columns
	}
	return definition, err
}

// checksJSON allows for each way in which the session may quote a name.
func checksJSON(definition, name string) bool {
	return slices.ContainsFunc([]string{quote(name), dialect.Quote(name), name}, func(quoted string) bool {
		return strings.Contains(definition, "CHECK (json_valid("+quoted+"))")
	})
}

func setDefault(col *schema.Column, byDefault sql.NullString, extra string, isSQL bool) {
	col.Computed = strings.Contains(extra, " generated")
	col.AutoIncrement = strings.Contains(extra, "auto_increment")
	// No prediction can tell what a link finds in a column that each modify sets.
	col.Collated = col.Collated || strings.Contains(extra, "on update")
	switch text := byDefault.String; {
	case !byDefault.Valid && col.NotNull && col.Kind == schema.KindEnum:
		col.ByDefault = textLiteral(col.Labels[0])
	case !byDefault.Valid || isSQL && text == "NULL":
	case isSQL || strings.Contains(extra, "default_generated") || strings.HasPrefix(text, "CURRENT_TIMESTAMP"):
		col.ByDefault = text
	default:
		col.ByDefault = textLiteral(text)
	}
	col.HasDefault = col.ByDefault != "" || col.AutoIncrement
	if col.NotNull && isTemporal(col) && strings.HasPrefix(col.ByDefault, "'"+zeroDate) {
		col.NullCell = zeroDate
	}
}

func textLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

const listIndexes = `SELECT index_name, non_unique = 0, coalesce(column_name, '') FROM information_schema.statistics
	WHERE table_schema = ? AND table_name = ? ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`

func readIndexes(ctx context.Context, c *dialect.Session, t *schema.Table, at place) error {
	var indexName, columnName, last string
	var unique bool
	return c.Tx.Read(ctx, c.Statement(listIndexes, at.space, at.name), sqltx.EachRow(func() error {
		if indexName != last {
			t.Indexes = append(t.Indexes, schema.Index{Unique: unique, Exclusive: unique, Whole: true})
			last = indexName
		}
		index := &t.Indexes[len(t.Indexes)-1]
		place := slices.IndexFunc(t.Columns, func(col *schema.Column) bool { return col.Name == columnName })
		if place >= 0 {
			index.Columns = append(index.Columns, t.Columns[place])
		} else {
			index.Whole = false // an expression, or a hidden column
		}
		return nil
	}, &indexName, &unique, &columnName))
}

package dialect

import (
	"context"
	"database/sql"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// Session runs one step's statements.
type Session struct {
	Dialect Dialect
	Tx      *sqltx.Tx
	Timeout time.Duration
}

func (c *Session) Statement(text string, args ...any) sqltx.Statement {
	return sqltx.Statement{SQL: text, Args: args, Timeout: c.Timeout}
}

// WriteReturning runs a write that returns the key of each row.
func (c *Session) WriteReturning(ctx context.Context, t *schema.Table, statement sqltx.Statement) (records []connector.Record, err error) {
	err = c.Tx.WriteRows(ctx, statement, ScanKeys(t, &records))
	return records, err
}

// ScanKeys reads rows that each have a key of the table, and appends a record for each.
func ScanKeys(t *schema.Table, records *[]connector.Record) func(*sql.Rows) error {
	return schema.EachRow(len(t.Key), func(cells []any) (bool, error) {
		*records = append(*records, t.Identify(func(i int) (entry.Value, any) { return t.Key[i].Decode(cells[i]), cells[i] }))
		return true, nil
	})
}

// Source is a table or a query, as one connection's settings select from it.
type Source struct {
	*schema.Table
	*schema.Selection
	// Query says that it is no table.
	Query bool
	// From and Where are SQL that takes Args. Where is "TRUE" if none is set.
	From, Where string
	Args        []any
	// RowLocal says that where depends on its row alone.
	RowLocal bool
	// Order is the terms of orderBy, and then those that settle its ties.
	Order []string
}

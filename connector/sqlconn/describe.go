package sqlconn

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

// describe returns the connection's table. A missing one is not cached.
func (r *resolver) describe(ctx context.Context) (*schema.Table, error) {
	key := "table " + r.config.Table
	if known, ok := r.Tx.Cache().Load(key); ok {
		return known.(*schema.Table), nil
	}
	_, name := r.Dialect.SplitTable(r.config.Table)
	if err := schema.CheckText(r.config.Table); err != nil {
		return nil, fmt.Errorf("table: %w", err)
	}
	t := &schema.Table{Label: r.config.Table, Quoted: r.Dialect.Quote(name), Missing: true}
	if r.Tx.Pool().Missing() {
		return t, nil
	}
	if err := r.Dialect.Describe(ctx, &r.Session, t); err != nil {
		return nil, err
	}
	if !t.Missing {
		r.Tx.Cache().Store(key, t)
	}
	return t, nil
}

func (r *resolver) describeQuery(ctx context.Context, probe string, args []any) (*schema.Table, error) {
	var columns []*schema.Column
	err := r.Tx.Read(ctx, r.Statement(probe, args...), func(rows *sql.Rows) (err error) {
		columns, err = r.resultColumns(rows)
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.describeResult(ctx, columns, probe, len(args))
}

// resultColumns describes the columns of open rows, as far as the driver knows their types.
func (st *step) resultColumns(rows *sql.Rows) ([]*schema.Column, error) {
	types, err := rows.ColumnTypes()
	columns := make([]*schema.Column, len(types))
	for i, typed := range types {
		columns[i] = st.Dialect.ResultColumn(typed)
	}
	return columns, err
}

// describeResult completes the columns of a statement that takes so many values.
func (st *step) describeResult(ctx context.Context, columns []*schema.Column, text string, values int) (*schema.Table, error) {
	if err := st.Dialect.CompleteResult(ctx, &st.Session, columns, text, values); err != nil {
		return nil, err
	}
	t := &schema.Table{Label: "the query", Unpredictable: "it reads a query"}
	return t, t.SetColumns(columns)
}

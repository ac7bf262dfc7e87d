package sqlconn

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// call is the statement of a call step.
type call struct {
	*step
	text, verb string
	names      []string
	givesRows  bool
	commits    dialect.Commit
	// addsTable says that it only makes a table, which needs no lock of the cycle's.
	addsTable bool
	// nestable is the text, if it can stand inside a WITH.
	nestable string
	// columns and answer are known after the first answer with rows.
	columns []*schema.Column
	answer  *schema.Selection
}

func newCall(st *step) (*call, error) {
	switch config := st.config; {
	case config.Query == "":
		return nil, errors.New("a call needs query")
	case config.Where != "" || config.OrderBy != "" || config.Limit != 0 || config.Offset != 0:
		return nil, errors.New("a call takes no where, orderBy, limit or offset; write them in its query")
	}
	t, err := st.template("query", st.config.Query)
	if err != nil {
		return nil, err
	}
	call := &call{step: st, verb: t.verb(), givesRows: t.givesRows(), commits: t.commits(st.Dialect)}
	call.text = t.render(st.Dialect, &call.names)
	if t.nestable() {
		call.nestable = call.text
	}
	if call.commits == dialect.Always {
		call.addsTable = t.word(0) == "create" && t.word(1) == "table" && !slices.ContainsFunc(t.words, func(w word) bool { return w.text == "references" || w.text == "select" })
	}
	switch {
	case call.commits == dialect.Controls:
		return nil, fmt.Errorf("query: %s would break up the cycle's transaction; the commit step commits", strings.ToUpper(call.verb))
	case call.verb == "copy":
		return nil, errors.New("query: a call cannot run COPY; an add step loads rows")
	case st.config.ReadOnly && (!call.givesRows || slices.ContainsFunc(t.words, func(w word) bool { return w.text == "returning" })):
		return nil, errors.New("readOnly: the query changes data")
	}
	return call, nil
}

func (c *conn) Call(ctx context.Context, request *entry.Entry) (_ *entry.Entry, err error) {
	if c.call == nil {
		if c.call, err = newCall(c.step); err != nil {
			return nil, err
		}
	}
	return c.call.run(ctx, request)
}

func (c *call) run(ctx context.Context, request *entry.Entry) (*entry.Entry, error) {
	switch {
	case c.env.DryRun && !c.config.ReadOnly:
		return nil, errors.New("a dry run sends only a call with readOnly")
	case c.config.Create && !c.config.ReadOnly:
		if err := c.Tx.Pool().Create(0o666); err != nil {
			return nil, err
		}
	}
	args, err := c.bind(ctx, c.text, c.names, func(name string) (entry.Value, bool) {
		value, requested := request.Lookup(name)
		if fallback, ok := c.config.Args.Lookup(name); ok && value.IsNull() {
			return fallback, true
		}
		return value, requested || containsFold(c.env.Attributes, name)
	})
	if err != nil {
		return nil, err
	}
	statement := c.Statement(c.text, args...)
	// Cancelling a write makes SQLite drop the whole transaction, with the finished cycles in it.
	statement.Long = dialect.OneOf(c.verb, "select", "values") || c.config.ReadOnly
	switch {
	case c.commits == dialect.Always:
		return entry.New().Set("rowsAffected", entry.Int(0)), c.runAlone(ctx, statement)
	case c.commits == dialect.Perhaps:
		return c.runProcedure(ctx, statement)
	case c.givesRows:
		return c.firstRow(ctx, statement)
	}
	result, err := c.Tx.Write(ctx, statement)
	if err != nil {
		return nil, err
	}
	count, _ := result.RowsAffected()
	if altersSchema(c.verb) {
		count = 0
		c.Tx.Altered()
	}
	return entry.New().Set("rowsAffected", entry.Int(count)), nil
}

// runAlone runs a statement that would commit the cycle in hand.
func (c *call) runAlone(ctx context.Context, statement sqltx.Statement) error {
	err := c.Tx.WriteAlone(ctx, statement)
	switch {
	case !errors.Is(err, sqltx.ErrPending):
		return err
	case c.addsTable:
		return c.Tx.AlterApart(ctx, statement)
	}
	return fmt.Errorf("query: %s commits on %s, and %w; put a commit step before this call", strings.ToUpper(c.verb), c.Dialect.Rules().Name, err)
}

var errProcedureCommits = errors.New("the procedure has committed or rolled back the run's transaction; leave that to the commit step")

func (c *call) runProcedure(ctx context.Context, statement sqltx.Statement) (*entry.Entry, error) {
	c.columns, c.answer = nil, nil // each call may answer with other columns
	answer, err := c.firstRow(ctx, statement)
	if err != nil {
		return nil, err
	}
	return answer, c.Tx.CheckOpen(ctx, errProcedureCommits)
}

// firstRow runs the statement and returns its first row, or an empty entry.
func (c *call) firstRow(ctx context.Context, statement sqltx.Statement) (*entry.Entry, error) {
	run := c.Tx.WriteRows
	if c.config.ReadOnly {
		run = c.Tx.Read
	}
	var first []any
	err := run(ctx, statement, func(rows *sql.Rows) (err error) {
		if c.columns == nil {
			if c.columns, err = c.resultColumns(rows); err != nil {
				return err
			}
		}
		return schema.EachRow(len(c.columns), func(cells []any) (bool, error) {
			first = cells
			return false, nil
		})(rows)
	})
	if err != nil {
		return nil, err
	}
	if c.answer == nil {
		result, err := c.describeResult(ctx, c.columns, c.nestable, len(statement.Args))
		if err != nil {
			return nil, err
		}
		c.answer = schema.NewSelection(result, nil)
	}
	if first == nil {
		return entry.New(), nil
	}
	return c.answer.Record(first).Entry, nil
}

package sqlconn

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
)

// call is the statement of a call step.
type call struct {
	text, verb string
	names      []string
	givesRows  bool
	// answer is known after the first answer with rows.
	answer *selection
}

func (c *conn) prepareCall() (*call, error) {
	switch config := c.config; {
	case config.Query == "":
		return nil, errors.New("a call needs query")
	case config.Where != "" || config.OrderBy != "" || config.Limit != 0 || config.Offset != 0:
		return nil, errors.New("a call takes no where, orderBy, limit or offset; write them in its query")
	}
	t, err := c.template("query", c.config.Query)
	if err != nil {
		return nil, err
	}
	call := &call{verb: t.verb(), givesRows: t.givesRows()}
	call.text = t.render(c.postgres, &call.names)
	switch {
	case oneOf(call.verb, "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare"):
		return nil, fmt.Errorf("query: %s would break up the cycle's transaction; the commit step commits", strings.ToUpper(call.verb))
	case call.verb == "copy":
		return nil, errors.New("query: a call cannot run COPY; an add step loads rows")
	case c.config.ReadOnly && (!call.givesRows || slices.ContainsFunc(t.words, func(w word) bool { return w.text == "returning" })):
		return nil, errors.New("readOnly: the query changes data")
	}
	return call, nil
}

func (c *conn) Call(ctx context.Context, request *entry.Entry) (*entry.Entry, error) {
	var err error
	if c.call == nil {
		if c.call, err = c.prepareCall(); err != nil {
			return nil, err
		}
	}
	switch {
	case c.env.DryRun && !c.config.ReadOnly:
		return nil, errors.New("a dry run sends only a call with readOnly")
	case c.config.Create && !c.config.ReadOnly:
		if err := c.tx.Pool().Create(0o666); err != nil {
			return nil, err
		}
	}
	args, err := c.bind(ctx, c.call.text, c.call.names, func(name string) (entry.Value, bool) {
		value, requested := request.Lookup(name)
		if fallback, ok := c.config.Args.Lookup(name); ok && value.IsNull() {
			return fallback, true
		}
		return value, requested || slices.ContainsFunc(c.env.Attributes, func(mapped string) bool { return strings.EqualFold(mapped, name) })
	})
	if err != nil {
		return nil, err
	}
	statement := c.statement(c.call.text, args...)
	// Cancelling a write makes SQLite drop the whole transaction, with the finished cycles in it.
	statement.Long = oneOf(c.call.verb, "select", "values") || c.config.ReadOnly
	answer := entry.New()
	if !c.call.givesRows {
		result, err := c.tx.Write(ctx, statement)
		if err != nil {
			return nil, err
		}
		count, _ := result.RowsAffected()
		if oneOf(c.call.verb, "create", "alter", "drop", "do") {
			count = 0
			c.tx.Altered()
		}
		return answer.Set("rowsAffected", entry.Int(count)), nil
	}
	read := func(rows *sql.Rows) error {
		if c.call.answer == nil {
			result, err := describeResult(rows, c.postgres)
			if err != nil {
				return err
			}
			c.call.answer = newSelection(result, nil)
		}
		return eachRow(len(c.call.answer.read), func(cells []any) (bool, error) {
			answer = c.call.answer.record(cells).Entry
			return false, nil
		})(rows)
	}
	if c.config.ReadOnly {
		err = c.tx.Read(ctx, statement, read)
	} else {
		err = c.tx.WriteRows(ctx, statement, read)
	}
	if err != nil {
		return nil, err
	}
	return answer, nil
}

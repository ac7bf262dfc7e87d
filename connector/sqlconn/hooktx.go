package sqlconn

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/facade"
	"github.com/loopline/loopline/internal/loan"
	"github.com/loopline/loopline/internal/sqltx"
)

// Tx returns the cycle's transaction on a database, for a hook or a step of the type hooks.Func. ctx is the one that the function
// was given. Its statements see what the steps have written, and are kept or undone with the cycle. One that fails is undone alone.
//
// It lasts until the function returns. Committing it, rolling it back or leaving rows open fails the cycle. A query's rows are
// read into memory at once.
//
// In a dry run, Exec sends nothing and affects no rows, and a query that is no plain SELECT is an error.
func Tx(ctx context.Context, db Database) (*sql.Tx, error) {
	join := func(ctx context.Context, env connector.Env) (*sqltx.Tx, error) { return sqltx.Join(ctx, env, db) }
	lent, err := loan.Borrow(ctx, join, func(l *loan.Loan, tx *sqltx.Tx, env connector.Env) (*facade.Tx, error) {
		tx.KeepIsolation()
		return facade.Begin(&hookSession{loan: l, tx: tx, dialect: dialect.Of(db), traits: Config{DB: db}.Traits(), dryRun: env.DryRun})
	})
	if err != nil {
		return nil, err
	}
	return lent.Tx, nil
}

// hookSession runs a hook's statements.
type hookSession struct {
	loan    *loan.Loan
	tx      *sqltx.Tx
	dialect dialect.Dialect
	traits  connector.Traits
	dryRun  bool
}

func (h *hookSession) Exec(ctx context.Context, text string, args []any) (result sql.Result, err error) {
	err = h.run(ctx, text, args, func(ctx context.Context, _ *template, statement sqltx.Statement) (err error) {
		if h.dryRun {
			result = driver.RowsAffected(0)
			return nil
		}
		result, err = h.tx.Write(ctx, statement)
		return err
	})
	return result, err
}

func (h *hookSession) Query(ctx context.Context, text string, args []any, read func(*sql.Rows) error) error {
	return h.run(ctx, text, args, func(ctx context.Context, t *template, statement sqltx.Statement) error {
		switch {
		case !h.dryRun:
			return h.tx.WriteRows(ctx, statement, read)
		case !t.selects():
			return errors.New("a dry run sends no query but a plain SELECT; leave this one out if Scope.DryRun is set")
		case h.dialect.Rules().InProcess:
			return h.tx.Read(ctx, statement, read)
		}
		// On a server, a SELECT may call a function that writes.
		if err := h.tx.Savepoint(ctx); err != nil {
			return err
		}
		err := h.tx.WriteRows(ctx, statement, read)
		return cmp.Or(h.tx.Undo(ctx), err)
	})
}

// run sends a statement unless that would end the transaction.
func (h *hookSession) run(ctx context.Context, text string, args []any, send func(context.Context, *template, sqltx.Statement) error) error {
	t, err := scanTemplate(text, h.dialect)
	if err != nil {
		return err
	}
	commits := t.commits(h.dialect)
	switch {
	case t.several:
		return facade.Misuse("the cycle's transaction takes one statement at a time")
	case commits == dialect.Controls || commits == dialect.Always || t.verb() == "copy":
		return facade.Misuse(fmt.Sprintf("%s would break up the cycle's transaction; Scope.Commit commits", strings.ToUpper(t.verb())))
	}
	return h.loan.Run(ctx, h.traits, func(loanCtx context.Context) error {
		// Cancelling a write makes SQLite drop the whole transaction, with the finished cycles in it.
		if err := send(ctx, t, sqltx.Statement{SQL: text, Args: args, Long: t.selects()}); err != nil || h.dryRun {
			return err
		}
		if altersSchema(t.verb()) {
			h.tx.Altered()
		}
		if commits == dialect.Perhaps {
			return h.tx.CheckOpen(loanCtx, errProcedureCommits)
		}
		return nil
	})
}

package sqlconn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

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
// It takes one statement at a time, and no savepoints. The pool itself is no substitute: a statement there may wait for the run,
// which waits for the function.
//
// In a dry run, Exec sends nothing and affects no rows. A query sees none of the run's writes, and must be a plain SELECT.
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
			result = unsent{}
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
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var grace time.Duration
		if h.dialect.Rules().InProcess && !t.selects() {
			grace = writeGrace
		}
		bounded, done := bound(ctx, loanCtx, grace)
		defer done()
		if err := send(bounded, t, sqltx.Statement{SQL: text, Args: args, Long: true}); err != nil || h.dryRun {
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

// writeGrace is how long a write on SQLite may outlast its context. Stopping it drops the whole transaction, with the finished
// cycles in it.
const writeGrace = time.Second

// bound returns a context that ends a while after the statement's own, or else with the run's: a hook may give one that never ends.
func bound(own, run context.Context, grace time.Duration) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(run)
	stop := context.AfterFunc(own, func() { time.AfterFunc(grace, func() { cancel(context.Cause(own)) }) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// unsent is the result of an Exec in a dry run.
type unsent struct{}

func (unsent) RowsAffected() (int64, error) { return 0, nil }

func (unsent) LastInsertId() (int64, error) {
	return 0, errors.New("a dry run inserts nothing, so there is no id; do not ask for it if Scope.DryRun is set")
}

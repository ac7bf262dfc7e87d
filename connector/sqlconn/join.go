package sqlconn

import (
	"cmp"
	"context"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
)

// join gives the connection its transaction. A table that cannot roll back joins none, so that the engine takes it for a target
// without undo.
func (st *step) join(ctx context.Context, db Database) error {
	pool, err := sqltx.Share(ctx, st.env, db)
	if err != nil {
		return err
	}
	st.run, err = connector.Share(st.env, "sql notes "+pool.Identity, func() (*runState, error) { return newRunState(), nil })
	if err != nil {
		return err
	}
	if st.env.Feed {
		st.Tx = pool.Private()
		return nil
	}
	switch undoable, err := st.rollsBack(ctx, pool); {
	case err != nil:
		return err
	case !undoable:
		st.Tx, err = sqltx.ShareDirect(st.env, pool)
		return err
	}
	st.Tx, err = sqltx.Join(ctx, st.env, db)
	return err
}

// rollsBack asks the database once a run for each table.
func (st *step) rollsBack(ctx context.Context, pool *sqltx.Pool) (bool, error) {
	committer, ok := st.Dialect.(dialect.Committer)
	if !ok {
		return true, nil
	}
	table := cmp.Or(st.config.Table, committer.TableOf(st.config.Query))
	if table == "" {
		return true, nil
	}
	if known, ok := st.run.undoable.Load(table); ok {
		return known.(bool), nil
	}
	apart := st.Session
	apart.Tx = pool.Private()
	defer apart.Tx.Close()
	undoable, err := committer.RollsBack(ctx, &apart, table)
	if err == nil {
		st.run.undoable.Store(table, undoable)
	}
	return undoable, err
}

package sqltx

import (
	"context"
	"database/sql"
)

// deferredConstraints lists what SET CONSTRAINTS must defer again after a check. It takes names, so a name that
// a constraint which cannot be deferred also has is left out.
const deferredConstraints = `SELECT string_agg(name, ', ') FILTER (WHERE nameable), count(*) FROM (
	SELECT format('%I.%I', n.nspname, c.conname) AS name, bool_and(c.condeferrable) AS nameable
	FROM pg_constraint c JOIN pg_namespace n ON n.oid = c.connamespace
	WHERE has_schema_privilege(n.oid, 'USAGE') AND NOT pg_is_other_temp_schema(n.oid)
	GROUP BY 1 HAVING bool_or(c.condeferred)) AS deferred`

func (t *Tx) Verify(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lost != nil || !t.unverified {
		return t.lost
	}
	var err error
	if t.pool.Postgres() {
		err = t.checkDeferred(ctx)
	} else if verify := t.pool.driver.Verify; verify != nil {
		err = verify(t.conn)
	}
	t.unverified = err != nil
	if err == nil {
		t.unverifiedDelete = 0
	} else if t.unverifiedDelete > 0 {
		return asInUse(err)
	}
	return err
}

func (t *Tx) checkDeferred(ctx context.Context) error {
	if t.recheck == nil {
		var names sql.NullString
		var count int
		if err := t.read(ctx, Statement{SQL: deferredConstraints, Once: true}, ScanRow(&names, &count)); err != nil {
			return err
		}
		t.recheck = new(string)
		if count > 0 {
			*t.recheck = "SET CONSTRAINTS ALL IMMEDIATE"
		}
		if names.Valid {
			*t.recheck += "; SET CONSTRAINTS " + names.String + " DEFERRED"
		}
	}
	if *t.recheck == "" {
		return nil
	}
	if err := t.beforeWrite(ctx); err != nil {
		return err
	}
	return t.control(ctx, *t.recheck)
}

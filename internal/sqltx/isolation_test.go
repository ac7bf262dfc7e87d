package sqltx_test

import (
	"testing"

	"github.com/loopline/loopline/connector/sqlconn/postgres"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/testservers"
)

func TestOnlyTheUsersTransactionsHaveTheDatabasesIsolation(t *testing.T) {
	pool, err := sqltx.Open(t.Context(), postgres.URL(testservers.Postgres(t)+"&default_transaction_isolation=serializable"), "")
	testservers.Check(t, err)
	defer pool.Close()
	expect := func(tx *sqltx.Tx, want string) error {
		var got string
		_, err := tx.Write(t.Context(), sqltx.Statement{SQL: "SELECT"})
		testservers.Check(t, err)
		testservers.Check(t, tx.Read(t.Context(), sqltx.Statement{SQL: "SHOW transaction_isolation"}, sqltx.ScanRow(&got)))
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		return tx.Commit(t.Context())
	}
	tx := pool.Private()
	defer tx.Close()
	testservers.Check(t, expect(tx, "read committed"))
	tx.KeepIsolation()
	testservers.Check(t, expect(tx, "serializable"))
	testservers.Check(t, tx.Apart(t.Context(), func(apart *sqltx.Tx) error { return expect(apart, "read committed") }))
}

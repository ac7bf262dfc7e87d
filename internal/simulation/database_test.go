package simulation

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"

	modernc "modernc.org/sqlite"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
)

// database is an SQLite file that holds a table of people, a line's state, or both.
type database struct{ *sql.DB }

// openDatabase opens a file in which a commit is rolled back if mayCommit fails.
func openDatabase(path string, mayCommit func() error) (database, error) {
	// No power is cut here, so nothing needs to reach the disk.
	plain, err := modernc.NewConnector(path + "?_dqs=0&_pragma=busy_timeout(30000)&_pragma=synchronous(off)&_pragma=journal_mode(memory)")
	if err != nil {
		return database{}, err
	}
	db := database{sql.OpenDB(hookedConnector{plain, mayCommit})}
	db.disconnect()
	return db, db.Ping()
}

type hookedConnector struct {
	driver.Connector
	mayCommit func() error
}

func (c hookedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn.(modernc.HookRegisterer).RegisterCommitHook(func() int32 {
		if c.mayCommit() != nil {
			return 1
		}
		return 0
	})
	return conn, nil
}

// disconnect closes the idle connections, and with them their caches of the file.
func (db database) disconnect() {
	db.SetMaxIdleConns(0)
	db.SetMaxIdleConns(8)
}

func (t targetDesign) schema(d design) string {
	key, mail := "serial INTEGER PRIMARY KEY", "mail TEXT"
	if t.keyedByLink {
		key = "PRIMARY KEY (" + d.linked()[0] + ")"
	}
	if t.uniqueMail {
		mail += " UNIQUE"
	}
	return fmt.Sprintf("CREATE TABLE people (id TEXT NOT NULL, login TEXT NOT NULL COLLATE NOCASE, %s, hours INTEGER, title TEXT, status TEXT, "+
		"badge TEXT DEFAULT (hex(randomblob(8))), %s)", mail, key)
}

func (db database) open(ctx context.Context, env connector.Env) (connector.Conn, error) {
	return sqlconn.Config{DB: sqlite.From(db.DB), Table: "people"}.Open(ctx, env)
}

func (db database) entries() (entries []values, err error) {
	names := append([]string{"badge"}, attributes...)
	rows, err := db.Query("SELECT " + strings.Join(names, ", ") + " FROM people")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		held := values{}
		for i, name := range names {
			held[name] = cells[i].String
		}
		entries = append(entries, held)
	}
	return entries, rows.Err()
}

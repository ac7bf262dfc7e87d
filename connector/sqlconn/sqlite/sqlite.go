// Package sqlite names SQLite databases, for the sql connector and for a line's state. It links modernc.org/sqlite,
// which needs no C compiler.
package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/internal/sqltx"
)

// From names the database behind a modernc.org/sqlite pool. A run borrows connections from it, and never closes it.
func From(db *sql.DB) sqlconn.Database {
	if db == nil {
		return sqltx.New(sqltx.Driver{Dialect: sqliteDialect{}, Err: errors.New("sqlite.From was given a nil *sql.DB")})
	}
	return sqltx.New(sqltx.Driver{Dialect: sqliteDialect{}, Borrowed: db, Explain: explainIn("the SQLite database"), Verify: verify})
}

// File names a database file. A relative path starts at the line's folder.
func File(path string) sqlconn.Database {
	d := sqltx.Driver{Dialect: sqliteDialect{}, Address: path, Open: open, Explain: explainIn(path), Verify: verify}
	if path == "" || path == ":memory:" {
		d.Err = errors.New("an SQLite database needs a file, as in sqlite:people.db")
	}
	return sqltx.New(d)
}

// URL names a database file as sqlite:PATH. A fault in it is reported when it is opened.
func URL(url string) sqlconn.Database {
	scheme, path, _ := strings.Cut(url, ":")
	if !strings.EqualFold(scheme, "sqlite") || strings.Contains(path, "?") {
		return sqltx.New(sqltx.Driver{Dialect: sqliteDialect{}, Err: errors.New("an SQLite URL is sqlite:PATH, with no options")})
	}
	return File(strings.TrimPrefix(path, "//"))
}

func open(path, _ string) (*sql.DB, func(), error) {
	// mode=rw never creates the file. Without _dqs=0, a misspelt name in double quotes would be taken for text.
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=rw&_dqs=0&_pragma=busy_timeout(30000)&_pragma=foreign_keys(1)",
	}
	connector, err := sqlite.NewConnector(address.String())
	if err != nil {
		return nil, nil, err
	}
	return sql.OpenDB(connector), nil, nil
}

const foreignKeyFailed = "FOREIGN KEY constraint failed"

// trimmings are the driver's words around SQLite's own message.
var trimmings = regexp.MustCompile(`^(SQL logic error|constraint failed): | \(\d+\)( \(SQLITE_BUSY\))?$`)

func explainIn(name string) func(error) error {
	return func(err error) error {
		refused, ok := errors.AsType[*sqlite.Error](err)
		if !ok {
			return err
		}
		fault := &sqltx.Fault{Message: trimmings.ReplaceAllString(refused.Error(), ""), Err: err}
		switch refused.Code() & 0xff {
		case codes.SQLITE_BUSY:
			fault.Cause = sqltx.Busy
		case codes.SQLITE_CONSTRAINT:
			// ON DELETE RESTRICT has the code of a trigger, so only the message tells.
			if fault.Message == foreignKeyFailed {
				fault.Cause = sqltx.ForeignKey
			}
		case codes.SQLITE_CANTOPEN, codes.SQLITE_NOTADB, codes.SQLITE_CORRUPT, codes.SQLITE_READONLY, codes.SQLITE_FULL, codes.SQLITE_IOERR:
			fault.Message = fmt.Sprintf("%s: %s", name, fault.Message)
		}
		return fault
	}
}

func verify(conn *sql.Conn) error {
	return conn.Raw(func(raw any) error {
		status, ok := raw.(sqlite.DBStatus)
		if !ok {
			return nil
		}
		violations, _, err := status.Status(sqlite.DBStatusDeferredFKs, false)
		if err == nil && violations > 0 {
			err = &sqltx.Fault{Cause: sqltx.ForeignKey, Message: foreignKeyFailed + ": a deferred key refers to no row"}
		}
		return err
	})
}

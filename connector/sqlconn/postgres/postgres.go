// Package postgres names PostgreSQL databases, for the sql connector and for a line's state. It links lib/pq.
package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/sockets"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/sqltx"
)

const connectTimeout = 30 * time.Second

// From names the database behind a lib/pq pool. A run borrows connections from it, and never closes it.
func From(db *sql.DB) sqlconn.Database {
	d := sqltx.Driver{Dialect: postgresDialect{}, Borrowed: db, Explain: explain}
	if db == nil {
		d.Err = errors.New("postgres.From was given a nil *sql.DB")
	} else if _, ok := db.Driver().(*pq.Driver); ok {
		d.Copy = copyIn
	}
	return sqltx.New(d)
}

// URL names a database as postgres://user:password@host:port/name?sslmode=verify-full. What it leaves out comes
// from the PG environment variables and the password file. A fault in it is reported when it is opened.
func URL(url string) sqlconn.Database {
	secrets := dialect.URLSecrets(url, wellFormed(url))
	return sqltx.New(sqltx.Driver{Dialect: postgresDialect{}, Address: url, Secrets: secrets, Open: open, Server: server, Explain: explain, Copy: copyIn})
}

func wellFormed(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "postgres" || u.Scheme == "postgresql") && !strings.Contains(u.Path+u.Fragment, "@")
}

func open(address, _ string) (*sql.DB, func(), error) {
	// The parser's own message quotes the URL.
	if !wellFormed(address) {
		return nil, nil, dialect.MalformedURL("postgres")
	}
	config, err := pq.NewConfig(address)
	if err != nil {
		message := strings.TrimPrefix(err.Error(), "pq: ")
		for _, password := range settings.URLSecrets(address) {
			message = strings.ReplaceAll(message, password, "***")
		}
		return nil, nil, errors.New("the database URL is wrong: " + message)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.FallbackApplicationName == "" {
		config.FallbackApplicationName = "loopline"
	}
	// lib/pq's default encrypts without checking who answers.
	if config.SSLMode == "" {
		config.SSLMode = pq.SSLModeVerifyFull
	}
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, nil, explain(err)
	}
	dialer := &sockets.Set{}
	connector.Dialer(dialer)
	return sql.OpenDB(connector), dialer.Abort, nil
}

// copyIn goes below database/sql, which would take the rows one value at a time.
func copyIn(ctx context.Context, conn *sql.Conn, statement, lines string) error {
	return conn.Raw(func(raw any) error {
		stmt, err := raw.(driver.Conn).Prepare(statement)
		if err != nil {
			return err
		}
		copier, ok := stmt.(interface {
			CopyData(ctx context.Context, line string) (driver.Result, error)
		})
		if !ok {
			return errors.Join(errors.New("the driver cannot send COPY data"), stmt.Close())
		}
		_, err = copier.CopyData(ctx, lines)
		if closed := stmt.Close(); err == nil {
			err = closed
		}
		return err
	})
}

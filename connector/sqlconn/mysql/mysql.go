// Package mysql names MySQL and MariaDB databases for the sql connector. It links go-sql-driver/mysql.
package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/tlsfiles"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/sockets"
	"github.com/loopline/loopline/internal/sqltx"
)

const connectTimeout = 30 * time.Second

// From names the database behind a go-sql-driver/mysql pool. A run borrows connections from it, gives them back with the
// settings that they had, and never closes it. The pool must allow two connections.
func From(db *sql.DB) sqlconn.Database {
	d := sqltx.Driver{Dialect: mysqlDialect{}, Borrowed: db, Explain: explain}
	if db == nil {
		d.Err = errors.New("mysql.From was given a nil *sql.DB")
	}
	return sqltx.New(d)
}

// URL names a database as mysql://user:password@host:port/name. The server must show a trusted certificate, unless the URL
// says tls=false; tlsCA, tlsCert and tlsKey name PEM files. A fault in it is reported when it is opened.
func URL(url string) sqlconn.Database {
	_, wellFormed := parse(url)
	secrets := dialect.URLSecrets(url, wellFormed)
	return sqltx.New(sqltx.Driver{Dialect: mysqlDialect{}, Address: url, Secrets: secrets, Open: open, Server: server, Explain: explain})
}

func parse(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	return u, err == nil && u.Scheme == "mysql" && u.Hostname() != "" && !strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

func hostOf(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "3306"))
}

// server names the server at a URL, and its default database. State is stored under the result.
func server(address string) (name, database string) {
	u, ok := parse(address)
	if !ok {
		return "mysql", ""
	}
	return "mysql " + hostOf(u), strings.TrimPrefix(u.Path, "/")
}

func open(address, dir string) (*sql.DB, func(), error) {
	u, ok := parse(address)
	if !ok {
		return nil, nil, dialect.MalformedURL("mysql")
	}
	config, dialer := mysql.NewConfig(), &sockets.Set{}
	config.Addr, config.Net, config.DBName, config.User = hostOf(u), "tcp", strings.TrimPrefix(u.Path, "/"), u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.DialFunc, config.Timeout, config.Logger = dialer.DialContext, connectTimeout, &mysql.NopLogger{}
	config.ClientFoundRows = true
	config.MaxAllowedPacket = 0 // the driver asks the server
	var err error
	if config.TLS, err = readTLS(u.RawQuery, dir); err != nil {
		return nil, nil, fmt.Errorf("the database URL is wrong: %w", err)
	}
	if err := config.Apply(mysql.TinyInt1IsBool(true)); err != nil {
		return nil, nil, err
	}
	inner, err := mysql.NewConnector(config)
	if err != nil {
		return nil, nil, err
	}
	return sql.OpenDB(boundConnector{inner}), dialer.Abort, nil
}

// readTLS returns nil for tls=false. It quotes no option, which may be part of a misplaced password.
func readTLS(query, dir string) (*tls.Config, error) {
	options, err := url.ParseQuery(query)
	for name, values := range options {
		if len(values) > 1 || !dialect.OneOf(name, "tls", "tlsCA", "tlsCert", "tlsKey") {
			err = errors.ErrUnsupported
		}
	}
	switch mode := options.Get("tls"); {
	case err != nil:
		return nil, errors.New("its options are tls, tlsCA, tlsCert and tlsKey, each at most once")
	case mode == "false" && len(options) > 1:
		return nil, errors.New("tls=false goes with no other option")
	case mode == "false":
		return nil, nil
	case mode != "" && mode != "true":
		return nil, errors.New("tls is true or false; for a private authority, add tlsCA=FILE")
	}
	return tlsfiles.Load(connector.Env{Dir: dir}, options.Get("tlsCA"), options.Get("tlsCert"), options.Get("tlsKey"))
}

// boundConnector does not wait for ever on a server that accepts a socket and says nothing.
type boundConnector struct{ driver.Connector }

func (b boundConnector) Connect(ctx context.Context) (driver.Conn, error) {
	bounded, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := b.Connector.Connect(bounded)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return nil, fmt.Errorf("the MySQL server gave no answer in %s", connectTimeout)
	}
	return conn, err
}

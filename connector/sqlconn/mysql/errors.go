package mysql

import (
	"crypto/tls"
	"errors"

	"github.com/go-sql-driver/mysql"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/sockets"
	"github.com/loopline/loopline/internal/sqltx"
)

// The server's error numbers that are handled in their own way.
const (
	errShutdown        = 1053
	errTableDenied     = 1142
	errPacketTooLarge  = 1153
	errEngineLacks     = 1178
	errLockWait        = 1205
	errDeadlock        = 1213
	errRowIsReferenced = 1451
	errNoReferencedRow = 1452
	errKilled          = 1927
	errIdleTooLong     = 4031
)

func explain(err error) error {
	fault := &sqltx.Fault{Err: err}
	if server, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return explainServer(server, fault)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, mysql.ErrNoTLS):
		fault.Message = "the MySQL server offers no TLS; to connect without encryption, add tls=false to the URL"
	case untrusted:
		fault.Message = "the MySQL server's certificate is not trusted (" + err.Error() + "); name its authority with tlsCA=FILE in the URL"
	case errors.Is(err, mysql.ErrPktTooLarge):
		fault.Message = "the statement is larger than the MySQL server's max_allowed_packet"
	case errors.Is(err, mysql.ErrInvalidConn):
		return sockets.Lost("MySQL", err)
	default:
		return sockets.Explain("MySQL", err)
	}
	return fault
}

func explainServer(server *mysql.MySQLError, fault *sqltx.Fault) error {
	fault.Message = server.Message
	switch server.Number {
	case errDeadlock, errLockWait:
		return &connector.Conflict{Err: fault}
	case errEngineLacks:
		fault.Message += " (read an Aria table in a step of its own, or convert it to InnoDB)"
	case errRowIsReferenced, errNoReferencedRow:
		fault.Cause = sqltx.ForeignKey
	case errShutdown, errPacketTooLarge, errKilled, errIdleTooLong:
		fault.Cause = sqltx.Lost
	}
	return fault
}

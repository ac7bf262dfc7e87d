package sockets

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"

	"github.com/loopline/loopline/internal/sqltx"
)

// Explain words an error that says that a server, such as "MySQL", cannot be reached or has gone. It returns any other as it is.
func Explain(server string, err error) error {
	network, broken := errors.AsType[*net.OpError](err)
	switch {
	case broken && network.Op == "dial":
		fault := &sqltx.Fault{Err: err, Message: "cannot reach " + server + ": " + err.Error()}
		if !network.Timeout() {
			fault.Cause = sqltx.Lost
		}
		return fault
	case broken, errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Lost(server, err)
	}
	return err
}

// Lost is the error for a connection that has ended. It does not wrap its cause, so that nobody takes an io.EOF in that for the
// end of the rows.
func Lost(server string, cause error) error {
	return &sqltx.Fault{Cause: sqltx.Lost, Message: "the connection to " + server + " was lost (" + cause.Error() + ")"}
}

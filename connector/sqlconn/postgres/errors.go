package postgres

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/lib/pq"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/sockets"
	"github.com/loopline/loopline/internal/sqltx"
)

func explain(err error) error {
	fault := &sqltx.Fault{Err: err}
	if server, ok := errors.AsType[*pq.Error](err); ok {
		return explainServer(server, fault)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, broken := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, pq.ErrSSLNotSupported):
		fault.Message = "the PostgreSQL server offers no TLS; to connect without encryption, add sslmode=disable to the URL"
	case untrusted:
		fault.Message = "the PostgreSQL server's certificate is not trusted (" + err.Error() +
			"); name its authority with sslrootcert in the URL, or choose another sslmode"
	case broken && network.Op != "dial" && network.Timeout():
		fault.Message = "the PostgreSQL server does not answer; connect_timeout in the URL sets how long to wait"
	default:
		return sockets.Explain("PostgreSQL", err)
	}
	return fault
}

func explainServer(server *pq.Error, fault *sqltx.Fault) error {
	fault.Message = server.Message
	code := string(server.Code)
	switch {
	case code == "40001" || code == "40P01":
		return &connector.Conflict{Err: fault}
	case code == "23001" || code == "23503":
		fault.Cause = sqltx.ForeignKey
		fallthrough
	case code == "23505" || code == "23P01":
		// These details give the key. Others give the whole row, which may hold secrets.
		if server.Detail != "" {
			fault.Message += ": " + strings.TrimSuffix(server.Detail, ".")
		}
	case code == "26000" || code == "42P05" || code == "08P01" && strings.Contains(server.Message, "bind message"):
		fault.Message = lostStatement + ": " + server.Message
	case strings.HasPrefix(code, "22"):
		fault.Cause = sqltx.BadValue
	case strings.HasPrefix(code, "08") && code != "08P01" || strings.HasPrefix(code, "57P"):
		fault.Cause = sqltx.Lost
	case server.Hint != "":
		fault.Message += " (" + strings.TrimSuffix(server.Hint, ".") + ")"
	}
	return fault
}

package server

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

// access is what a token opens.
type access uint8

const (
	nobody access = iota
	reader
	operator
)

// tokens are the server's own. One that is "" opens nothing.
type tokens struct{ operator, reader string }

func (t tokens) accessOf(token string) access {
	switch {
	case opens(token, t.operator):
		return operator
	case opens(token, t.reader):
		return reader
	default:
		return nobody
	}
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func opens(token, lock string) bool {
	return lock != "" && subtle.ConstantTimeCompare([]byte(token), []byte(lock)) == 1
}

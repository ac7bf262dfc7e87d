package postgres

import (
	"context"
	"net"
	"sync"
	"time"
)

// sockets dials for one pool and remembers what is open, because only closing a socket frees a driver that waits
// for a silent server.
type sockets struct{ open sync.Map }

type socket struct {
	net.Conn
	owner *sockets
}

func (s *socket) Close() error {
	s.owner.open.Delete(s)
	return s.Conn.Close()
}

func (s *sockets) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	tracked := &socket{conn, s}
	s.open.Store(tracked, nil)
	return tracked, nil
}

func (s *sockets) Dial(network, address string) (net.Conn, error) {
	return s.DialTimeout(network, address, connectTimeout)
}

func (s *sockets) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.DialContext(ctx, network, address)
}

func (s *sockets) abort() {
	for open := range s.open.Range {
		_ = open.(*socket).Close()
	}
}

// Package sockets dials for a database's driver, and explains why a connection failed.
package sockets

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"
)

// Set dials for one pool and remembers what is open, because only closing a socket frees a driver that waits
// for a silent server.
type Set struct{ open sync.Map }

type socket struct {
	net.Conn
	owner *Set
	// in spares most system calls of the driver, which reads a result 4 KiB at a time.
	in *bufio.Reader
}

func (s *socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *socket) Close() error {
	s.owner.open.Delete(s)
	return s.Conn.Close()
}

func (s *Set) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	tracked := &socket{Conn: conn, owner: s, in: bufio.NewReaderSize(conn, 64<<10)}
	s.open.Store(tracked, nil)
	return tracked, nil
}

func (s *Set) Dial(network, address string) (net.Conn, error) {
	return s.DialTimeout(network, address, 30*time.Second)
}

func (s *Set) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.DialContext(ctx, network, address)
}

// Abort closes every open socket.
func (s *Set) Abort() {
	for open := range s.open.Range {
		_ = open.(*socket).Close()
	}
}

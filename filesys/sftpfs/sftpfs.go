// Package sftpfs is the files of an SFTP server, as a [filesys.System]. It is the only package that links SSH.
package sftpfs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/loopline/loopline/filesys"
)

// retryAfter is how long a failure to connect is given as the answer, so that a wrong password is not tried for each file.
const retryAfter = 10 * time.Second

// Client is the value for [filesys.SFTP.Client].
type Client struct{}

// Server returns the files of an account. It does not connect yet.
func (Client) Server(address filesys.Address) filesys.Server {
	return &server{address: address, logins: map[filesys.SFTP]*login{}}
}

// server keeps one connection, and makes another if that is lost.
type server struct {
	address filesys.Address

	mu     sync.Mutex
	logins map[filesys.SFTP]*login
	// current is the login that made session.
	current *login
	session *session
	closed  bool
}

func (s *server) URL() string { return s.address.URL() }

func (s *server) Connect(ctx context.Context, settings filesys.SFTP) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := s.logins[settings]
	if wanted == nil || wanted.failure != nil && time.Since(wanted.failed) > retryAfter {
		if wanted, err = newLogin(settings); err != nil {
			return fmt.Errorf("sftp: %w", err)
		}
		s.logins[settings] = wanted
	}
	live, err := s.connect(ctx, wanted)
	if err != nil || wanted.trusted == live {
		return err
	}
	if err := wanted.hosts.check(s.address.Host, live.remote, live.hostKey); err != nil {
		return fmt.Errorf("cannot use %s: %w", s.URL(), err)
	}
	wanted.trusted = live
	return nil
}

func (s *server) connect(ctx context.Context, with *login) (*session, error) {
	switch {
	case s.closed:
		return nil, errors.New("the connection to " + s.URL() + " is already closed")
	case s.session != nil && !s.session.isLost():
		return s.session, nil
	case with.failure != nil && time.Since(with.failed) <= retryAfter:
		return nil, with.failure
	}
	fresh, err := dial(ctx, s.address, with)
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		// The cause is not wrapped, as an EOF in it must not pass for the end of a file.
		with.failure, with.failed = fmt.Errorf("cannot connect to %s: %s", s.URL(), err.Error()), time.Now()
		return nil, with.failure
	}
	with.failure, with.trusted = nil, fresh
	s.session, s.current = fresh, with
	return fresh, nil
}

// connected returns the connection for one operation.
func (s *server) connected() (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return nil, errors.New("there is no connection to " + s.URL())
	}
	return s.connect(context.Background(), s.current)
}

func (s *server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.session != nil {
		s.session.close()
	}
	return nil
}

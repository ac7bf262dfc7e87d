package sftpfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/loopline/loopline/filesys"
)

const (
	// idleTimeout is how long a server may be silent. It is asked for a sign of life four times as often.
	idleTimeout = time.Minute
	keepAlive   = idleTimeout / 4
)

// session is one connection.
type session struct {
	*sftp.Client
	url     string
	socket  net.Conn
	remote  net.Addr
	hostKey ssh.PublicKey
	lost    chan struct{}
	close   func()
}

// deadlineConn fails a read that has waited too long, which ends the connection and all that waits on it.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func dial(ctx context.Context, address filesys.Address, with *login) (*session, error) {
	if address.User == "" {
		me, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("the path names no user: %w", err)
		}
		address.User = me.Username
	}
	socket, err := (&net.Dialer{Timeout: idleTimeout / 2}).DialContext(ctx, "tcp", address.Host)
	if err != nil {
		return nil, err
	}
	s := &session{url: address.URL(), socket: socket, remote: socket.RemoteAddr(), lost: make(chan struct{})}
	s.close = sync.OnceFunc(func() {
		close(s.lost)
		socket.Close()
	})
	defer context.AfterFunc(ctx, s.close)()
	if err := s.signIn(address, with); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) signIn(address filesys.Address, with *login) error {
	var first sync.Once
	conn, channels, requests, err := ssh.NewClientConn(deadlineConn{s.socket}, address.Host, &ssh.ClientConfig{
		User:              address.User,
		Auth:              with.methods,
		HostKeyAlgorithms: with.hosts.algorithms(address.Host, s.remote),
		HostKeyCallback: func(host string, remote net.Addr, key ssh.PublicKey) error {
			first.Do(func() { s.hostKey = key }) // it is called again whenever the session's keys are renewed
			return with.hosts.check(host, remote, key)
		},
	})
	switch {
	case err != nil && strings.Contains(err.Error(), "unable to authenticate"):
		return fmt.Errorf("the server does not take this sftp.keyFile or sftp.password for the user %s: %w", address.User, err)
	case err != nil:
		return err
	}
	client := ssh.NewClient(conn, channels, requests)
	if s.Client, err = sftp.NewClient(client, sftp.UseFstat(true)); err != nil {
		return fmt.Errorf("the server does not start SFTP: %w", err)
	}
	go func() {
		_ = s.Wait()
		s.close()
	}()
	go s.keepAlive(client)
	return nil
}

func (s *session) keepAlive(client *ssh.Client) {
	for {
		select {
		case <-s.lost:
			return
		case <-time.After(keepAlive):
			_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil) // any answer will do, and none ends the connection
		}
	}
}

func (s *session) isLost() bool {
	select {
	case <-s.lost:
		return true
	default:
		return false
	}
}

// explain names the file in an error. It wraps no EOF, which a reader might take for the file's end.
func (s *session) explain(operation, name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	_, isNetwork := errors.AsType[net.Error](err)
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || isNetwork && s.isLost() {
		s.close()
		err = errors.New("the connection was lost, so the transfer was cut")
	}
	return &fs.PathError{Op: operation, Path: s.url + filepath.ToSlash(name), Err: err}
}

package filesys

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/loopline/loopline/connector"
)

// SFTP is the settings for sftp:// paths.
type SFTP struct {
	KeyFile    string `setting:"keyFile" doc:"The private key to sign in with."`
	Passphrase string `setting:"passphrase,secret" doc:"Unlocks that key."`
	Password   string `setting:"password,secret" doc:"The password to sign in with."`
	KnownHosts string `setting:"knownHosts" default:"~/.ssh/known_hosts" doc:"The file that lists the server's host key, as ssh writes it."`

	// Client speaks the protocol. It is sftpfs.Client{}.
	Client Client
}

// Client reaches SFTP servers.
type Client interface {
	// Server does no I/O.
	Server(Address) Server
}

// Server is the files of one account, over one connection.
type Server interface {
	System
	// Connect signs in, unless that has been done. In either case the host key must be one that these settings know.
	Connect(context.Context, SFTP) error
	Close() error
}

// servers has a run's connections.
type servers struct {
	mu        sync.Mutex
	byAddress map[Address]Server
}

func serversOf(env connector.Env) (*servers, error) {
	return connector.Share(env, "file servers", func() (*servers, error) { return &servers{byAddress: map[Address]Server{}}, nil })
}

// KeepOpen makes the run's connections close after any resource that is shared later, which may so reach files as it closes.
func KeepOpen(env connector.Env) error {
	_, err := serversOf(env)
	return err
}

func (s *servers) at(address Address, client Client) Server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byAddress[address] == nil {
		s.byAddress[address] = client.Server(address)
	}
	return s.byAddress[address]
}

// Close ends the connections.
func (s *servers) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.byAddress {
		err = errors.Join(err, server.Close())
	}
	return err
}

// Resolve returns where a path from the settings leads. For a remote one it connects, once in a run.
func Resolve(ctx context.Context, env connector.Env, text string, settings SFTP) (Path, error) {
	if !IsURL(text) {
		return Local(env.Path(text)), nil
	}
	address, name, err := parse(text)
	if err != nil {
		return Path{}, err
	}
	if settings.Client == nil {
		return Path{}, errors.New("sftp: this program has no SFTP client; set SFTP.Client to sftpfs.Client{}")
	}
	shared, err := serversOf(env)
	if err != nil {
		return Path{}, err
	}
	if settings.KnownHosts == "" {
		settings.KnownHosts = "~/.ssh/known_hosts"
	}
	settings.KeyFile, settings.KnownHosts = KeyPath(env, settings.KeyFile), KeyPath(env, settings.KnownHosts)
	server := shared.at(address, settings.Client)
	return Path{server, name}, server.Connect(ctx, settings)
}

// KeyPath resolves the path of a file of keys, which may start at the user's home with ~/. An empty one stays empty.
func KeyPath(env connector.Env, path string) string {
	if path == "" {
		return ""
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return env.Path(path)
}

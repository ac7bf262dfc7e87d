package testservers

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"testing"
)

const postgresVariable = "LOOPLINE_TEST_POSTGRES"

// PostgresServer is a private PostgreSQL without TLS, which trusts every user.
type PostgresServer struct {
	*process
	// URL names the database "postgres", and Address is its host and port.
	URL, Address string
}

// StartPostgres starts a server. Each setting is name=value, such as "fsync=off".
func StartPostgres(settings ...string) (*PostgresServer, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	if _, err := Find("psql"); err != nil {
		return nil, err
	}
	p, err := newProcess("postgres")
	if err != nil {
		return nil, err
	}
	s := &PostgresServer{process: p, Address: addresses[0], URL: "postgres://postgres@" + addresses[0] + "/postgres?sslmode=disable"}
	host, port, _ := net.SplitHostPort(s.Address)
	p.argv = []string{"postgres", "-D", p.path("data"), "-h", host, "-p", port, "-k", "", "-N", "300"}
	for _, setting := range settings {
		p.argv = append(p.argv, "-c", setting)
	}
	p.ready = func() error { return psql(s.URL, "select 1") }
	err = p.run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C", "--no-sync", p.path("data"))
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return s, nil
}

// Environ returns the variables through which other processes find the server.
func (s *PostgresServer) Environ() []string {
	return []string{postgresVariable + "=" + s.URL, "PG_URL=" + s.URL}
}

// Fresh returns the URL of a new database, which is dropped when the test ends.
func (s *PostgresServer) Fresh(t testing.TB) string {
	t.Helper()
	return freshDatabase(t, s.URL)
}

// PrivatePostgres starts a server that ends with the test.
func PrivatePostgres(t testing.TB, settings ...string) *PostgresServer {
	t.Helper()
	s, err := StartPostgres(append([]string{"fsync=off"}, settings...)...)
	Check(t, err)
	t.Cleanup(func() { Check(t, s.Close()) })
	return s
}

// Postgres returns the URL of an empty database.
func Postgres(t testing.TB) string {
	t.Helper()
	if shared := os.Getenv(postgresVariable); shared != "" {
		return freshDatabase(t, shared)
	}
	return PrivatePostgres(t).URL
}

func freshDatabase(t testing.TB, server string) string {
	t.Helper()
	address, err := url.Parse(server)
	Check(t, err)
	name := freshName()
	Check(t, psql(server, "create database "+name, "alter database "+name+" set synchronous_commit = off"))
	t.Cleanup(func() { _ = psql(server, "drop database "+name+" with (force)") })
	address.Path = "/" + name
	return address.String()
}

func psql(server string, statements ...string) error {
	program, err := Find("psql")
	if err != nil {
		return err
	}
	args := []string{"--no-psqlrc", "--set=ON_ERROR_STOP=1", "--dbname=" + server}
	for _, statement := range statements {
		args = append(args, "--command="+statement)
	}
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("psql: %w\n%s", err, out)
	}
	return nil
}

package testservers

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
)

const (
	activeDirectoryVariable = "LOOPLINE_TEST_AD"
	activeDirectorySuffix   = "DC=corp,DC=test"
)

// ActiveDirectoryServer is a private Samba domain controller for DC=corp,DC=test.
type ActiveDirectoryServer struct {
	*process
	Directory
}

// StartActiveDirectory starts a server, which takes some seconds and needs root.
func StartActiveDirectory() (*ActiveDirectoryServer, error) {
	if os.Geteuid() != 0 {
		return nil, fmt.Errorf("a Samba domain controller needs root, so it is %w", ErrUnavailable)
	}
	p, err := newProcess("")
	if err != nil {
		return nil, err
	}
	// Samba's ports are fixed, so each server takes one of the millions of loopback addresses.
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(254), rand.IntN(256), 1+rand.IntN(254))
	address := "ldaps://" + host + ":636"
	s := &ActiveDirectoryServer{process: p, Directory: Directory{
		URL: address, TLSURL: address, CAFile: p.path(certificateFile),
		BindDN: "Administrator@corp.test", Password: "Open-sesame-42", Suffix: activeDirectorySuffix, Base: activeDirectorySuffix,
	}}
	p.argv = []string{"samba", "--foreground", "--no-process-group", "--debug-stdout", "--model=single", "--configfile=" + p.path("etc/smb.conf")}
	p.ready = s.answers
	if err = s.provision(host); err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return s, nil
}

func (s *ActiveDirectoryServer) provision(host string) error {
	if err := errors.Join(s.writeCertificate(host), os.WriteFile(s.path("blank.conf"), nil, 0o600)); err != nil {
		return err
	}
	argv := []string{
		"samba-tool", "domain", "provision", "--configfile=" + s.path("blank.conf"), "--targetdir=" + s.dir,
		"--server-role=dc", "--realm=CORP.TEST", "--domain=CORP", "--host-name=dc1", "--host-ip=" + host,
		"--dns-backend=NONE", "--adminpass=" + s.Password,
	}
	for _, option := range []string{
		"server services=ldap", "interfaces=" + host + "/8", "bind interfaces only=yes",
		"tls certfile=" + s.CAFile, "tls cafile=" + s.CAFile, "tls keyfile=" + s.path(keyFile),
		"pid directory=" + s.dir, "ncalrpc dir=" + s.path("ncalrpc"), "log file=" + s.path("samba.log"),
	} {
		argv = append(argv, "--option="+option)
	}
	return s.run(argv...)
}

// Environ returns the variables through which other processes find the server.
func (s *ActiveDirectoryServer) Environ() []string {
	return []string{s.variable(activeDirectoryVariable), "AD_URL=" + s.URL, "AD_BIND=" + s.BindDN, "AD_PASSWORD=" + s.Password, "AD_CA=" + s.CAFile}
}

// ActiveDirectory returns an empty organizational unit on a domain controller. Account names must be unique across
// the whole domain. Without a shared server each call costs many seconds, so call it once and use [Directory.Fresh]
// in subtests.
func ActiveDirectory(t testing.TB) Directory {
	t.Helper()
	if d, ok := shared(t, activeDirectoryVariable); ok {
		return d.Fresh(t)
	}
	s, err := StartActiveDirectory()
	Check(t, err)
	t.Cleanup(func() { Check(t, s.Close()) })
	return s.Fresh(t)
}

package testservers

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// Two more users of every OpenLDAP server, with the administrator's password.
const (
	// ReaderDN gets five entries a search, unless it pages.
	ReaderDN = "cn=reader," + openLDAPSuffix
	// CappedDN never gets more than five entries.
	CappedDN = "cn=capped," + openLDAPSuffix
)

const (
	openLDAPVariable = "LOOPLINE_TEST_OPENLDAP"
	openLDAPSuffix   = "dc=example,dc=com"
	openLDAPPassword = "open-sesame-42"
)

// OpenLDAPOptions are further lines for slapd.conf.
type OpenLDAPOptions struct {
	// Global stands before the database, as "idletimeout 1" must.
	Global string
	// Database stands after the syncprov overlay, so it may set "syncprov-sessionlog 100".
	Database string
	// NoSyncprov leaves that overlay out.
	NoSyncprov bool
	// LDIF holds further entries to load before the first start, which is much faster than adding them.
	LDIF string
}

// OpenLDAPServer is a private OpenLDAP that holds dc=example,dc=com.
type OpenLDAPServer struct {
	*process
	Directory
	// KeyFile is the key of CAFile, with which a client can show that certificate as its own.
	KeyFile string
}

// StartOpenLDAP starts a server.
func StartOpenLDAP(options OpenLDAPOptions) (*OpenLDAPServer, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	p, err := newProcess("")
	if err != nil {
		return nil, err
	}
	s := &OpenLDAPServer{process: p, KeyFile: p.path(keyFile), Directory: Directory{
		URL: "ldap://" + addresses[0], TLSURL: "ldaps://" + addresses[1], CAFile: p.path(certificateFile),
		BindDN: "cn=admin," + openLDAPSuffix, Password: openLDAPPassword, Suffix: openLDAPSuffix, Base: openLDAPSuffix,
	}}
	p.argv = []string{"slapd", "-d", "none", "-f", p.path("slapd.conf"), "-h", s.URL + " " + s.TLSURL}
	p.ready = s.answers
	if err = s.load(options); err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return s, nil
}

// ConfigFile returns the path of slapd.conf, which tools such as slapcat need.
func (s *OpenLDAPServer) ConfigFile() string { return s.path("slapd.conf") }

func (s *OpenLDAPServer) load(options OpenLDAPOptions) error {
	ldif := "dn: " + s.Suffix + "\nobjectClass: domain\ndc: example\n\n"
	for _, name := range []string{"reader", "capped"} {
		ldif += fmt.Sprintf("dn: cn=%[1]s,%[2]s\nobjectClass: person\ncn: %[1]s\nsn: %[1]s\nuserPassword: %[3]s\n\n", name, s.Suffix, s.Password)
	}
	err := errors.Join(s.writeCertificate("127.0.0.1"), s.configure(options), os.WriteFile(s.path("seed.ldif"), []byte(ldif+options.LDIF), 0o600))
	if err != nil {
		return err
	}
	return s.run("slapadd", "-q", "-w", "-f", s.path("slapd.conf"), "-l", s.path("seed.ldif"))
}

func (s *OpenLDAPServer) configure(options OpenLDAPOptions) error {
	var lines []string
	for _, schema := range []string{"core", "cosine", "inetorgperson", "nis"} {
		lines = append(lines, "include /etc/ldap/schema/"+schema+".schema")
	}
	lines = append(lines,
		"modulepath /usr/lib/ldap", "moduleload back_mdb", "moduleload syncprov", "loglevel 0",
		"TLSCertificateFile "+s.CAFile, "TLSCACertificateFile "+s.CAFile, "TLSCertificateKeyFile "+s.KeyFile,
		options.Global,
		"database mdb", "directory "+s.dir, "maxsize 4000000000", "dbnosync",
		"suffix "+s.Suffix, "rootdn "+s.BindDN, "rootpw "+s.Password,
		"index objectClass,uid,cn,employeeNumber,member,entryCSN,entryUUID eq",
		`limits dn.exact="`+ReaderDN+`" size=5 size.prtotal=unlimited`,
		`limits dn.exact="`+CappedDN+`" size=5 size.prtotal=5`,
	)
	if !options.NoSyncprov {
		lines = append(lines, "overlay syncprov")
	}
	return os.WriteFile(s.path("slapd.conf"), []byte(strings.Join(append(lines, options.Database, ""), "\n")), 0o600)
}

// Reconfigure restarts the server with other options, on the same addresses and data.
func (s *OpenLDAPServer) Reconfigure(options OpenLDAPOptions) error {
	if err := s.configure(options); err != nil {
		return err
	}
	return s.Restart()
}

// Environ returns the variables through which other processes find the server.
func (s *OpenLDAPServer) Environ() []string {
	return []string{s.variable(openLDAPVariable), "LDAP_URL=" + s.URL, "LDAP_BIND=" + s.BindDN, "LDAP_PASSWORD=" + s.Password}
}

// PrivateOpenLDAP starts a server that ends with the test.
func PrivateOpenLDAP(t testing.TB, options OpenLDAPOptions) *OpenLDAPServer {
	t.Helper()
	s, err := StartOpenLDAP(options)
	Check(t, err)
	t.Cleanup(func() { Check(t, s.Close()) })
	return s
}

// OpenLDAP returns an empty organizational unit on a server with syncprov.
func OpenLDAP(t testing.TB) Directory {
	t.Helper()
	if d, ok := shared(t, openLDAPVariable); ok {
		return d.Fresh(t)
	}
	return PrivateOpenLDAP(t, OpenLDAPOptions{}).Fresh(t)
}

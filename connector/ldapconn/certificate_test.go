package ldapconn_test

import (
	"testing"

	"github.com/loopline/loopline/internal/testservers"
)

func TestBindByCertificateAndServerRestart(t *testing.T) {
	server := testservers.PrivateOpenLDAP(t, testservers.OpenLDAPOptions{Global: "TLSVerifyClient try\nrequire authc"})
	c := settings(server.Directory)
	c.URL, c.BindDN, c.Password, c.CAFile = []string{server.TLSURL}, "", "", server.CAFile
	_, err := tryOpen(t, c)
	fails(t, err, "authentication required")
	c.CertFile, c.KeyFile = server.CAFile, server.KeyFile
	conn := open(t, c)
	check(t, server.Restart())
	findOne(t, conn, "cn", "reader")
}

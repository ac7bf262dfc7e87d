package ldapconn_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/ldapconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/testservers"
)

// State is stored under these texts, so they must not change.
func TestLocation(t *testing.T) {
	want := connector.Location{System: "ldap a.test b.test:1389", Base: "ou=people,dc=test?sub"}
	equal(t, ldapconn.Config{URL: []string{"ldap://a.test", "ldap://b.test:1389"}, Base: "ou=people,dc=test"}.Location(), want)
	equal(t, ldapconn.Config{
		URL: []string{"ldap://B.test:1389/ ldaps://a.test:636"}, StartTLS: new(true), BindDN: "cn=al", Password: "secret",
		Base: "OU=People, DC=test", Scope: "sub", Filter: "objectClass=*", PageSize: 5,
	}.Location(), want)
	feed := ldapconn.Config{URL: []string{"ldap://a.test:636"}, Base: "dc=test", Scope: "one", Filter: "sn=x", Changes: "dirsync", Follow: true}
	equal(t, feed.Location(), connector.Location{System: "ldap a.test:636", Base: "dc=test?one", Selection: `changes="dirsync" filter="(sn=x)"`})
	equal(t, feed.Traits(), connector.Traits{Follows: true, InfersDeletes: true, Filter: "filter"})
	equal(t, ldapconn.Config{Changes: "timestamp"}.Traits(), connector.Traits{})
}

func testOutcomes(t *testing.T, d testservers.Directory, class string, uniqueAccounts bool) {
	relay := testservers.Proxy(t, d.Address())
	c := settings(d)
	c.URL = []string{relay.URL(d.URL)}
	conn := open(t, c, "*")
	unit := "ou=unit," + d.Base
	contact := func(name string) *entry.Entry {
		return build("cn="+name+","+unit, "objectClass="+class, "cn="+name, "sn=x")
	}
	remove := func(target connector.Record) error {
		_, err := conn.Apply(t.Context(), connector.Change{Operation: entry.Delete, Target: target})
		return err
	}
	doubted := func(err error) string {
		t.Helper()
		doubt, ok := errors.AsType[*connector.InDoubt](err)
		if !ok {
			t.Fatalf("%v is not in doubt", err)
		}
		return doubt.ID
	}
	add(t, conn, build(unit, "objectClass=organizationalUnit"), contact("al"))
	equal(t, try.Kind(remove(findOne(t, conn, "$dn", unit))), "in use")
	_, err := conn.Apply(t.Context(), adds(contact("al"))[0])
	equal(t, try.Kind(err), "")

	al, refused := findOne(t, conn, "cn", "al"), connector.Edit{Name: "dc", New: entry.Text("outside-its-class")}
	equal(t, try.Kind(modify(t, conn, al, refused)), "")
	err = modify(t, conn, al, replace("$dn", al.Place.Source, "cn=bo,"+unit), refused)
	bo := findOne(t, conn, "cn", "bo")
	equal(t, doubted(err), bo.ID)
	equal(t, strings.Contains(err.Error(), "was renamed, but"), true)
	check(t, remove(bo))
	equal(t, try.Kind(remove(bo)), "gone")

	relay.CutAfter(0)
	_, err = conn.ApplyAll(t.Context(), adds(contact("bo")))
	equal(t, doubted(err), bo.ID)
	relay.CutAfter(-1)

	for attribute, want := range map[string]bool{"$DN": true, "mail": false, "sAMAccountName": uniqueAccounts} {
		unique, err := conn.(connector.Keyed).Unique(t.Context(), []string{"sn", attribute})
		check(t, err)
		equal(t, unique, want)
	}
	for attribute, want := range map[string]bool{"$dn": true, "cn": false} {
		rule, err := conn.Rule(t.Context(), attribute)
		check(t, err)
		equal(t, rule.Renames, want)
	}
}

func TestOutcomes(t *testing.T) { testOutcomes(t, testservers.OpenLDAP(t), "inetOrgPerson", false) }

package samples_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/internal/testservers"
)

// openLDAP points the LDAP_ variables at an empty branch.
func openLDAP(t *testing.T) testservers.Directory {
	d := testservers.OpenLDAP(t)
	t.Setenv("LDAP_URL", d.URL)
	t.Setenv("LDAP_BIND", d.BindDN)
	t.Setenv("LDAP_PASSWORD", d.Password)
	t.Setenv("LDAP_BASE", d.Base)
	return d
}

// activeDirectory points the AD_ variables at an empty unit.
func activeDirectory(t *testing.T) testservers.Directory {
	d := testservers.ActiveDirectory(t)
	for name, value := range map[string]string{"URL": d.URL, "CA": d.CAFile, "BIND": d.BindDN, "PASSWORD": d.Password, "BASE": d.Base} {
		t.Setenv("AD_"+name, value)
	}
	return d
}

// add adds an entry, whose attributes are given as name=value.
func add(t *testing.T, admin *ldap.Conn, dn string, attributes ...string) {
	t.Helper()
	request := ldap.NewAddRequest(dn, nil)
	for _, attribute := range attributes {
		name, value, _ := strings.Cut(attribute, "=")
		request.Attribute(name, []string{value})
	}
	must(t, admin.Add(request))
}

// listing returns a sorted line for each entry: its DN and the named attributes, with the base left out.
func listing(t *testing.T, admin *ldap.Conn, base, filter string, attributes ...string) (lines []string) {
	t.Helper()
	found, err := admin.Search(&ldap.SearchRequest{BaseDN: base, Scope: ldap.ScopeWholeSubtree, Filter: filter, Attributes: attributes})
	must(t, err)
	for _, e := range found.Entries {
		line := e.DN
		for _, name := range attributes {
			line += "|" + strings.Join(slices.Sorted(slices.Values(e.GetAttributeValues(name))), " & ")
		}
		lines = append(lines, strings.ReplaceAll(line, ","+base, ""))
	}
	slices.Sort(lines)
	return lines
}

func TestHRToLDAP(t *testing.T) {
	enter(t, "hr-to-ldap")
	d := openLDAP(t)
	admin := d.Admin(t)
	add(t, admin, "uid=backup,"+d.Base, "objectClass=inetOrgPerson", "cn=Backup", "sn=Backup")
	people := func() []string {
		return listing(t, admin, d.Base, "(objectClass=inetOrgPerson)", "employeeNumber", "cn", "title", "telephoneNumber", "mail")
	}
	identities := func() []string {
		lines := listing(t, admin, d.Base, "(|(employeeNumber=00102)(employeeNumber=00103))", "entryUUID")
		return []string{strings.Split(lines[0], "|")[1], strings.Split(lines[1], "|")[1]}
	}

	sync(t, writes{3 + 6, 0, 0}, "line.yaml")
	monday, movers := people(), identities()
	tuesday := []string{"line.yaml", "--set", "export=exports/tuesday.csv"}
	equal(t, run(t, succeeded, append(tuesday, "--dry-run")...).writes(), writes{2, 3, 1})
	equal(t, people(), monday)

	sync(t, writes{2, 3, 1}, tuesday...)
	want := []string{
		"uid=aexample,ou=Engineering|00101|Ada Example|Head of Engineering|+1 555 0101|aexample@example.com",
		"uid=backup||Backup|||",
		`uid=bsample,ou=Research\2C Applied|00102|Ben Sample|Researcher|+1 555 0102|bsample@example.com`,
		"uid=cbeispiel,ou=Sales|00103|Cléo Beispiel|Account Manager|+1 555 0103|cbeispiel@example.com & cmuster@example.com",
		"uid=dplaceholder,ou=Sales|00104|Dev Placeholder|Sales Assistant||dplaceholder@example.com",
		"uid=eotest,ou=Finance|00105|Eve O'Test|Controller||eotest@example.com",
		"uid=gdummy,ou=Finance|00107|Gus Dummy|Bookkeeper|+1 555 0107|gdummy@example.com",
	}
	equal(t, people(), want)
	equal(t, identities(), movers)

	export := read(t, "exports/tuesday.csv")
	header, _, _ := strings.Cut(export, "\n")
	write(t, "exports/tuesday.csv", header+"\n")
	contains(t, run(t, held, tuesday...).stderr, "--allow-deletes")
	cutInsideARow, _, _ := strings.Cut(export, "Placeholder,Sales")
	write(t, "exports/tuesday.csv", cutInsideARow)
	run(t, failed, tuesday...)
	equal(t, people(), want)
}

func TestGroupMembership(t *testing.T) {
	d := openLDAP(t)
	admin := d.Admin(t)
	people, groups := "ou=people,"+d.Base, "ou=groups,"+d.Base
	add(t, admin, people, "objectClass=organizationalUnit")
	add(t, admin, groups, "objectClass=organizationalUnit")
	t.Setenv("LDAP_BASE", people)
	t.Setenv("LDAP_PEOPLE", people)
	t.Setenv("LDAP_GROUPS", groups)
	hire := func(day string) {
		t.Run(day, func(t *testing.T) {
			enter(t, "hr-to-ldap")
			run(t, succeeded, "line.yaml", "--set", "export=exports/"+day+".csv")
		})
	}
	members := func() []string { return listing(t, admin, d.Base, "(objectClass=groupOfNames)", "member") }

	enter(t, "group-membership")
	db := postgres(t)
	execute(t, db, read(t, "teams.sql"))
	hire("monday")
	sync(t, writes{3, 1, 0}, "line.yaml")
	equal(t, members(), []string{
		"cn=auditors,ou=groups|cn=nobody",
		"cn=first-aid,ou=groups|uid=aexample,ou=Engineering,ou=people & uid=bsample,ou=Engineering,ou=people & uid=dplaceholder,ou=Sales,ou=people",
		"cn=payroll,ou=groups|uid=eotest,ou=Finance,ou=people",
	})

	hire("tuesday")
	execute(t, db, `delete from teams where name = 'auditors'; delete from team_members where employee_no = '00104'`)
	sync(t, writes{0, 2, 1}, "line.yaml")
	equal(t, members(), []string{
		`cn=first-aid,ou=groups|uid=aexample,ou=Engineering,ou=people & uid=bsample,ou=Research\2C Applied,ou=people`,
		"cn=payroll,ou=groups|uid=eotest,ou=Finance,ou=people & uid=gdummy,ou=Finance,ou=people",
	})
}

func TestHRToAD(t *testing.T) {
	enter(t, "hr-to-ad")
	self, err := os.Executable()
	must(t, err)
	cases := exec.Command(self, "test")
	cases.Env = append(os.Environ(), asCommand+"=1")
	verdict, _ := cases.CombinedOutput()
	contains(t, string(verdict), "4 passed, 0 failed")

	d := activeDirectory(t)
	admin := d.Admin(t)
	// Logins and numbers are unique across the domain, which other tests share.
	t.Cleanup(func() {
		for _, name := range []string{"OU=Staff,", "OU=Groups,"} {
			must(t, admin.Del(ldap.NewDelRequest(name+d.Base, []ldap.Control{ldap.NewControlSubtreeDelete()})))
		}
	})
	short := strings.NewReplacer(",OU="+d.Base[len("ou="):], "", "CN=", "", ",OU=Staff", "", ",OU=Groups", "", ",OU=", "@")
	holds := func(want ...string) {
		t.Helper()
		lines := listing(t, admin, d.Base, "(employeeID=*)", "uidNumber", "userAccountControl", "manager", "memberOf")
		equal(t, strings.Split(short.Replace(strings.Join(lines, "\n")), "\n"), want)
	}
	day := func(name string, want writes) {
		t.Helper()
		args := []string{"line.yaml", "--set", "export=exports/" + name + ".csv"}
		equal(t, run(t, succeeded, append(args, "--dry-run")...).writes(), want)
		sync(t, want, args...)
	}

	// Five each of units, people and first passwords, and three groups. Two people get their manager afterwards, and two groups their second member.
	day("monday", writes{18, 4, 0})
	holds(
		"aexample@Board|10002|512||Board",
		"eotest@Lab|10003|512|aexample@Board|Lab",
		"fspecimen@Lab|10004|512|eotest@Lab|Lab",
		"jmuster@Sales|10000|512|aexample@Board|Sales",
		"jmuster2@Sales|10001|512|aexample@Board|Sales",
	)

	day("tuesday", writes{0, 4, 0})
	holds(
		"aexample@Sales|10002|512||Sales",
		"eotest@Lab|10003|512|aexample@Sales|Lab",
		"fspecimen@Lab|10004|512|eotest@Lab|Lab",
		"jmuster@Sales|10000|512|aexample@Sales|Sales",
		"jmuster2@Sales|10001|514|aexample@Sales|",
	)

	disable := ldap.NewModifyRequest("CN=eotest,OU=Lab,OU=Staff,"+d.Base, nil)
	disable.Replace("userAccountControl", []string{"514"})
	must(t, admin.Modify(disable))
	day("wednesday", writes{0, 3, 0})

	// On Thursday Finn's time is up.
	add(t, admin, "CN=Phone,CN=fspecimen,OU=Lab,OU=Staff,"+d.Base, "objectClass=classStore")
	write(t, "line.yaml", strings.Replace(read(t, "line.yaml"), "90d", "1ms", 1))
	day("wednesday", writes{0, 0, 2})

	day("friday", writes{2, 1, 0})
	holds(
		"aexample@Sales|10002|512||Sales",
		"eotest@Lab|10003|514|aexample@Sales|Lab",
		"fspecimen2@Lab|10005|512|eotest@Lab|Lab",
		"jmuster@Sales|10000|512|aexample@Sales|Sales",
		"jmuster2@Lab|10001|512|eotest@Lab|Lab",
	)

	rows, err := csv.NewReader(strings.NewReader(read(t, "welcome.csv"))).ReadAll()
	must(t, err)
	equal(t, rows[2][0], "jmuster2")
	jana, err := d.Dial()
	must(t, err)
	defer jana.Close()
	must(t, jana.Bind("CN=jmuster2,OU=Lab,OU=Staff,"+d.Base, rows[2][1]))
}

func TestADToPostgres(t *testing.T) {
	enter(t, "ad-to-postgres")
	d, db := activeDirectory(t), postgres(t)
	execute(t, db, read(t, "accounts.sql"))
	admin := d.Admin(t)
	// Logins are unique across the domain, which other tests share.
	suffix := fmt.Sprint(time.Now().UnixMilli() % 1e9)
	user := func(name string, attributes ...string) string {
		dn := "CN=" + name + "," + d.Base
		add(t, admin, dn, append(attributes, "objectClass=user", "sAMAccountName="+name+suffix, "displayName="+name)...)
		return dn
	}
	const enabled, disabled = "userAccountControl=544", "userAccountControl=546"
	const query = `select split_part(dn, ',', 1), rtrim(login, '0123456789'), name, mail, enabled, expires at time zone 'UTC' from accounts order by login`

	ada := user("Ada", enabled, "mail=ada@corp.test")
	ben := user("Ben", enabled, "accountExpires=132223104000000000")
	cleo := user("Cleo", disabled)
	add(t, admin, "CN=Printer,"+d.Base, "objectClass=computer", "sAMAccountName=Printer"+suffix+"$")
	sync(t, writes{3, 0, 0}, "line.yaml")
	holds(t, db, query, "CN=Ada|Ada|Ada|ada@corp.test|true|", "CN=Ben|Ben|Ben||true|2020-01-01T00:00:00Z", "CN=Cleo|Cleo|Cleo||false|")

	change := ldap.NewModifyRequest(ada, nil)
	change.Replace("userAccountControl", []string{"546"})
	change.Replace("mail", nil)
	must(t, admin.Modify(change))
	must(t, admin.ModifyDN(ldap.NewModifyDNRequest(ben, "CN=Benjamin", true, "")))
	must(t, admin.Del(ldap.NewDelRequest(cleo, nil)))
	user("Dev", enabled)
	sync(t, writes{1, 2, 1}, "line.yaml")
	holds(t, db, query, "CN=Ada|Ada|Ada||false|", "CN=Benjamin|Ben|Ben||true|2020-01-01T00:00:00Z", "CN=Dev|Dev|Dev||true|")
	equal(t, run(t, succeeded, "line.yaml").Steps["Accounts"].Read, 0)
}

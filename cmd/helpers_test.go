package cmd_test

import (
	"strings"
	"testing"
)

// script runs JavaScript that prints an expression as JSON.
func script(t *testing.T, code int, expression string) string {
	t.Helper()
	line := writeFile(t, t.TempDir(), "line.yaml", "flow:\n  - script: |\n      console.log(JSON.stringify("+expression+"))")
	return strings.TrimSpace(loopline(t, code, "run", line, "--log-level", "warn"))
}

func TestScriptHelpers(t *testing.T) {
	for expression, want := range map[string]string{
		`ad.guid(new Uint8Array([0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]))`:     `"03020100-0504-0706-0809-0a0b0c0d0e0f"`,
		`ad.sid(new Uint8Array([1,2,0,0,0,0,0,5,32,0,0,0,32,2,0,0]))`:          `"S-1-5-32-544"`,
		`ad.time("116444736000000000")`:                                        `"1970-01-01T00:00:00Z"`,
		`ad.time("20200131235959.0Z")`:                                         `"2020-01-31T23:59:59Z"`,
		`[ad.time(0), ad.time("9223372036854775807"), ad.guid(null)]`:          `[null,null,null]`,
		`[ad.fileTime("1970-01-01"), ad.fileTime(new Date(1000))]`:             `["116444736000000000","116444736010000000"]`,
		`[ad.NORMAL_ACCOUNT | ad.ACCOUNTDISABLE, ad.DONT_EXPIRE_PASSWORD]`:     `[514,65536]`,
		`[ldap.rdn("cn=a,dc=b,dc=c"), ldap.parent("cn=a,dc=b,dc=c")]`:          `["cn=a","dc=b,dc=c"]`,
		`ldap.name(["cn=a\\, b,dc=c", "uid=d,dc=c"])`:                          `["a, b","d"]`,
		`ldap.parts("cn=a,dc=b").map(p => p.type + p.value)`:                   `["cna","dcb"]`,
		`["a", "b"].map(p => ldap.passwordMatches(p, ldap.hashPassword("a")))`: `[true,false]`,
		`[ldap.hashPassword("a").slice(0, 6), ldap.hashPassword("")]`:          `["{SSHA}",null]`,
	} {
		if got := script(t, 0, expression); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
}

func TestScriptHelpersRefuse(t *testing.T) {
	for expression, want := range map[string]string{
		`ad.guid()`:                     "takes one argument, not 0",
		`ad.guid("short")`:              "ad.guid",
		`ad.time("soon")`:               "ad.time",
		`ad.fileTime("soon")`:           "is not a time",
		`ldap.name(["cn=a", "no dn"])`:  "ldap.name",
		`ldap.hashPassword()`:           "takes a password",
		`ldap.hashPassword("a", "ROT")`: "the scheme is none of",
		`ldap.passwordMatches("a")`:     "takes a password and a hash",
	} {
		shows(t, script(t, 1, expression), want)
	}
}

func TestScriptHelpersGiveBytes(t *testing.T) {
	line := writeFile(t, t.TempDir(), "line.yaml", `
flow:
  - add: {type: memory}
    map:
      guid: ad.guidBytes("03020100-0504-0706-0809-0a0b0c0d0e0f")
      sid: ad.sidBytes("S-1-5-18")
      quoted: ad.password("a")`)
	shows(t, loopline(t, 0, "run", line, "--dry-run"),
		"guid: 0x000102030405060708090a0b0c0d0e0f", "sid: 0x010100000000000512000000", "quoted: 0x220061002200")
}

package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd"
)

// loadWithInput loads a line whose input x goes into a step, and returns that step's connector as text, or else the faults.
func loadWithInput(t *testing.T, step string, options linefile.Options) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "line.yaml")
	line := `
vars: {x: plain, joined: "unit = '${x}'", own: "1 = 1", list: [a.csv]}
inputs: [x, list]
connectors:
  db: {type: sql, url: "sqlite:hr.db", table: staff}
  people: {type: ldap, url: "ldap://localhost", base: "dc=example"}
flow:
  - ` + strings.ReplaceAll(step, "´", "`")
	if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := cmd.Builtins().Load(path, options)
	if err != nil {
		return "refused: " + err.Error()
	}
	return fmt.Sprintf("loaded: %+v", file.Line.Flow[0])
}

func TestAnInputIsNeverPartOfAQuery(t *testing.T) {
	const bind, escape, fine = `args: {x: "${x}"}`, "filter`(ou=${vars.x})`", "loaded: "
	for step, want := range map[string]string{
		`loop: {use: db, where: "unit = '${x}'"}`:                     bind,
		`loop: {use: db, where: "${joined}"}`:                         bind,
		`loop: {use: db, where: "${NOT_SET:-${x:-a}}"}`:               bind,
		`loop: {use: db, table: "", query: "${x}"}`:                   bind,
		`loop: db, params: {where: '"unit = " + vars.x.trim()'}`:      bind,
		`loop: db, params: {where: {from: vars.joined}}`:              bind,
		`loop: db, params: {where: 'filter´unit = ${vars.x}´'}`:       bind,
		`loop: {use: people, filter: "(ou=${x})"}`:                    escape,
		`loop: people, params: {filter: '´(ou=${vars["x"]})´'}`:       escape,
		`loop: {use: db, where: "unit = :x", args: {x: "${x}"}}`:      fine,
		`loop: {use: db, where: "${own}"}`:                            fine,
		`loop: db, params: {where: 'vars.x == "a" ? vars.own : "b"'}`: fine,
		`loop: db, params: {where: '"age > " + Number(vars.x)'}`:      fine,
		`loop: people, params: {filter: 'filter´(ou=${vars.x})´'}`:    fine,
		`loop: {type: http, url: "https://h", query: {q: "${x}"}}`:    fine,
	} {
		if got := loadWithInput(t, "{"+step+", do: [commit]}", linefile.Options{}); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", step, got, want)
		}
	}
}

func TestAnInputStaysAValue(t *testing.T) {
	const out = "leads out of the folder"
	file := func(path string) string { return `add: {type: file, parser: csv, filePath: "` + path + `"}` }
	web := func(url string) string { return `add: {type: http, url: "` + url + `"}` }
	const host = "would choose the host"
	signed := func(url string) string { return `add: {type: http, auth: {token: the-token}, url: "` + url + `"}` }
	for _, test := range []struct{ step, input, want string }{
		{signed("${x}/users"), "https://other.test", host},
		{signed("${x}.example.com"), "https://other.test/", host},
		{signed("https://${x}/users"), "other.test", host},
		{signed("https://api.${x}.com"), "other", host},
		{signed("https://${x}.example.com"), "eu.west", "loaded"},
		{signed("https://api.example.com/${x}"), "users", "loaded"},
		{`add: {type: http, url: "${x}"}`, "https://me:my-password@other.test", "loaded"},
		{`add: {use: people, url: "${x}", bindDN: cn=a, password: the-password}`, "ldaps://other.test", host},
		{`{add: {type: http, auth: {token: the-token}}, params: {url: 'vars.x + "/users"'}}`, "https://other.test", host},
		{`{add: {type: http}, params: {auth.token: vars.own, url: 'url´https://${vars.x}/a´'}}`, "other.test", host},
		{`{add: {type: http, auth: {token: the-token}}, params: {url: 'url´https://${vars.x}.example.com´'}}`, "eu", "loaded"},
		{file("in/${x}"), "2024/a b..csv", "FilePath:in/2024/a b..csv "},
		{file("../in/${x}.csv"), "a", "FilePath:../in/a.csv "},
		{file("in/${x}"), "../a.csv", out},
		{file("in/.${x}/a.csv"), ".", out},
		{file("${x}"), "/srv/a.csv", out},
		{file("${x}/a.csv"), "", out},
		{file("${file:names/${x}}"), "../../a", out},
		{`{add: {type: file, parser: csv}, params: {filePath: '"in/" + vars.x'}}`, "../a.csv", out},
		{`{add: {type: file, parser: csv}, params: {filePath: '"in/" + vars.x'}}`, "a.csv", "loaded"},
		{`move: {from: vars.x, to: '"done/"'}`, "../a.csv", out},
		{`add: {use: db, url: "sqlite:data/${x}.db"}`, "../hr", out},
		{`add: {use: db, url: "sqlite:data/${x}.db"}`, "hr", "sqlite:data/hr.db"},
		{web("https://h/users/${x}?q=${x}"), "a/b?c&d", "https://h/users/a%2Fb%3Fc%26d?q=a%2Fb%3Fc%26d "},
		{web("https://h/users/${x}/keys"), "..", "would leave its folder"},
		{web("https://${x}.example.com"), "eu", "https://eu.example.com "},
		{web("https://${x}.example.com"), "other/", "is not a host"},
		{web("https://example.com${x}"), ".other.test", "would change the host"},
		{web("${x}/users"), "https://h/v1", "https://h/v1/users "},
		{`{add: {type: http}, params: {url: '"https://h/" + vars.x'}}`, "a?b", "tag url`"},
		{`add: {use: people, base: "ou=${x},dc=example"}`, "a,ou=b", `Base:ou=a\,ou\=b,dc=example `},
		{`add: {use: people, base: "${x},dc=example"}`, "ou=a,ou=b", "Base:ou=a,ou=b,dc=example "},
		{`{add: people, map: {$dn: '"uid=" + vars.x + ",dc=example"'}}`, "a,ou=b", "tag dn`"},
		{`{add: people, map: {$dn: 'dn´uid=${vars.x},dc=example´'}}`, "a,ou=b", "loaded"},
	} {
		values := map[string]string{"x": test.input}
		if got := loadWithInput(t, test.step, linefile.Options{Inputs: values}); !strings.Contains(got, test.want) {
			t.Errorf("%s with %q\n got %s\nwant %s", test.step, test.input, got, test.want)
		}
		if got := loadWithInput(t, test.step, linefile.Options{Set: values}); strings.Contains(got, "the input") {
			t.Errorf("%s with --set %q: %s", test.step, test.input, got)
		}
	}
	for name, want := range map[string]string{"list": out, "own": "inputs does not list it"} {
		if got := loadWithInput(t, file("${list}"), linefile.Options{Inputs: map[string]string{name: "../a.csv"}}); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

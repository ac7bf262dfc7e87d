package cmd_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/cmd/internal/cli"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/httpconn"
	"github.com/loopline/loopline/connector/ldapconn"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/testservers"
)

// loopline runs the command in this process, requires an exit code, and returns both its streams as one.
func loopline(t *testing.T, code int, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if got := cli.Main(cmd.Builtins(), args, strings.NewReader(""), &stdout, &stderr); got != code {
		t.Fatalf("%q exits with %d, want %d:\n%s%s", args, got, code, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func shows(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), part) {
			t.Errorf("no %q in:\n%s", part, output)
		}
	}
}

func hides(t *testing.T, output, secret string) {
	t.Helper()
	if strings.Contains(output, secret) {
		t.Errorf("%q is shown in:\n%s", secret, output)
	}
}

func TestDiscoveredMapCopiesEveryAttribute(t *testing.T) {
	names := []string{
		"First Name", "firstName", "first-name", "it's", `say "x"`, `back\slash`, "a: b #c", "a, b}", "${HOME}", "2024", "%", "*", "<<", "null",
		"true", "$dn", "a.b", "phone@type", "Größe", "名前", "new\nline", "\x1b[31m", "\u202e", "\U000E0001", "merge", "clone", "getString",
		"getValues", "constructor", "toString", "__proto__", "class", "length", strings.Repeat("long ", 300),
	}
	record := map[string][]string{}
	var want []string
	for i, name := range names {
		record[name] = []string{"v" + string(rune('A'+i)), "second"}
		want = append(want, strings.Join(record[name], " "))
	}
	data, err := json.Marshal(record)
	must(t, err)
	dir := t.TempDir()
	output := loopline(t, 0, "discover", writeFile(t, dir, "odd.jsonl", string(data)))
	hides(t, output, "\x1b")
	hides(t, output, "\u202e")

	_, items, _ := strings.Cut(output, "\nmap:")
	line := "flow: [{add: {type: file, filePath: '-', parser: jsonl}}]\nfeed:\n  iterate: {type: file, filePath: odd.jsonl}\n  map:" + strings.ReplaceAll(items, "\n", "\n  ")
	var copied map[string][]string
	must(t, json.Unmarshal([]byte(loopline(t, 0, "run", writeFile(t, dir, "line.yaml", line), "--log-level", "warn")), &copied))
	var got []string
	for _, values := range copied {
		got = append(got, strings.Join(values, " "))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the map gives %q:\n%s", copied, items)
	}
}

func TestDiscoverTable(t *testing.T) {
	address := testservers.Postgres(t)
	db, err := sql.Open("postgres", address)
	must(t, err)
	defer db.Close()
	_, err = db.Exec(`create table people (id int, "Born On" date, tags text[], password_hash text); create table nobody (id int);
		insert into people values (1, '1990-01-31', '{a,b}', 'hunter2')`)
	must(t, err)
	output := loopline(t, 0, "discover", address, "people")
	shows(t, output, "id int 1 1", "Born On date 1 1990-01-31", "tags list of text", `bornOn: 'conn["Born On"]'`)
	hides(t, output, "hunter2")
	shows(t, loopline(t, 0, "discover", address, "nobody"), "id: conn.id")

	wrong, err := url.Parse(address)
	must(t, err)
	wrong.User = url.UserPassword("nobody", "hunter2")
	hides(t, loopline(t, 1, "discover", wrong.String(), "people"), "hunter2")
}

func TestDiscoverDirectory(t *testing.T) {
	d := testservers.OpenLDAP(t)
	person := ldap.NewAddRequest("cn=Ada,"+d.Base, nil)
	for name, value := range map[string]string{"objectClass": "person", "cn": "Ada", "sn": "Example", "userPassword": "hunter2"} {
		person.Attribute(name, []string{value})
	}
	must(t, d.Admin(t).Add(person))
	args := []string{"discover", d.URL, d.Base, "--with", "bindDN=" + d.BindDN}
	t.Setenv("LDAP_PASSWORD", "")
	shows(t, loopline(t, 2, args...), "LDAP_PASSWORD")
	t.Setenv("LDAP_PASSWORD", d.Password)
	output := loopline(t, 0, args...)
	shows(t, output, `sn text 1 "Example"`, `1 "********"`, "$dn: conn.$dn")
	hides(t, output, "hunter2")
}

func TestSecretsInQueriesAndAddresses(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.URL.Query().Get("api_key")+" on page "+r.URL.Query().Get("page"), http.StatusForbidden)
	}))
	defer echo.Close()
	line := writeFile(t, t.TempDir(), "line.yaml", "feed: {iterate: {type: http, url: '"+echo.URL+"', query: {api_key: hunter2, page: first}}}")
	for _, command := range []string{"run", "discover"} {
		shows(t, loopline(t, 1, command, line), "*** on page first")
	}
	for _, c := range []connector.Connector{
		httpconn.Config{Query: map[string]string{"api_key": "hunter2", "page": "first"}},
		ldapconn.Config{URL: []string{"ldap://a.invalid", "ldap://admin:hunter2@b.invalid"}},
	} {
		if secrets := settings.Secrets(c); !slices.Equal(secrets, []string{"hunter2"}) {
			t.Errorf("the secrets of a %T are %q", c, secrets)
		}
		hides(t, settings.Identity(c), "hunter2")
	}
}

package parsertest_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/loopline/loopline/internal/testservers"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/csvparser"
	"github.com/loopline/loopline/parsers/internal/readtest"
	"github.com/loopline/loopline/parsers/jsonparser"
	"github.com/loopline/loopline/parsers/ldifparser"
	"github.com/loopline/loopline/parsers/xmlparser"
)

func run(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), testservers.Need(t, program), args...)
	command.Stdin = strings.NewReader(input)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s\ninput:\n%s", program, err, out, input)
	}
	return string(out)
}

func convert(t *testing.T, from parsers.Parser, in string, to parsers.Parser) string {
	t.Helper()
	out, err := readtest.Convert(from, in, to, parsers.WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

const awkward, awkwardJSON = " Zoë, \"a\"\n<&>", `" Zoë, \"a\"\n<&>"`

func TestXmllintReadsOurXML(t *testing.T) {
	document := convert(t, jsonparser.Lines{}, `{"n":`+awkwardJSON+`}`, xmlparser.Config{})
	if got := run(t, document, "xmllint", "--xpath", "string(//n)", "-"); strings.TrimSuffix(got, "\n") != awkward {
		t.Errorf("got %q", got)
	}
}

func TestPostgresCopiesOurCSV(t *testing.T) {
	document := convert(t, jsonparser.Lines{}, `{"id":1,"n":`+awkwardJSON+`}`, csvparser.Config{})
	got := run(t, document, "psql", "-XqAt", "-d", testservers.Postgres(t), "-c", "create temp table t (id int, n text)",
		"-c", `\copy t from pstdin csv header`, "-c", "select n from t")
	if got != awkward+"\n" {
		t.Errorf("got %q", got)
	}
}

func TestWeReadWhatSlapcatWrites(t *testing.T) {
	ldif, long := ldifparser.Config{}, strings.Repeat("a long text ", 20)+"end"
	seed := convert(t, jsonparser.Lines{}, `{"$dn":"cn=Zoë,dc=example,dc=com","objectClass":"inetOrgPerson","cn":"Zoë","sn":`+
		awkwardJSON+`,"description":["`+long+`","y"],"cn;lang-de":"Z"}`, ldif)
	server := testservers.PrivateOpenLDAP(t, testservers.OpenLDAPOptions{LDIF: strings.TrimPrefix(seed, "version: 1\n")})
	server.Stop()
	got := readtest.Transcript(ldif, strings.NewReader(run(t, "", "slapcat", "-f", server.ConfigFile())))
	for _, want := range []string{
		`{"$dn":"cn=Zoë,dc=example,dc=com"`, `"sn":` + awkwardJSON, `"description":["` + long + `","y"]`, `"cn;lang-de":"Z"`, `"entryUUID":"`,
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "@") || strings.Count(got, `"$dn"`) != 4 {
			t.Errorf("got %s; want four entries with %s in them, and no fault", got, want)
		}
	}
}

func TestOpenLDAPToolsAgree(t *testing.T) {
	server, ldif := testservers.OpenLDAP(t), ldifparser.Config{}
	tool := func(input, program string, args ...string) string {
		return run(t, input, program, append([]string{"-x", "-H", server.URL, "-D", server.BindDN, "-w", server.Password}, args...)...)
	}
	tool(convert(t, jsonparser.Lines{}, `{"$dn":"cn=a,`+server.Base+`","objectClass":"person","cn":"a","sn":`+awkwardJSON+
		`,"description":["x","y"]}`, ldif), "ldapadd")
	tool(convert(t, ldif, "dn: cn=a,"+server.Base+"\nchangetype: modify\ndelete: description\ndescription: x\n-\n\n"+
		"dn: cn=a,"+server.Base+"\nchangetype: modrdn\nnewrdn: cn=b\ndeleteoldrdn: 1\n", ldif), "ldapmodify")
	got := readtest.Transcript(ldif, strings.NewReader(tool("", "ldapsearch", "-b", server.Base, "-E", "pr=1/noprompt", "(sn=*)")))
	for _, want := range []string{`{"$dn":"cn=b,`, `"cn":"b"`, `"description":"y"`, `"sn":` + awkwardJSON} {
		if !strings.Contains(got, want) || strings.Contains(got, "@") {
			t.Errorf("got %s; want %s in it, and no fault", got, want)
		}
	}
}

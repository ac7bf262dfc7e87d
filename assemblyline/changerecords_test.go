package assemblyline_test

import (
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
)

func TestARefOnAChangeRecordLosesNoChange(t *testing.T) {
	const line = `feed: {iterate: {type: file, filePath: in.ldif}}
flow:
  - delta: {type: sql, url: "${DB}", table: people}
    link: {id: ldap.name(work.$dn)}
    map: {login: work.login, boss: {ref: {login: work.boss}}}`
	for change, c := range map[string]struct{ want, refusal string }{
		"replace: login\nlogin: amy": {"amy b", ""},
		"replace: boss\nboss: cy":    {"ann c", ""},
		"delete: boss":               {"ann -", ""},
		"add: boss\nboss: cy":        {"ann b", "gives only boss;x-add"},
		"delete: boss\nboss: bob":    {"ann b", "gives only boss;x-delete"},
	} {
		f := newFolder(t)
		f.exec("create table people (id text primary key, login text, boss text); insert into people values ('a', 'ann', 'b'), ('b', 'bob', null), ('c', 'cy', null)")
		f.write("in.ldif", "dn: uid=a\nchangetype: modify\n"+change+"\n-\n")
		same(t, f.run(line).says(c.refusal).Status == report.Succeeded, c.refusal == "")
		same(t, f.column("select login || ' ' || coalesce(boss, '-') from people where id = 'a'"), c.want)
	}
}

func TestAChangeRecordGivesANewEntryTheValuesThatItAdds(t *testing.T) {
	for _, items := range []string{"{mail: work.mail}", "{mail: work.mail.trim()}", `{"*": {except: [$dn]}}`} {
		f := newFolder(t)
		f.exec("create table people (id text primary key, mail text)")
		f.write("in.ldif", "dn: uid=a\nchangetype: modify\nadd: mail\nmail: a@example.com\n-\n")
		f.run(`feed: {iterate: {type: file, filePath: in.ldif}}
flow:
  - {delta: {type: sql, url: "${DB}", table: people}, link: {id: ldap.name(work.$dn)}, map: `+items+`}
  - script: console.log(Object.keys(work).join())`).is(report.Succeeded, "$dn,mail;x-add")
		same(t, f.column("select id || ' ' || mail from people"), "a a@example.com")
	}
}

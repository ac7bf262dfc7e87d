package assemblyline_test

import (
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

const (
	peersTable = "create table people (id text primary key, login text, peers JSON)"
	peersRows  = "select id || coalesce(peers, '') from people order by id"
)

func TestAMergedRefKeepsWhatOthersAdded(t *testing.T) {
	const line = "errors: {max: 1}\n" + fromFile + `flow:
  - update: {type: sql, url: "${DB}", table: people}
    link: {id: work.id}
    map: {login: work.login, peers: {ref: {id: 'work.peers.split(" ")'}, take: login, policy: merge}}`
	for name, c := range map[string]struct {
		rows   string
		status report.Status
		want   string
	}{
		"a peer comes later":        {"a,ann,b c\nb,bob,\nc,cy,\n", report.Succeeded, `a["guest","bob","cy"] b c[]`},
		"the only peer comes later": {"b,bob,c\nc,cy,\n", report.Succeeded, `a["guest"] b["cy"] c[]`},
		"a peer is renamed later":   {"a,ann,b\nb,rob,\n", report.Succeeded, `a["guest","rob"] b`},
		"a peer never comes":        {"a,ann,b z\nb,bob,\n", report.Partial, `a["guest","bob"] b`},
		"no peers":                  {"a,ann,\nb,bob,\n", report.Succeeded, `a["guest"] b`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec(peersTable + `; insert into people values ('a', 'ann', '["guest"]'), ('b', 'bob', null)`)
			f.write("in.csv", "id,login,peers\n"+c.rows)
			foreseen := f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}).is(c.status, "").Changes()
			same(t, f.run(line).is(c.status, "").Changes(), foreseen)
			same(t, f.column(peersRows), c.want)
			same(t, f.run(line).is(c.status, "").Changes(), 0)
		})
	}
}

func TestAMergedRefInADirectoryKeepsWhatOthersAdded(t *testing.T) {
	b := newBranch(t, testservers.OpenLDAP(t), "device")
	line := func(items string) string {
		return b.line(`flow:
  - update: dir
    link: {description: work.id}
    map: {$dn: '"cn=" + work.cn + "," + vars.base', objectClass: vars.class, seeAlso: ` + items + "}")
	}
	b.write("in.csv", "id,cn\na,ann\nb,bob\n")
	b.rehearse(line(`'work.id == "a" ? "cn=guest," + vars.base : null'`), 2)
	b.write("in.csv", "id,cn,peers\na,ann,b c\nb,rob,\nc,cy,\n")
	merging := line(`{ref: {description: 'work.peers.split(" ")'}, policy: merge}`)
	b.run(merging).is(report.Succeeded, "")
	same(t, b.run(merging).is(report.Succeeded, "").Changes(), 0)
	b.run(b.line(`flow:
  - {lookup: dir, link: {description: work.id}}
  - script: for (const dn of work.getValues("seeAlso")) console.log(work.id, ldap.name(dn))`)).is(report.Succeeded, "a guest|a rob|a cy")
}

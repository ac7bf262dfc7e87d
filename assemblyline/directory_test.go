package assemblyline_test

import (
	"fmt"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

func TestAWholeEntryHasWhatTheLineNames(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	run := func(rest string) ran { return f.run(ldapLine(d, d.Address(), rest)) }
	f.write("in.csv", "id,v\nal,S\n")
	run(fromFile+"flow: ["+ldapUpdate(d)+"]").is(report.Succeeded, "")

	const show = `{script: 'console.log(work.entryUUID?.length, work.sn, work.mail, work.getAttributeNames().includes("mail"))'}`
	for _, line := range []string{
		"feed: {iterate: dir}\nflow: [%s]",
		"feed: {name: F, iterate: dir, delta: {key: entryUUID}}\nflow: [%s]",
		"flow: [{lookup: dir, link: {uid: \"'al'\"}}, %s]",
		"flow: [{loop: dir, do: [%s]}]",
	} {
		for _, lacking := range []string{"work.mial", "work.surname"} {
			run(fmt.Sprintf(line, "{script: task.dumpEntry(work)}, {set: {a: "+lacking+"}}")).is(report.Failed, "").says(lacking + " cannot be there")
		}
		run(fmt.Sprintf(line, show)).is(report.Succeeded, "36 S null false")
	}
	run("feed: {iterate: {type: memory, entries: [{surname: outer}]}}\nflow: [{loop: dir, do: [{script: 'console.log(work.surname, work.sn)'}]}]").
		is(report.Succeeded, "outer S")
	run(`
feed: {iterate: {use: dir, scope: base, filter: (objectClass=*)}}
flow:
  - set: {outer: work.entryUUID}
  - {loop: dir, do: [{script: console.log(work.entryUUID == work.outer)}]}`).is(report.Succeeded, "false")
}

func TestPruneLeavesTheContainersOfThoseWhoStay(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	sync := func(entries, prune string) ran {
		return f.run(ldapLine(d, d.Address(), "feed: {iterate: {type: memory, entries: "+entries+`}}
flow:
  - name: Save
    update: {use: dir, filter: (objectClass=*)}
    link: {ou: work.ou}
    map: {$dn: 'work.dn + ",`+d.Base+`"', objectClass: [organizationalUnit]}
    prune: `+prune)).is(report.Succeeded, "")
	}
	const leaf = `{ou: leaf, dn: "ou=leaf,ou=mid,ou=top"}`
	sync(`[{ou: top, dn: ou=top}, {ou: mid, dn: "ou=mid,ou=top"}, `+leaf+`, {ou: old, dn: "ou=old,ou=top"}]`, "false")
	same(t, sync("["+leaf+"]", "true").Step("Save").Deleted, 1)
	same(t, sync("["+leaf+"]", "true").Changes(), 0)
}

func TestTwoPrunesMarkALeaverOnce(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	f.write("in.csv", "id,v\nal,1\nbo,1\n")
	f.run(ldapLine(d, d.Address(), fromFile+"flow: ["+ldapUpdate(d)+"]")).is(report.Succeeded, "")
	f.write("in.csv", "id,v\nal,1\n")
	const mark = "{update: dir, link: {uid: work.id}, map: {}, prune: {set: {description: {value: left}}}}"
	line := ldapLine(d, d.Address(), fromFile+"flow: ["+mark+", "+mark+"]")
	same(t, f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}).is(report.Succeeded, "").Changes(), 1)
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 1)
}

func TestARefusedAddWithholdsThePrune(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	line := ldapLine(d, d.Address(), fromFile+`errors: {max: 1}
flow:
  - update: dir
    link: {employeeNumber: work.id}
    map: {$dn: '"uid=" + work.login + ",`+d.Base+`"', objectClass: [inetOrgPerson], cn: work.login, sn: {from: work.login, required: true}}
    prune: true`)
	f.write("in.csv", "id,login\n1,al\n2,bo\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in.csv", "id,login\n1,al\n7,bo\n")
	same(t, f.run(line).is(report.Partial, "").says("under another key").Changes(), 0)
	f.write("in.csv", "id,login\n1,al\n7,\n")
	same(t, f.run(line).is(report.Partial, "").says("required", "under another key").Changes(), 0)
}

func TestAReplayedLookupDoesNotSeeLaterWrites(t *testing.T) {
	const lookup = "{lookup: dir, link: {uid: work.boss}, map: {found: conn.uid}, hooks: {onNoMatch: '0'}}"
	for _, step := range []string{lookup, "{forEach: [1], do: [" + lookup + "]}"} {
		d, f := testservers.OpenLDAP(t), newFolder(t)
		f.exec("create table t (found text)")
		line := ldapLine(d, d.Address(), fromFile+`errors: {max: 1}
flow:
  - update: dir
    link: {employeeNumber: work.id}
    map: {$dn: '"uid=" + work.uid + ",`+d.Base+`"', objectClass: [inetOrgPerson], cn: work.sn, sn: work.sn}
  - `+step+`
  - {add: {type: sql, url: "${DB}", table: t}, map: {found: {from: work.found, default: none}}}`)
		f.write("in.csv", "id,uid,sn,boss\n1,al,a,bo\n2,bo,b,al\n3,al,twice,al\n")
		f.run(line).is(report.Partial, "")
		same(t, f.column("select found from t"), "none al")
	}
}

package assemblyline_test

import (
	"fmt"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

func TestAWholeEntryHasWhatTheLineNames(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	run := func(rest string) ran { return f.run(ldapLine(d, d.Address(), rest)) }
	f.write("in.csv", "id,v\nal,S\n")
	run(fromFile+"flow: ["+ldapUpdate(d)+"]").is(report.Succeeded, "")

	const show = `{script: 'console.log(work.entryUUID?.length, work.surname, work.mail, work.getAttributeNames().includes("mail"))'}`
	for _, line := range []string{
		"feed: {iterate: dir}\nflow: [%s]",
		"feed: {name: F, iterate: dir, delta: {key: entryUUID}}\nflow: [%s]",
		"flow: [{lookup: dir, link: {uid: \"'al'\"}}, %s]",
		"flow: [{loop: dir, do: [%s]}]",
	} {
		run(fmt.Sprintf(line, "{script: task.dumpEntry(work)}, {set: {a: work.mial}}")).is(report.Failed, "").says("work.mial cannot be there")
		run(fmt.Sprintf(line, show)).is(report.Succeeded, "36 S null false")
	}
	run("feed: {iterate: {type: memory, entries: [{surname: outer}]}}\nflow: [{loop: dir, do: [{script: 'console.log(work.surname, work.sn)'}]}]").
		is(report.Succeeded, "outer S")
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

func TestARefusedAddWithholdsThePrune(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	line := ldapLine(d, d.Address(), fromFile+`errors: {max: 1}
flow:
  - update: dir
    link: {employeeNumber: work.id}
    map: {$dn: '"uid=" + work.login + ",`+d.Base+`"', objectClass: [inetOrgPerson], cn: work.login, sn: work.login}
    prune: true`)
	f.write("in.csv", "id,login\n1,al\n2,bo\n")
	f.run(line).is(report.Succeeded, "")
	f.write("in.csv", "id,login\n1,al\n7,bo\n")
	same(t, f.run(line).is(report.Partial, "").says("under another key").Changes(), 0)
}

package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

func TestTheJournalHasEachEntryOfADeletedSubtree(t *testing.T) {
	b := newBranch(t, testservers.OpenLDAP(t), "device")
	line := b.line("journal: true\nflow:" + fmt.Sprintf(placing, "createParents: true, deleteSubtree: true"))
	b.write("in.csv", "id,in\na,ou=x\nb,ou=x\n")
	b.run(line).is(report.Succeeded, "")
	for _, rdn := range []string{"cn=phone", "cn=key,cn=phone", "cn=laptop"} {
		b.add(rdn + ",cn=a,ou=x")
	}
	b.write("in.csv", "id,in\nb,ou=x\n")
	b.run(line).is(report.Succeeded, "")
	same(t, b.list("1.1"), "cn=b,ou=x ou=x")
	recorded := inJournal(t, b.folder, line, assemblyline.ChangeQuery{Run: "2"})
	same(t, strings.Count(recorded, "2 delete"), 4)
	for _, cn := range []string{"a", "phone", "key", "laptop"} {
		same(t, strings.Count(recorded, " cn:"+cn+">"), 1)
	}
}

func TestDeltaDeletesNoSubtreeThatHoldsAnotherRowsEntry(t *testing.T) {
	b := newBranch(t, testservers.OpenLDAP(t), "device")
	line := strings.Replace(b.line(`errors: {max: 1}
flow:
  - delta: {use: dir, deleteSubtree: true}
    link: {description: work.id}
    map: {$dn: 'work.rdn + "," + vars.base', objectClass: vars.class}`), "in.csv}", "in.csv}, delta: {key: id}", 1)
	b.write("in.csv", "id;rdn\na;cn=a\nb;cn=b,cn=a\nc;cn=c\n")
	b.run(line).is(report.Succeeded, "")
	b.add("cn=phone,cn=a")
	b.write("in.csv", "id;rdn\nb;cn=b,cn=a\nc;cn=c\n")
	b.run(line).is(report.Partial, "").says("which the source still has")
	same(t, b.list("1.1"), "cn=a cn=b,cn=a cn=c cn=phone,cn=a")
	b.write("in.csv", "id;rdn\nc;cn=c\n")
	b.run(line).is(report.Succeeded, "")
	same(t, b.list("1.1"), "cn=c")
}

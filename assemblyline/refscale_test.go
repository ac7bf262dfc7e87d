package assemblyline_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

// managersAndReports returns an export in which each manager has one report, and a name that starts with prefix.
func managersAndReports(managers int, prefix string) string {
	var rows strings.Builder
	for i := range managers {
		fmt.Fprintf(&rows, "m%d,%s%[1]d,\ne%[1]d,e%[1]d,m%[1]d\n", i, prefix)
	}
	return "id,name,boss\n" + rows.String()
}

// A lookup by a column without an index reads the whole table, so one for each rename would take quadratic time.
func TestManyRenamesAreNotLookedUpOneByOne(t *testing.T) {
	const managers = 300
	f := newPostgresFolder(t)
	f.exec(staffTable)
	trips := f.throughProxy(t)
	line := fmt.Sprintf(deltaStaff, "take: title")
	f.write("hr.csv", managersAndReports(managers, "old"))
	f.run(line).is(report.Succeeded, "")

	// A joiner takes one of the former names, and must keep the one who reports to them.
	f.write("hr.csv", managersAndReports(managers, "new")+"j,old7,\nk,k,j\n")
	before := trips()
	dry := f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}).is(report.Succeeded, "")
	if made := trips() - before; made > managers {
		t.Errorf("the dry run took %d round trips", made)
	}
	same(t, f.run(line).is(report.Succeeded, "").Changes(), dry.Changes())
	same(t, f.column("select count(*) from staff where room = 'new' || substr(id, 2)"), fmt.Sprint(managers))
	same(t, f.column("select room from staff where id = 'k'"), "old7")
}

func TestReferencesFollowManyRenamesInADirectory(t *testing.T) {
	const managers = 50
	d, f := testservers.OpenLDAP(t), newFolder(t)
	line := ldapLine(d, d.Address(), "feed: {name: HR, iterate: {type: file, filePath: hr.csv}, delta: {key: id}}\nflow:\n"+`  - delta: {use: dir}
    link: {uid: work.id}
    map:
      $dn: dn`+"`cn=${work.name},"+d.Base+"`"+`
      objectClass: [inetOrgPerson]
      sn: work.id
      seeAlso: {ref: {uid: work.boss}}
`)
	for _, prefix := range []string{"Old", "New"} {
		f.write("hr.csv", managersAndReports(managers, prefix))
		dry := f.runWith(t.Context(), line, assemblyline.Options{DryRun: true})
		same(t, f.run(line).is(report.Succeeded, "").Changes(), dry.Changes())
	}
	shown := f.run(ldapLine(d, d.Address(), "feed: {iterate: {use: dir, filter: (seeAlso=*)}}\nflow: [{script: console.log(work.seeAlso)}]")).out
	same(t, strings.Count(shown, "cn=New"), managers)
}

func TestFailedMembersCostNoMemoryInGroupsThatLackThem(t *testing.T) {
	const (
		people = 1000
		line   = "errors: {max: 1000}\n" + staffFeed + `  - set: {grade: {from: work.grade, as: int}}
  - name: People
    update: {type: sql, url: "${DB}", table: people}
    link: {id: work.id}
    map: {grade: work.grade}
    prune: {set: {gone: 1}, despiteErrors: true}
  - update: {type: sql, url: "${DB}", table: teams}
    link: {name: work.id}
    map: {members: {ref: {id: work.id}, in: People, policy: gather}}
`
	)
	f := newFolder(t)
	f.exec("create table people (pk integer primary key, id text unique, grade int, gone int); create table teams (name text primary key, members JSON)")
	allocated := func(everyOtherGrade string, status report.Status) uint64 {
		var rows strings.Builder
		for i := range people / 2 {
			fmt.Fprintf(&rows, "a%d,1\nb%[1]d,%s\n", i, everyOtherGrade)
		}
		f.write("hr.csv", "id,grade\n"+rows.String())
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f.run(line).is(status, "")
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	whole, failing := allocated("1", report.Succeeded), allocated("high", report.Partial)
	if failing > 4*whole {
		t.Errorf("a run with failed rows allocated %d bytes, and one without %d", failing, whole)
	}
	same(t, f.column("select count(*) from teams where json_array_length(members) = 1"), fmt.Sprint(people))
}

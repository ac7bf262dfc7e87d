package assemblyline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

func TestANewKeyDoesNotHideWhoElseJoinsOrLeavesAGroup(t *testing.T) {
	const (
		line = staffFeed + `  - {name: People, update: {type: sql, url: "${DB}", table: people}, link: {id: work.id}, map: {}}
  - name: Groups
    update: {type: sql, url: "${DB}", table: teams}
    link: {name: work.team}
    map: {members: {ref: {id: work.id}, in: People, policy: gather}}
`
		teams = "select name || members from teams order by name"
	)
	for name, c := range map[string]struct {
		source string
		status report.Status
		teams  string
	}{
		"as planned":                {"a,x\nb,x\nc,y\nd,x\ne,y\nf,z\n", report.Succeeded, "x[1,2,4] y[3,5] z[6]"},
		"a joiner is not wanted":    {"a,x\nb,x\nc,y\nd,x\ne,y\n", report.Succeeded, "x[1,2,4] y[3,5]"},
		"another joins":             {"a,x\nb,x\nc,y\nd,x\ne,y\nf,z\na,y\n", report.Held, "x[1,2] y[3]"},
		"another leaves":            {"a,x\nc,y\nd,x\ne,y\nf,z\n", report.Held, "x[1,2] y[3]"},
		"another starts a new team": {"a,x\na,z\nb,x\nc,y\nd,x\ne,y\nf,z\n", report.Held, "x[1,2] y[3]"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec("create table people (pk integer primary key, id text unique); create table teams (name text primary key, members JSON)")
			f.write("hr.csv", "id,team\na,x\nb,x\nc,y\n")
			f.run(line).is(report.Succeeded, "")
			f.write("hr.csv", "id,team\na,x\nb,x\nc,y\nd,x\ne,y\nf,z\n")
			r := planOf(t, f, line)
			f.write("hr.csv", "id,team\n"+c.source)
			r.apply(c.status)
			same(t, f.column(teams), c.teams)
		})
	}
}

func TestAPlanFitsHoweverTheDirectorySpellsANewEntrysName(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	line := ldapLine(d, d.Address(), "guard: {maxAdds: 50}\n"+staffFeed+`  - name: People
    update: {use: dir, createParents: true}
    link: {uid: work.id}
    map:
      $dn: dn`+"`uid=${work.id},ou=${work.unit},"+d.Base+"`"+`
      objectClass: [inetOrgPerson]
      cn: work.id
      sn: work.id
      manager: {ref: {uid: work.boss}}
  - name: Groups
    update: {use: dir, filter: (objectClass=groupOfNames)}
    link: {cn: work.unit}
    map:
      $dn: dn`+"`cn=${work.unit},"+d.Base+"`"+`
      objectClass: [groupOfNames]
      member: {ref: {uid: work.id}, in: People, policy: gather}
`)
	f.write("hr.csv", "id,unit,boss\na,\"Sales, East\",e\nb,R+D,a\nc,Lab,b\nd,lab,c\ne,R+D,d\n")
	same(t, f.run(line).is(report.Succeeded, "").Step("Groups").Added, 3)
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 0)
}

func TestParallelStepsGiveThePlannedLoginsAndNumbers(t *testing.T) {
	const save = `{update: {type: sql, url: "${DB}", table: staff}, link: {id: %s}, map: {title: {from: '"jo"', unique: true}, room: {sequence: {name: n, start: 1}}}}`
	var ids, want []string
	for i := 1; i <= 40; i++ {
		ids, want = append(ids, fmt.Sprint(100+i)), append(want, fmt.Sprintf("%d:jo%d:%d", 100+i, i, i))
	}
	want[0] = "101:jo:1"
	for name, line := range map[string]string{
		"threads":         staffFeed + "  - flowControl: {threads: 4, batch: 1}\n  - " + fmt.Sprintf(save, "work.id"),
		"parallelForEach": "flow: [{parallelForEach: '[" + strings.Join(ids, ",") + "]', do: [" + fmt.Sprintf(save, "item") + "]}]",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec(staffTable)
			f.write("hr.csv", "id\n"+strings.Join(ids, "\n")+"\n")
			f.run("guard: {maxAdds: 50}\n"+line).is(report.Succeeded, "")
			same(t, f.column(staffRows), strings.Join(want, " "))
		})
	}
}

func TestAUniqueValueHasNoSpaceAtItsEnds(t *testing.T) {
	f := newFolder(t)
	f.exec(staffTable)
	f.write("hr.csv", "id,name\n1,\"li \"\n2,\" li \"\n3,anna maria\n")
	f.run(staffLine+"    map: {title: {from: work.name, unique: {maxLength: 5}}}\n").is(report.Succeeded, "")
	same(t, f.column(staffRows), "1:li: 2:li2: 3:anna:")
}

func TestTwoRowsForOnePersonMustAgreeOnAManagerWhoComesLater(t *testing.T) {
	const line = "errors: {max: 5}\n" + staffLine + "    map: {room: {ref: {id: work.boss}}}\n    prune: true\n"
	f := newFolder(t)
	f.exec(staffTable)
	f.write("hr.csv", "id,boss\n1,3\n1,4\n2,3\n2,3\n3,\n4,\n")
	same(t, f.run(line).is(report.Partial, "").Failed, 1)
	same(t, f.column(staffRows), "1::3 2::3 3:: 4::")
	same(t, f.run(line).is(report.Partial, "").Changes(), 0)
}

func TestABatchThatIsReplayedUsesUpNoNumber(t *testing.T) {
	f := newFolder(t)
	f.exec("create table staff (id text primary key check (id <> 'refused'), room int)")
	rows := "id\n"
	for i := range 100 {
		rows += fmt.Sprintln(i)
	}
	f.write("hr.csv", rows+"refused\n")
	f.run("errors: {max: 1}\n"+staffLine+"    map: {room: {sequence: {name: n, start: 1}}}\n").is(report.Partial, "")
	same(t, f.column("select count(*) || ' up to ' || max(room) from staff"), "100 up to 100")
}

func TestAnEntryThatWaitsForARefFailsIfItCannotBeFoundAgain(t *testing.T) {
	const (
		save  = "errors: {max: 5}\n" + staffLine + "    map: {room: {ref: {id: work.boss}}}\n  - if: work.id == '1'\n    then:\n"
		staff = `{type: sql, url: "${DB}", table: staff}, link: {id: work.id}`
	)
	for name, c := range map[string]struct {
		then, rows string
		status     report.Status
	}{
		"its key changes": {"      - {update: " + staff + ", map: {id: {value: x}}}", "2:: x::", report.Partial},
		"it is deleted":   {"      - {delete: " + staff + "}", "2::", report.Succeeded},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.exec(staffTable)
			f.write("hr.csv", "id,boss\n1,2\n2,\n")
			f.run(save+c.then).is(c.status, "")
			same(t, f.column(staffRows), c.rows)
		})
	}
}

func TestUnchangedRowsUnderDeltaFollowARename(t *testing.T) {
	const feed = "feed: {name: HR, iterate: {type: file, filePath: hr.csv}, delta: {key: id}}\nflow:\n"
	days := []string{"id,name,boss\n1,ann,3\n2,bo,1\n3,cat,\n", "id,name,boss\n1,ann,3\n2,bo,1\n3,kit,\n"}
	t.Run("ldap", func(t *testing.T) {
		d, f := testservers.OpenLDAP(t), newFolder(t)
		line := ldapLine(d, d.Address(), feed+`  - delta: dir
    link: {uid: work.id}
    map:
      $dn: dn`+"`cn=${work.name},"+d.Base+"`"+`
      objectClass: [inetOrgPerson]
      sn: work.name
      manager: {ref: {uid: work.boss}}
`)
		f.write("hr.csv", days[0])
		f.run(line).is(report.Succeeded, "")
		f.write("hr.csv", days[1])
		same(t, f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}).Changes(), 2)
		same(t, f.run(line).is(report.Succeeded, "").Changes(), 2)
		shown := f.run(ldapLine(d, d.Address(), "feed: {iterate: dir}\nflow: [{script: 'console.log(work.uid, work.manager)'}]")).out
		same(t, strings.Contains(shown, "1 cn=kit,") && strings.Contains(shown, "2 cn=ann,"), true)
	})
	onBothDatabases(t, func(t *testing.T, f *folder) {
		f.exec(staffTable)
		line := "guard: {maxAdds: 50}\n" + feed + staffStep + "    map: {title: work.name, room: {ref: {id: work.boss}, take: title}}\n"
		for _, day := range days {
			f.write("hr.csv", day)
			f.run(line).is(report.Succeeded, "")
		}
		same(t, f.column(staffRows), "1:ann:kit 2:bo:ann 3:kit:")
	})
}

const deltaStaff = "feed: {name: HR, iterate: {type: file, filePath: hr.csv}, delta: {key: id}}\nflow:\n" +
	"  - script: if (work.name == 'bad') system.abortAssemblyLine('bad')\n" +
	`  - {name: Save, delta: {type: sql, url: "${DB}", table: staff}, link: {id: work.id}, map: {title: work.name, room: {ref: {id: work.boss}, %s}}}` + "\n"

// night is one export, and what must come of it.
type night struct {
	rows   string
	status report.Status
	staff  string
}

func TestRefsOfRowsThatDeltaLeavesOut(t *testing.T) {
	first := night{"1,ann,2\n2,bo,\n3,cy,\n", report.Succeeded, "1:ann:bo 2:bo: 3:cy:"}
	for name, c := range map[string]struct {
		keys   string
		nights []night
	}{
		"a run fails after a rename": {"take: title", []night{
			first,
			{"1,ann,2\n2,bob,\n3,bad,\n", report.Failed, "1:ann:bo 2:bob: 3:cy:"},
			{"1,ann,2\n2,rob,\n3,bad,\n", report.Failed, "1:ann:bo 2:rob: 3:cy:"},
			{"1,ann,2\n2,rob,\n3,cy,\n", report.Succeeded, "1:ann:rob 2:rob: 3:cy:"},
			{"1,ann,3\n2,rob,\n3,bo,\n", report.Succeeded, "1:ann:bo 2:rob: 3:bo:"},
		}},
		"a name goes to another": {"take: title", []night{
			first,
			{"1,ann,2\n2,bob,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bob 2:bob: 3:bo: 4:di:bo"},
		}},
		"a name goes to another in a run that fails": {"take: title", []night{
			first,
			{"1,ann,2\n2,bob,\n3,bo,\n4,di,3\n5,bad,\n", report.Failed, "1:ann:bo 2:bob: 3:bo: 4:di:bo"},
			{"1,ann,2\n2,bob,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bob 2:bob: 3:bo: 4:di:bo"},
		}},
		"namesakes are renamed in turn": {"take: title", []night{
			{"1,ann,2\n2,bo,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bo 2:bo: 3:bo: 4:di:bo"},
			{"1,ann,2\n2,bob,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bob 2:bob: 3:bo: 4:di:bo"},
		}},
		"namesakes are renamed at once": {"take: title", []night{
			{"1,ann,2\n2,bo,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bo 2:bo: 3:bo: 4:di:bo"},
			{"1,ann,2\n2,bob,\n3,rob,\n4,di,3\n", report.Succeeded, "1:ann:bob 2:bob: 3:rob: 4:di:rob"},
		}},
		"a manager leaves and a namesake stays": {"take: title, missing: skip", []night{
			{"1,ann,2\n2,bo,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bo 2:bo: 3:bo: 4:di:bo"},
			{"1,ann,2\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann: 3:bo: 4:di:bo"},
			{"1,ann,2\n2,bob,\n3,bo,\n4,di,3\n", report.Succeeded, "1:ann:bob 2:bob: 3:bo: 4:di:bo"},
		}},
		"a manager leaves as a namesake joins": {"take: title", []night{
			first,
			{"1,ann,2\n3,cy,\n4,bo,\n", report.Partial, "1:ann:bo 3:cy: 4:bo:"},
			{"1,ann,2\n2,bob,\n3,cy,\n4,bo,\n", report.Succeeded, "1:ann:bob 2:bob: 3:cy: 4:bo:"},
		}},
		"a manager leaves and returns": {"take: title", []night{
			first,
			{"1,ann,2\n3,cy,\n", report.Partial, "1:ann:bo 3:cy:"},
			{"1,ann,2\n3,cy,\n", report.Partial, "1:ann:bo 3:cy:"},
			{"1,ann,2\n2,bob,\n3,cy,\n", report.Succeeded, "1:ann:bob 2:bob: 3:cy:"},
		}},
		"a report changes as the manager leaves": {"take: title", []night{
			first,
			{"1,anna,2\n3,cy,\n", report.Partial, "1:anna:bo 3:cy:"},
			{"1,anna,2\n2,bob,\n3,cy,\n", report.Succeeded, "1:anna:bob 2:bob: 3:cy:"},
		}},
		"a report is given a manager who leaves": {"take: title", []night{
			first,
			{"1,ann,3\n2,bo,\n", report.Partial, "1:ann:bo 2:bo:"},
			{"1,ann,3\n2,bo,\n3,cy,\n", report.Succeeded, "1:ann:cy 2:bo: 3:cy:"},
		}},
		"a report is given a manager who leaves and may be missing": {"missing: skip", []night{
			{"1,ann,2\n2,bo,\n3,cy,\n", report.Succeeded, "1:ann:2 2:bo: 3:cy:"},
			{"1,ann,3\n2,bo,\n", report.Succeeded, "1:ann: 2:bo:"},
			{"1,ann,3\n2,bo,\n3,cy,\n", report.Succeeded, "1:ann:3 2:bo: 3:cy:"},
		}},
		"both leave": {"take: title", []night{first, {"3,cy,\n", report.Succeeded, "3:cy:"}}},
		"a manager may be missing": {"missing: skip", []night{
			{"1,ann,2\n3,cy,\n", report.Succeeded, "1:ann: 3:cy:"},
			{"1,ann,2\n2,bo,\n3,cy,\n", report.Succeeded, "1:ann:2 2:bo: 3:cy:"},
			{"1,ann,2\n3,cy,\n", report.Succeeded, "1:ann: 3:cy:"},
			{"1,ann,2\n3,cy,\n", report.Succeeded, "1:ann: 3:cy:"},
			{"1,ann,2\n2,bo,\n3,cy,\n", report.Succeeded, "1:ann:2 2:bo: 3:cy:"},
		}},
		"someone without a manager leaves": {"missing: skip", []night{
			{"1,ann,2\n3,cy,\n", report.Succeeded, "1:ann: 3:cy:"},
			{"3,cy,\n", report.Succeeded, "3:cy:"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, func(t *testing.T, f *folder) {
				f.exec(staffTable)
				line := "errors: {max: 1}\n" + fmt.Sprintf(deltaStaff, c.keys)
				for _, n := range c.nights {
					f.write("hr.csv", "id,name,boss\n"+n.rows)
					dry, made := f.runWith(t.Context(), line, assemblyline.Options{DryRun: true}), f.run(line)
					same(t, made.Status, n.status)
					same(t, f.column(staffRows), n.staff)
					same(t, [2]int{dry.Changes(), dry.Failed}, [2]int{made.Changes(), made.Failed})
				}
			})
		})
	}
}

func TestANameThatGoesToAnotherRepeatsNoAdd(t *testing.T) {
	f := newFolder(t)
	f.exec(staffTable + "; create table log (id text)")
	line := "guard: {maxAdds: 50}\n" + fmt.Sprintf(deltaStaff, "take: title") + `  - {add: {type: sql, url: "${DB}", table: log}, map: {id: work.id}}`
	for _, rows := range []string{"1,ann,2\n2,bo,\n", "1,ann,2\n2,bob,\n3,bo,\n"} {
		f.write("hr.csv", "id,name,boss\n"+rows)
		f.run(line).is(report.Succeeded, "")
	}
	same(t, f.column(staffRows), "1:ann:bob 2:bob: 3:bo:")
	same(t, f.column("select id from log order by id"), "1 2 2 3")
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 0)
}

func TestARefThatAStepWorksOutIsNotTakenFromTheStoredRow(t *testing.T) {
	f := newFolder(t)
	f.exec(staffTable)
	line := strings.Replace(fmt.Sprintf(deltaStaff, "take: title"), "flow:\n", "flow:\n  - script: work.boss = work.deputy || work.boss\n", 1)
	const later = "1,ann,4,2\n2,bob,,\n3,bo,,\n4,di,,\n"
	for _, n := range []night{
		{"1,ann,4,2\n2,bo,,\n4,di,,\n", report.Succeeded, "1:ann:bo 2:bo: 4:di:"},
		{later, report.Succeeded, "1:ann:bo 2:bob: 3:bo: 4:di:"},
		{later, report.Succeeded, "1:ann:bob 2:bob: 3:bo: 4:di:"},
	} {
		f.write("hr.csv", "id,name,boss,deputy\n"+n.rows)
		f.run(line).is(n.status, "")
		same(t, f.column(staffRows), n.staff)
	}
}

func TestUnderDeltaAManagerIsDeletedDespiteAForeignKey(t *testing.T) {
	const table = "create table staff (id int primary key, title text, room int references staff (id))"
	for name, c := range map[string]struct {
		top, keys string
		night
	}{
		"alone":               {"", "missing: skip", night{"1,ann,2\n3,cy,\n4,di,3\n5,ed,\n", report.Succeeded, "1:ann: 3:cy: 4:di:3 5:ed:"}},
		"with his own":        {"guard: {maxAdds: 50}\n", "missing: skip", night{"1,ann,2\n5,ed,\n", report.Succeeded, "1:ann: 5:ed:"}},
		"on threads":          {"", "missing: skip", night{"1,ann,2\n5,ed,\n", report.Succeeded, "1:ann: 5:ed:"}},
		"unless he is needed": {"errors: {max: 1}\n", "missing: fail", night{"1,ann,2\n3,cy,\n4,di,3\n5,ed,\n", report.Partial, "1:ann:2 2:bo:3 3:cy: 4:di:3 5:ed:"}},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDatabases(t, func(t *testing.T, f *folder) {
				f.exec(table)
				line := c.top + fmt.Sprintf(deltaStaff, c.keys)
				if name == "on threads" {
					line = strings.Replace(line, "flow:\n", "flow:\n  - flowControl: {threads: 2}\n", 1)
				}
				f.write("hr.csv", "id,name,boss\n1,ann,2\n2,bo,3\n3,cy,\n4,di,3\n5,ed,\n")
				f.run(line).is(report.Succeeded, "")
				f.write("hr.csv", "id,name,boss\n"+c.rows)
				same(t, f.run(line).Status, c.status)
				same(t, f.column("select id || ':' || title || ':' || coalesce(cast(room as text), '') from staff order by id"), c.staff)
				same(t, f.run(line).Changes(), 0)
			})
		})
	}
}

func TestAMissingRefRepeatsNoAdd(t *testing.T) {
	f := newFolder(t)
	f.exec(staffTable + "; create table log (id text)")
	f.write("hr.csv", "id,name,boss\n1,ann,2\n")
	line := fmt.Sprintf(deltaStaff, "missing: skip") + `  - {add: {type: sql, url: "${DB}", table: log}, map: {id: work.id}}`
	f.run(line).is(report.Succeeded, "")
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 0)
}

func TestRefsFollowARenameInARunOfSomeRows(t *testing.T) {
	const line = staffLine + "    map: {title: work.name, room: {ref: {id: work.boss}, take: title}}\n"
	f := newFolder(t)
	f.exec(staffTable)
	f.write("hr.csv", "id,name,boss\n1,ann,\n2,bo,1\n")
	f.run(line).is(report.Succeeded, "")
	f.write("hr.csv", "id,name,boss\n1,anna,\n2,bo,1\n")
	f.runWith(t.Context(), line, assemblyline.Options{Limit: 1}).is(report.Succeeded, "")
	same(t, f.column(staffRows), "1:anna: 2:bo:anna")
}

func TestDespiteErrorsAFailedEntryKeepsOnlyItsOwnGroups(t *testing.T) {
	const (
		people = "errors: {max: 5}\n" + staffFeed + `  - set: {grade: {from: work.grade, as: int}}
  - name: People
    update: {type: sql, url: "${DB}", table: people}
    link: {id: work.id}
    map: {grade: work.grade}
    prune: {set: {gone: 1}, despiteErrors: %t}
`
		groups = `{name: Groups, update: {type: sql, url: "${DB}", table: teams}, link: {name: work.team}, map: {members: {ref: {id: work.id}, in: People, policy: gather}}}`
		// b fails, c moves, and d leaves.
		others, spared, withheld = "a,1,x\nc,1,y\ne,1,y\n", "x[1,2] y[5,3]", "x[1,2,3,4] y[5,3]"
	)
	for name, c := range map[string]struct {
		despite          bool
		step, row, teams string
	}{
		"before its step":        {true, groups, "b,high,y", spared},
		"in its step":            {true, groups, "b,99,y", spared},
		"with a refused joiner":  {true, groups, "b,1,x\nf,99,x", spared},
		"with groups in a loop":  {true, "{forEach: work.team, do: [" + groups + "]}", "b,99,y", spared},
		"not asked for":          {false, groups, "b,99,y", withheld},
		"without a key":          {true, groups, ",1,x", withheld},
		"unreadable":             {true, groups, "b,1", withheld},
		"without a group":        {true, groups, "b,1,", withheld},
		"its key is set between": {true, "script: work.id = work.id.trim()\n  - " + groups, "b,99,y", withheld},
	} {
		t.Run(name, func(t *testing.T) {
			f, line := newFolder(t), fmt.Sprintf(people, c.despite)+"  - "+c.step
			f.exec("create table people (pk integer primary key, id text unique, grade int check (grade < 10), gone int);" +
				"create table teams (name text primary key, members JSON)")
			f.write("hr.csv", "id,grade,team\na,1,x\nb,1,x\nc,1,x\nd,1,x\ne,1,y\n")
			f.run(line).is(report.Succeeded, "")
			f.write("hr.csv", "id,grade,team\n"+others+c.row+"\n")
			f.run(line).is(report.Partial, "")
			same(t, f.column("select name || members from teams order by name"), c.teams)
		})
	}
}

func TestAMemberWhoIsRenamedAndThenFailsStaysInTheGroup(t *testing.T) {
	const check = "  - validate: {grade: {as: int}}\n"
	for name, c := range map[string]struct{ before, after string }{"before the group": {before: check}, "after it": {after: check}} {
		t.Run(name, func(t *testing.T) {
			d, f := testservers.OpenLDAP(t), newFolder(t)
			named := "      $dn: dn`cn=${work.%s}," + d.Base + "`\n"
			line := ldapLine(d, d.Address(), "errors: {max: 5}\n"+staffFeed+`  - name: People
    update: {use: dir, filter: (uid=*)}
    link: {uid: work.id}
    prune: {set: {description: {value: gone}}, despiteErrors: true}
    map:
      objectClass: [inetOrgPerson]
      sn: work.name
`+fmt.Sprintf(named, "name")+c.before+`  - update: {use: dir, filter: (objectClass=groupOfNames)}
    link: {cn: work.team}
    map:
      objectClass: [groupOfNames]
      member: {ref: {uid: work.id}, in: People, policy: gather}
`+fmt.Sprintf(named, "team")+c.after)
			f.write("hr.csv", "id,name,team,grade\n1,ann,x,1\n2,bo,x,1\n3,cy,x,1\n4,di,y,1\n")
			f.run(line).is(report.Succeeded, "")
			// Both are renamed, but only the mover's row is whole.
			f.write("hr.csv", "id,name,team,grade\n1,anna,x,high\n2,bo,x,1\n3,cyd,y,1\n4,di,y,1\n")
			dry := f.runWith(t.Context(), line, assemblyline.Options{DryRun: true})
			same(t, f.run(line).is(report.Partial, "").Changes(), dry.Changes())
			same(t, f.run(line).is(report.Partial, "").Changes(), 0)
			shown := f.run(ldapLine(d, d.Address(), "feed: {iterate: {use: dir, filter: (member=*)}}\n"+
				"flow: [{script: 'console.log(work.cn + `[${work.getValues(\"member\").map(dn => ldap.name(dn)).sort()}]`)'}]")).out
			if !strings.Contains(shown, "x[anna,bo]") || !strings.Contains(shown, "y[cyd,di]") {
				t.Errorf("the groups are:\n%s", shown)
			}
		})
	}
}

func TestARunSaysThatItKnowsOfNoValuesGivenBefore(t *testing.T) {
	const line, warning = staffLine + "    map: {title: {from: work.name, unique: true, default: user}}\n", "the state knows of none"
	f := newFolder(t)
	f.exec(staffTable)
	rows := "id,name\n"
	for i, lost := range []bool{false, false, true, false} {
		if lost {
			f.forgetState()
		}
		rows += fmt.Sprintf("%d,\n", i)
		f.write("hr.csv", rows)
		same(t, strings.Contains(f.run(line).is(report.Succeeded, "").log, warning), lost)
	}
	same(t, f.column(staffRows), "0:user: 1:user2: 2:user3: 3:user4:")
}

package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/internal/testservers"
)

func identityRows() []row {
	return []row{
		{
			id: "identity-same", title: "%s unchanged people, with managers and groups", size: 100e3, setUp: unchangedStaff,
			beside: "`prune` alone", atMost: 1.5, memoryMiB: 300,
		},
		{id: "identity-first", title: "%s new people, with logins and numbers too", size: 20e3, setUp: loadStaff(person, teams), tenth: timeAndMemoryGrow},
		{id: "identity-alike", title: "The same, all of one name and group", size: 20e3, setUp: loadStaff(namesake, 1), tenth: timeAndMemoryGrow},
	}
}

const teams = 200

func namesake(i int) []string {
	p := person(i)
	p[colGiven], p[colSurname] = "Jo", "Doe"
	return p
}

// staff is people who each have a manager and a group. Every tenth is a manager, and half of those come after their reports.
type staff struct {
	size, groups int
	person       func(int) []string
}

func (t staff) manager(i int) int { return (i/10*10 + t.size/2) % t.size / 10 * 10 }

func (t staff) group(i int) string { return department(i % t.groups) }

func (t staff) writeCSV(s *site) {
	s.writeCSV("staff.csv", slices.Concat(columns, []string{"manager", "team"}), records(t.size, func(i int) []string {
		return append(t.person(i), t.person(t.manager(i))[colID], t.group(i))
	}))
}

func (t staff) writeLDIF(w io.Writer) {
	names, members := slices.Concat(attributes, []string{"cn", "manager", "uidNumber"}), make([]strings.Builder, min(t.groups, t.size))
	for i := range t.size {
		p, dn := t.person(i), memberOf(i)[0]
		writeLDIF(w, "dn: "+dn+"\nobjectClass: inetOrgPerson\nobjectClass: extensibleObject\n", names,
			append(p, p[colGiven]+" "+p[colSurname], memberOf(t.manager(i))[0], strconv.Itoa(i+1)))
		members[i%t.groups].WriteString("member: " + dn + "\n")
	}
	for i := range members {
		fmt.Fprintf(w, "dn: cn=%s,%s\nobjectClass: groupOfNames\ncn: %[1]s\n%[3]s\n", t.group(i), peopleBase, members[i].String())
	}
}

// check counts the different logins and numbers, and compares the managers and members by the people that they name.
func (t staff) check(s *site, d *testservers.Directory) {
	s.search(*d, "employeeNumber", "uidNumber", "manager", "member", "cn")
	idOf, numbers := map[string]string{}, map[string]bool{}
	var managers, members [][2]string
	held := map[string]string{}
	s.eachFound(func(name, value string) {
		switch held[name] = value; {
		case name == "member":
			members = append(members, [2]string{held["dn"], value})
		case name == "" && held["employeeNumber"] != "":
			idOf[held["dn"]], numbers[held["uidNumber"]] = held["employeeNumber"], true
			managers = append(managers, [2]string{held["employeeNumber"], held["manager"]})
			fallthrough
		case name == "":
			clear(held)
		}
	})
	if len(idOf) != t.size || len(numbers) != t.size {
		s.ok(fmt.Errorf("%d people have %d logins and %d numbers", t.size, len(idOf), len(numbers)))
	}
	named := func(pairs [][2]string) digest {
		return digestOf(records(len(pairs), func(i int) []string { return []string{pairs[i][0], idOf[pairs[i][1]]} }))
	}
	s.expect("the managers", named(managers), digestOf(records(t.size, func(i int) []string {
		return []string{t.person(i)[colID], t.person(t.manager(i))[colID]}
	})))
	s.expect("the members", named(members), digestOf(records(t.size, func(i int) []string {
		return []string{"cn=" + t.group(i) + "," + peopleBase, t.person(i)[colID]}
	})))
}

// staffLine needs the first items of the people's map, and what follows the last.
func staffLine(first, rest string) string {
	line := ldapConnector + `feed:
  iterate: {type: file, filePath: staff.csv}
flow:
  - name: People
    update: {use: directory, filter: (objectClass=inetOrgPerson)}
    link: {employeeNumber: work.id}
    prune: true
    map:
` + first + "      $dn: dn`uid=${conn.uid}," + peopleBase + "`" + `
      objectClass: [inetOrgPerson, extensibleObject]
      cn: work.given + " " + work.surname
`
	for i := colUID + 1; i < len(columns); i++ {
		line += "      " + attributes[i] + ": work." + columns[i] + "\n"
	}
	return line + rest
}

var identityLine = staffLine("      uid: {from: 'system.ascii(work.given + work.surname).toLowerCase()', unique: {maxLength: 20}}\n",
	`      uidNumber: {sequence: {name: uids}}
      manager: {ref: {employeeNumber: work.manager}}
  - name: Groups
    update: {use: directory, filter: (objectClass=groupOfNames)}
    link: {cn: work.team}
    map:
      $dn: dn`+"`cn=${work.team},"+peopleBase+"`"+`
      objectClass: [groupOfNames]
      member: {ref: {employeeNumber: work.id}, in: People, policy: gather}
`)

func unchangedStaff(s *site) contest {
	t := staff{s.size, teams, person}
	t.writeCSV(s)
	var ldif strings.Builder
	t.writeLDIF(&ldif)
	start, d := s.newDirectories(ldif.String())
	s.do(start)
	check := func() { t.check(s, d) }
	return contest{
		loopline: side{run: s.line("line.yaml", identityLine, counts{Unchanged: 2 * s.size})}, check: check,
		peer: side{run: s.line("plain.yaml", staffLine("      uid: work.uid\n", ""), counts{Unchanged: s.size})}, checkPeer: check,
	}
}

func loadStaff(person func(int) []string, groups int) func(*site) contest {
	return func(s *site) contest {
		t := staff{s.size, min(groups, s.size), person}
		t.writeCSV(s)
		want := counts{Added: s.size + t.groups, Modified: min(t.groups, s.size-t.groups), Unchanged: s.size - t.groups}
		for i := range s.size {
			if t.manager(i) >= i {
				want.Modified++
			}
		}
		renew, d := s.newDirectories("")
		before := func() {
			renew()
			s.remove("state.db", "state.db-wal", "state.db-shm")()
		}
		return contest{
			loopline: side{before: before, run: s.line("line.yaml", "state: sqlite:state.db\n"+identityLine, want)},
			check:    func() { t.check(s, d) },
		}
	}
}

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
)

// growthRows are shapes of line whose cost could easily grow faster than their work.
func growthRows() []row {
	return []row{
		{id: "gather", title: "%s calls of `addAttributeValue`", size: 40e3, setUp: gatherValues, tenth: timeAndMemoryGrow},
		{id: "merge-ldap", title: "%s members into one group", size: 3000, setUp: mergeIntoLDAP, tenth: timeAndMemoryGrow},
		{id: "merge-pg", title: "%s members into one array", size: 3000, setUp: mergeIntoArray, tenth: timeAndMemoryGrow},
		{id: "merge-memory", title: "%s members into one group", size: 10e3, setUp: mergeInMemory, tenth: timeAndMemoryGrow},
		{id: "or-sqlite", title: "%s rows by an OR link", size: 10e3, setUp: createInSQLite, tenth: timeAndMemoryGrow},
		{id: "or-pg", title: "%s rows by an OR link", size: 10e3, setUp: createInPostgres, tenth: timeAndMemoryGrow},
		{id: "vars", title: "%s rows into PostgreSQL, with growing variables", size: 50e3, setUp: growVariables, tenth: timeAndMemoryGrow},
		{id: "delta-loop", title: "%s new rows", size: 300e3, setUp: deltaOnLoop, memoryMiB: 150, tenth: timeAndMemoryGrow},
	}
}

func uidOf(i int) []string { return []string{person(i)[colUID]} }

func memberOf(i int) []string { return []string{"uid=" + person(i)[colUID] + "," + peopleBase} }

// listed gives a check of the members of the one group in out.jsonl.
func (s *site) listed(member func(int) []string) func() {
	return func() {
		var group struct{ Member []string }
		s.read("out.jsonl", func(r io.Reader) error { return json.NewDecoder(r).Decode(&group) })
		found := digestOf(records(len(group.Member), func(i int) []string { return group.Member[i : i+1] }))
		s.expect("the group", found, digestOf(records(s.size, member)))
	}
}

const gatherLine = `flow:
  - loop: {type: file, filePath: people.csv}
    do:
      - script: work.addAttributeValue("member", work.uid)
  - add: {type: file, filePath: out.jsonl}
    map: {member: work.member}
`

func gatherValues(s *site) contest {
	s.peopleCSV()
	return contest{
		loopline: side{before: s.remove("out.jsonl"), run: s.line("line.yaml", gatherLine, counts{Added: 1})},
		check:    s.listed(uidOf),
	}
}

// mergeStep needs the target.
const mergeStep = `  - update: %s
    link: {cn: '"staff"'}
    map:
      member: {from: "dn` + "`uid=${work.uid}," + peopleBase + "`" + `", policy: merge}
`

func mergeIntoLDAP(s *site) contest {
	s.peopleCSV()
	line := ldapConnector + peopleFeed + "flow:\n" + fmt.Sprintf(mergeStep, "{use: directory, filter: (objectClass=groupOfNames)}")
	renew, d := s.newDirectories("dn: cn=staff," + peopleBase + "\nobjectClass: groupOfNames\ncn: staff\nmember: " + memberOf(0)[0] + "\n")
	return contest{
		loopline: side{before: renew, run: s.line("line.yaml", line, counts{Unchanged: 1, Modified: s.size - 1})},
		check:    func() { s.expect("the group", s.members(*d), digestOf(records(s.size, memberOf))) },
	}
}

func mergeIntoArray(s *site) contest {
	s.peopleCSV()
	d := s.postgres()
	line := peopleFeed + "flow:\n" + fmt.Sprintf(mergeStep, `{type: sql, url: "${PG_URL}", table: groups}`)
	return contest{
		loopline: side{
			before: func() {
				d.exec("drop table if exists groups", "create table groups (cn text primary key, member text[])")
			},
			run: s.line("line.yaml", line, counts{Added: 1, Modified: s.size - 1}),
		},
		check: func() {
			s.expect("the group", s.queryDigest(d.db, "select unnest(member) from groups"), digestOf(records(s.size, memberOf)))
		},
	}
}

const listGroup = `connectors:
  groups: {type: memory}
hooks:
  epilog:
    - lookup: {use: groups}
      link: {cn: '"staff"'}
    - add: {type: file, filePath: out.jsonl}
      map: {member: work.member}
`

func mergeInMemory(s *site) contest {
	s.peopleCSV()
	line := peopleFeed + "flow:\n" + fmt.Sprintf(mergeStep, "{use: groups}") + listGroup
	return contest{
		loopline: side{before: s.remove("out.jsonl"), run: s.line("line.yaml", line, counts{Added: 2, Modified: s.size - 1})},
		check:    s.listed(memberOf),
	}
}

// eitherLine needs the database's URL.
const eitherLine = peopleFeed + `flow:
  - update: {type: sql, url: "%s", table: people, create: true}
    link: [{id: work.id}, {mail: work.mail}]
`

func createInSQLite(s *site) contest {
	s.peopleCSV()
	return contest{
		loopline: side{
			before: s.remove("people.db", "people.db-wal", "people.db-shm"),
			run:    s.line("line.yaml", fmt.Sprintf(eitherLine, "sqlite:people.db"), counts{Added: s.size}),
		},
		check: func() {
			s.expect("people", s.queryDigest(s.sqlite("people.db"), "select * from people"), digestOf(s.people()))
		},
	}
}

func createInPostgres(s *site) contest {
	s.peopleCSV()
	d := s.postgres()
	return contest{
		loopline: side{
			before: func() { d.exec("drop table if exists people") },
			run:    s.line("line.yaml", fmt.Sprintf(eitherLine, "${PG_URL}"), counts{Added: s.size}),
		},
		check: d.holds("people", person),
	}
}

const variablesLine = `vars: {list: [], seen: {}}
` + peopleFeed + `flow:
  - script: |
      if (vars.seen[work.id]) system.skipEntry()
      vars.seen[work.id] = true
      vars.list.push({uid: work.uid})
      work.status = String(vars.list.length)
  - update: {type: sql, url: "${PG_URL}", table: people}
    link: {id: work.id}
`

func growVariables(s *site) contest {
	s.peopleCSV()
	d := s.postgres()
	return contest{
		loopline: side{before: func() { d.create("people", columns) }, run: s.line("line.yaml", variablesLine, counts{Added: s.size})},
		check: d.holds("people", func(i int) []string {
			p := person(i)
			p[colStatus] = strconv.Itoa(i + 1)
			return p
		}),
	}
}

const deltaLoopLine = `state: sqlite:state.db
flow:
  - name: People
    loop: {type: file, filePath: people.csv}
    delta: {key: id}
    do:
      - add: {type: file, filePath: changes.csv, append: true}
`

func deltaOnLoop(s *site) contest {
	s.peopleCSV()
	return contest{
		loopline: side{before: s.remove("changes.csv", "state.db", "state.db-wal", "state.db-shm"), run: s.line("line.yaml", deltaLoopLine, counts{Added: s.size})},
		check: func() {
			s.line("line.yaml", deltaLoopLine, counts{})()
			s.sameFiles("changes.csv", "people.csv")()
		},
	}
}

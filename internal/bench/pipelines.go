package main

import "strconv"

func pipelineRows() []row {
	const csvJob = "`csv`"
	return []row{
		{
			id: "group", title: "%s rows, in scattered groups of five", size: 1e6, setUp: grouping,
			beside: csvJob, atMost: 3, memoryMiB: 300, tenth: timeGrows,
		},
		{id: "validate", title: "`csv`, validating four columns", size: 1e6, setUp: validating, beside: csvJob, atMost: 1.2},
	}
}

const groupingLine = `feed:
  iterate: {type: file, filePath: teams.csv}
  group: {by: department}
flow:
  - add: {type: file, filePath: sizes.csv}
    map: {department: work.department, people: work.rows.length}
`

func grouping(s *site) contest {
	const size = 5
	groups := s.size / size
	s.writeCSV("teams.csv", columns, records(s.size, func(i int) []string {
		p := person(i)
		p[colDepartment] = department(i % groups)
		return p
	}))
	return contest{
		loopline: side{before: s.remove("sizes.csv"), run: s.line("group.yaml", groupingLine, counts{Added: groups})},
		peer:     bySet.besideHand(s).loopline,
		check: func() {
			want := records(groups, func(i int) []string { return []string{department(i), strconv.Itoa(size)} })
			s.expect("sizes.csv", s.csvDigest("sizes.csv"), digestOf(want))
		},
	}
}

const validatingLine = peopleFeed + `flow:
  - validate:
      id: {required: true, as: int, min: 1}
      uid: {required: true}
      mail: {matches: '^[^@ ]+@[^@ ]+$'}
      status: {oneOf: [active, left]}
  - if: work.status == "left"
    then: [skipEntry]
  - set:
      name: work.given + " " + work.surname
      mail: work.mail.toLowerCase()
  - add: {type: file, filePath: valid.csv}
`

func validating(s *site) contest {
	return contest{
		peer:      bySet.besideHand(s).loopline,
		loopline:  side{before: s.remove("valid.csv"), run: s.line("valid.yaml", validatingLine, counts{Added: s.size - s.size/5})},
		checkPeer: s.sameFiles("valid.csv", "out.csv"),
	}
}

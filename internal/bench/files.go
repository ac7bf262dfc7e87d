package main

func fileRows() []row {
	return []row{
		{id: "csv", title: "%s rows CSV to CSV, filtered and changed by `set`", size: 1e6, setUp: bySet.besideHand, beside: "hand-written", atMost: 1.25, memoryMiB: 100, tenth: timeGrows},
		{id: "csv-star", title: "By a map with `\"*\"`", size: 1e6, setUp: byStar.besideHand, beside: "hand-written", atMost: 1.25, memoryMiB: 100},
		{id: "csv-named", title: "By a map of each column", size: 1e6, setUp: byNames.besideHand, beside: "hand-written", atMost: 1.25, memoryMiB: 100},
		{id: "csv-duckdb", title: "As `csv`", size: 1e6, setUp: bySet.besideDuckDB, beside: "DuckDB", needs: "duckdb", atMost: 1.25},
		{id: "csv-star-duckdb", title: "As `csv-star`", size: 1e6, setUp: byStar.besideDuckDB, beside: "DuckDB", needs: "duckdb", atMost: 1.25},
		{id: "csv-named-duckdb", title: "As `csv-named`", size: 1e6, setUp: byNames.besideDuckDB, beside: "DuckDB", needs: "duckdb", atMost: 1.25},
		{id: "csv-miller", title: "As `csv`", size: 1e6, setUp: bySet.besideMiller, beside: "Miller", needs: "mlr", atMost: 0.5},
		{
			id: "csv-jsonl", title: "%s typed rows to JSON Lines", size: 1e6, setUp: typedJSONLines,
			beside: "hand-written", atMost: 1.25, memoryMiB: 100,
		},
		{id: "xml", title: "%s XML records to CSV", size: 200e3, setUp: xmlToCSV, beside: "hand-written", atMost: 0.5, memoryMiB: 100},
		{
			id: "delta", title: "%s unchanged rows", size: 1e6, setUp: unchangedDelta,
			beside: "hand-written `csv`", atMost: 1.25, memoryMiB: 120, tenth: timeAndMemoryGrow,
		},
	}
}

// filterSteps is one way to spell what the CSV job does with a row that it keeps.
type filterSteps string

const (
	bySet filterSteps = `  - set:
      name: work.given + " " + work.surname
      mail: work.mail.toLowerCase()
  - add: {type: file, filePath: out.csv}
`
	byStar filterSteps = `  - add: {type: file, filePath: out.csv}
    map:
      "*": true
      name: work.given + " " + work.surname
      mail: work.mail.toLowerCase()
`
	byNames filterSteps = `  - add: {type: file, filePath: out.csv}
    map:
      id: work.id
      uid: work.uid
      given: work.given
      surname: work.surname
      mail: work.mail.toLowerCase()
      phone: work.phone
      department: work.department
      title: work.title
      city: work.city
      status: work.status
      name: work.given + " " + work.surname
`
)

func (steps filterSteps) besideHand(s *site) contest {
	const skip = `flow:
  - if: work.status == "left"
    then: [skipEntry]
`
	s.peopleCSV()
	return contest{
		loopline:  side{before: s.remove("out.csv"), run: s.line("line.yaml", peopleFeed+skip+string(steps), counts{Added: s.size - s.size/5})},
		peer:      side{before: s.remove("peer.csv"), run: s.handWritten("csv", "people.csv", "peer.csv")},
		checkPeer: s.sameFiles("out.csv", "peer.csv"),
	}
}

func (steps filterSteps) besideDuckDB(s *site) contest {
	c := steps.besideHand(s)
	c.peer.run = s.command("", "duckdb", "-c", `COPY (SELECT * REPLACE (lower(mail) AS mail), given || ' ' || surname AS name
		FROM read_csv('people.csv', all_varchar = true) WHERE status <> 'left') TO 'peer.csv'`)
	return c
}

func (steps filterSteps) besideMiller(s *site) contest {
	c := steps.besideHand(s)
	c.peer.run = s.command("peer.csv", "mlr", "--csv", "--infer-none", "filter", `$status != "left"`,
		"then", "put", `$name = $given . " " . $surname; $mail = tolower($mail)`, "people.csv")
	return c
}

const typedLine = peopleFeed + `  map:
    id: {from: conn.id, as: int}
    name: conn.given + " " + conn.surname
    mail: conn.mail
    title: conn.title
    city: conn.city
    active: conn.status == "active"
flow:
  - if: work.title == "Clerk"
    then: [skipEntry]
  - if: work.active && work.city != "Oslo"
    then:
      - set: {office: work.city.toUpperCase()}
    else:
      - set: {office: '"none"'}
  - add: {type: file, filePath: out.jsonl, parser: jsonl}
`

func typedJSONLines(s *site) contest {
	s.peopleCSV()
	var want counts
	for person := range s.people() {
		if person[colTitle] != "Clerk" {
			want.Added++
		}
	}
	return contest{
		loopline:  side{before: s.remove("out.jsonl"), run: s.line("line.yaml", typedLine, want)},
		peer:      side{before: s.remove("peer.jsonl"), run: s.handWritten("jsonl", "people.csv", "peer.jsonl")},
		checkPeer: s.sameFiles("out.jsonl", "peer.jsonl"),
	}
}

func xmlToCSV(s *site) contest {
	c := xmlFormat.reading(s)
	c.peer = side{before: s.remove("peer.csv"), run: s.handWritten("xml", "people.xml", "peer.csv")}
	c.checkPeer = s.sameFiles("out.csv", "peer.csv")
	return c
}

const deltaLine = `feed:
  name: People
  iterate: {type: file, filePath: people.csv}
  delta: {key: id}
flow:
  - add: {type: file, filePath: changes.csv, append: true}
`

func unchangedDelta(s *site) contest {
	s.peopleCSV()
	s.line("line.yaml", deltaLine, counts{Added: s.size})()
	return contest{
		loopline: side{run: s.line("line.yaml", deltaLine, counts{})},
		peer:     side{before: s.remove("peer.csv"), run: s.handWritten("csv", "people.csv", "peer.csv")},
		check:    s.sameFiles("changes.csv", "people.csv"),
	}
}

package main

func fileRows() []row {
	const filter = "%s rows CSV to CSV: a fifth skipped, one column joined, one lower-cased"
	return []row{
		{id: "csv", title: filter, size: 1e6, setUp: filterCSV, beside: "hand-written", atMost: 1.5, memoryMiB: 100, tenth: timeGrows},
		{id: "csv-miller", title: "The same", size: 1e6, setUp: filterCSVBesideMiller, beside: "Miller", atMost: 0.5},
		{id: "xml", title: "%s XML records to CSV", size: 200e3, setUp: xmlToCSV, beside: "hand-written", atMost: 1.3, memoryMiB: 100},
		{
			id: "delta", title: "`delta` over %s unchanged rows", size: 1e6, setUp: unchangedDelta,
			beside: "hand-written CSV job", atMost: 4, memoryMiB: 250, tenth: timeAndMemoryGrow,
		},
	}
}

const filterLine = peopleFeed + `flow:
  - if: work.status == "left"
    then: [skipEntry]
  - set:
      name: work.given + " " + work.surname
      mail: work.mail.toLowerCase()
  - add: {type: file, filePath: out.csv}
`

func filterCSV(s *site) contest {
	s.peopleCSV()
	return contest{
		loopline:  side{before: s.remove("out.csv"), run: s.line("line.yaml", filterLine, counts{Added: s.size - s.size/5})},
		peer:      side{before: s.remove("peer.csv"), run: s.handWritten("csv", "people.csv", "peer.csv")},
		checkPeer: s.sameFiles("out.csv", "peer.csv"),
	}
}

func filterCSVBesideMiller(s *site) contest {
	c := filterCSV(s)
	c.peer.run = s.command("peer.csv", "mlr", "--csv", "--infer-none", "filter", `$status != "left"`,
		"then", "put", `$name = $given . " " . $surname; $mail = tolower($mail)`, "people.csv")
	return c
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

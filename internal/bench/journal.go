package main

import (
	"fmt"
	"io"
	"strings"
)

func journalRows() []row {
	const without = "no journal"
	return []row{
		{id: "journal-load", title: "`pg-load` with a `journal`", size: 100e3, setUp: loadWithJournal, beside: without, atMost: 1.5},
		{id: "journal-same", title: "Again, unchanged", size: 100e3, setUp: unchangedWithJournal, beside: without, atMost: 1.1},
		{id: "journal-find", title: "One entry among %s changes", size: 1e6, setUp: findInJournal, beside: "among a thousandth", atMost: 1.5},
	}
}

const journalLine = "journal: true\nstate: sqlite:state.db\n" + postgresLine

// finds gives a search of a line's journal, and a check that it found one change of that person.
func (s *site) finds(line string, who int) (run func() usage, check func()) {
	id, output := person(who)[colID], line+".jsonl"
	return s.command(output, s.bench.loopline, "history", line, "--entry", id, "--json"), func() {
		s.read(output, func(r io.Reader) error {
			found, err := io.ReadAll(r)
			if err == nil && (strings.Count(string(found), "\n") != 1 || !strings.Contains(string(found), person(who)[colMail])) {
				err = fmt.Errorf("the search for %s found %q", id, found)
			}
			return err
		})
	}
}

func loadWithJournal(s *site) contest {
	s.peopleCSV()
	d := s.postgres()
	empty := func() {
		d.create("people", columns)
		s.remove("state.db")()
	}
	search, found := s.finds("journal.yaml", s.size-1)
	recorded := s.line("journal.yaml", journalLine, counts{Added: s.size})
	return contest{
		loopline: side{before: empty, run: recorded},
		peer:     side{before: func() { d.create("people", columns) }, run: s.line("line.yaml", postgresLine, counts{Added: s.size})},
		check: func() {
			search()
			found()
		},
		checkPeer: d.holds("people", person),
	}
}

func unchangedWithJournal(s *site) contest {
	s.peopleCSV()
	d := s.postgres()
	d.fill("people", columns, "people.csv")
	return contest{
		loopline: side{run: s.line("journal.yaml", journalLine, counts{Unchanged: s.size})}, check: d.holds("people", person),
		peer: side{run: s.line("line.yaml", postgresLine, counts{Unchanged: s.size})},
	}
}

func findInJournal(s *site) contest {
	d := s.postgres()
	load := func(name string, size int) (run func() usage, check func()) {
		s.writeCSV(name+".csv", columns, records(size, person))
		d.create("people", columns)
		s.line(name+".yaml", strings.NewReplacer("people.csv", name+".csv", "state.db", name+".db").Replace(journalLine), counts{Added: size})()
		return s.finds(name+".yaml", size/2)
	}
	c := contest{rounds: 15}
	c.loopline.run, c.check = load("many", s.size)
	c.peer.run, c.checkPeer = load("few", max(1, s.size/1000))
	return c
}

package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

const (
	seed        = 20240304
	departments = 200
)

// The columns of a person.
const (
	colID = iota
	colUID
	colGiven
	colSurname
	colMail
	colPhone
	colDepartment
	colTitle
	colCity
	colStatus
)

var (
	columns    = []string{"id", "uid", "given", "surname", "mail", "phone", "department", "title", "city", "status"}
	givenNames = []string{"Ada", "Bruno", "Chloé", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Imani", "Jonas", "Keiko", "Lucas", "Maren", "Noor", "Olga", "Priya"}
	surnames   = []string{"Example", "Sample", "Testér", "Mockford", "Fakeley", "Nobody", "O'Dummy", "Stubbs", "Specimen", "Fixture", "Madeup", "van Demo"}
	titles     = []string{"Engineer", "Analyst", "Buyer", "Clerk", "Designer", "Manager, R&D", "Nurse", "Planner", "Technician", "Accountant"}
	cities     = []string{"Oslo", "Lima", "Zürich", "Nairobi", "Osaka", "Toronto", "Lisbon", "Pune", "Perth", "Austin", "Leeds", "Cairo"}
	statuses   = []string{"active", "active", "active", "active", "left"}
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// person depends on the seed and i alone. As a CSV row it has about 110 bytes.
func person(i int) []string {
	random := rand.New(rand.NewPCG(seed, uint64(i)))
	id := strconv.Itoa(10_000_000 + i)
	uid := string(rune('a'+random.IntN(26))) + id
	return []string{
		id, uid, pick(random, givenNames), pick(random, surnames), strings.ToUpper(uid) + "@Corp.Example.com",
		"+1 555 0" + strconv.Itoa(100+random.IntN(100)), department(random.IntN(departments)),
		pick(random, titles), pick(random, cities), statuses[i%len(statuses)],
	}
}

func department(i int) string { return "D" + strconv.Itoa(1000+i) }

// records gives the first n of a kind.
func records(n int, record func(int) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for i := 0; i < n && yield(record(i)); i++ {
		}
	}
}

func (s *site) people() iter.Seq[[]string] { return records(s.size, person) }

func (s *site) writeCSV(name string, header []string, rows iter.Seq[[]string]) {
	s.generate(name, func(w io.Writer) {
		out := csv.NewWriter(w)
		_ = out.Write(header)
		for row := range rows {
			_ = out.Write(row)
		}
		out.Flush()
	})
}

// peopleCSV puts people.csv in the site. Each size is generated once.
func (s *site) peopleCSV() {
	shared := fmt.Sprintf("../people-%d.csv", s.size)
	if !s.bench.peopleWritten[s.size] {
		s.writeCSV(shared, columns, s.people())
		s.bench.peopleWritten[s.size] = s.err == nil
	}
	s.ok(os.Link(s.path(shared), s.path("people.csv")))
}

// peopleFeed starts a line that reads people.csv.
const peopleFeed = `feed:
  iterate: {type: file, filePath: people.csv}
`

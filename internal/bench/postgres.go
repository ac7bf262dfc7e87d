package main

import (
	"database/sql"
	"slices"
	"strings"

	_ "github.com/lib/pq"

	"github.com/loopline/loopline/internal/testservers"
)

func postgresRows() []row {
	const copying = "`psql \\copy`"
	return []row{
		{
			id: "pg-load", title: "%s rows by `update` into empty PostgreSQL", size: 100e3, setUp: loadPostgres,
			beside: copying, atMost: 2, memoryMiB: 150, tenth: timeGrows,
		},
		{id: "pg-same", title: "Again, unchanged", size: 100e3, setUp: unchangedPostgres, beside: copying, atMost: 1.2, tenth: timeGrows},
		{id: "pg-threads", title: "Again, on two threads", size: 100e3, setUp: threadedPostgres, beside: "no threads", atMost: 1.5, memoryMiB: 150},
		{
			id: "pg-changed", title: "10% changed, with `lookup` and `script`", size: 100e3, setUp: changedPostgres,
			beside: copying, atMost: 8, tenth: timeGrows,
		},
		{id: "pg-distant", title: "`pg-same`, 5 ms away", size: 100e3, setUp: distantPostgres, entriesATrip: 20},
	}
}

// database is an empty public schema on the benchmark's server, which lines find in PG_URL.
type database struct {
	*site
	db           *sql.DB
	url, address string
}

func (s *site) postgres() database {
	d := database{site: s}
	var err error
	if s.bench.postgres == nil {
		s.bench.postgres, err = testservers.StartPostgres()
	}
	if !s.ok(err) {
		return d
	}
	d.url, d.address = s.bench.postgres.URL, s.bench.postgres.Address
	if d.db, err = sql.Open("postgres", d.url); s.ok(err) {
		s.atEnd(d.db.Close)
	}
	s.setEnv("PG_URL", d.url)
	d.exec("drop schema public cascade", "create schema public")
	return d
}

func (d database) exec(statements ...string) {
	for _, statement := range statements {
		d.do(func() {
			_, err := d.db.ExecContext(d.bench.ctx, statement)
			d.ok(err)
		})
	}
}

// create makes a table of text columns, with the first as its key.
func (d database) create(table string, columns []string) {
	d.exec("drop table if exists "+table, "create table "+table+" ("+strings.Join(columns, " text, ")+" text, primary key ("+columns[0]+"))")
}

func (d database) copy(table, file string) func() usage {
	return d.command("", "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--dbname="+d.url, `--command=\copy `+table+" from "+file+" csv header")
}

// fill makes a table as last night's run would have left it.
func (d database) fill(table string, columns []string, file string) {
	d.create(table, columns)
	d.copy(table, file)()
	d.exec("vacuum analyze " + table)
}

func (d database) holds(table string, record func(int) []string) func() {
	return func() {
		d.expect(table, d.queryDigest(d.db, "select * from "+table), digestOf(records(d.size, record)))
	}
}

// besideCopy sets a sync of the table people beside a load of the same file into an empty table.
func (d database) besideCopy(sync side, result func(int) []string) contest {
	return contest{
		loopline: sync, check: d.holds("people", result),
		peer:      side{before: func() { d.create("copied", columns) }, run: d.copy("copied", "people.csv")},
		checkPeer: d.holds("copied", person),
	}
}

const postgresLine = peopleFeed + `flow:
  - update: {type: sql, url: "${PG_URL}", table: people}
    link: {id: work.id}
`

func loadPostgres(s *site) contest {
	s.peopleCSV()
	d := s.postgres()
	return d.besideCopy(side{before: func() { d.create("people", columns) }, run: s.line("line.yaml", postgresLine, counts{Added: s.size})}, person)
}

func unchangedPostgres(s *site) contest { return s.postgres().unchanged() }

func threadedPostgres(s *site) contest {
	c := s.postgres().unchanged()
	line := strings.Replace(postgresLine, "flow:\n", "flow:\n  - flowControl: {threads: 2}\n", 1)
	return contest{loopline: side{run: s.line("threads.yaml", line, counts{Unchanged: s.size})}, check: c.check, peer: c.loopline}
}

func distantPostgres(s *site) contest {
	d := s.postgres()
	return s.distant(d.unchanged(), "PG_URL", d.url, d.address)
}

func (d database) unchanged() contest {
	d.peopleCSV()
	d.fill("people", columns, "people.csv")
	return d.besideCopy(side{run: d.line("line.yaml", postgresLine, counts{Unchanged: d.size})}, person)
}

const enrichingLine = `connectors:
  db: {type: sql, url: "${PG_URL}"}
` + peopleFeed + `flow:
  - lookup: {use: db, table: departments}
    link: {code: work.department}
    map: {division: conn.division}
  - script: |
      work.name = work.surname + ", " + work.given;
      work.login = work.mail.toLowerCase().split("@")[0];
  - update: {use: db, table: people}
    link: {id: work.id}
`

func changedPostgres(s *site) contest {
	division := func(department string) string { return "Division of " + department }
	today := func(i int) []string {
		p := person(i)
		return append(p, division(p[colDepartment]), p[colSurname]+", "+p[colGiven], p[colUID])
	}
	yesterday := func(i int) []string {
		p := today(i)
		if i%10 == 9 {
			p[colTitle] = "Trainee"
		}
		return p
	}
	enriched, departmentColumns := slices.Concat(columns, []string{"division", "name", "login"}), []string{"code", "division"}
	s.peopleCSV()
	s.writeCSV("yesterday.csv", enriched, records(s.size, yesterday))
	s.writeCSV("departments.csv", departmentColumns, records(departments, func(i int) []string { return []string{department(i), division(department(i))} }))
	d := s.postgres()
	d.fill("departments", departmentColumns, "departments.csv")
	return d.besideCopy(side{
		before: func() { d.fill("people", enriched, "yesterday.csv") },
		run:    s.line("line.yaml", enrichingLine, counts{Modified: s.size / 10, Unchanged: s.size - s.size/10}),
	}, today)
}

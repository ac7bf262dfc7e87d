package main

import (
	"database/sql"
	"net/url"
	"strings"

	_ "github.com/go-sql-driver/mysql"

	"github.com/loopline/loopline/internal/testservers"
)

func mariaDBRows() []row {
	const loading = "`LOAD DATA`"
	return []row{
		{
			id: "maria-load", title: "%s rows by `update` into empty MariaDB", size: 100e3, setUp: loadMariaDB,
			beside: loading, atMost: 3, memoryMiB: 150, tenth: timeGrows,
		},
		{
			id: "maria-same", title: "Again, unchanged", size: 100e3, setUp: unchangedMariaDB,
			beside: loading, atMost: 1.5, memoryMiB: 150, tenth: timeGrows,
		},
	}
}

// mariaDB is the benchmark's MariaDB database, which lines find in MYSQL_URL. Its tables have the server's default collation.
type mariaDB struct{ database }

func (s *site) mariaDB() mariaDB {
	d := mariaDB{database{site: s}}
	var err error
	if s.bench.mariaDB == nil {
		s.bench.mariaDB, err = testservers.StartMariaDB()
	}
	if !s.ok(err) {
		return d
	}
	d.url = s.bench.mariaDB.URL
	u, _ := url.Parse(d.url)
	if d.db, err = sql.Open("mysql", u.User.String()+"@tcp("+u.Host+")"+u.Path); s.ok(err) {
		s.atEnd(d.db.Close)
	}
	s.setEnv("MYSQL_URL", d.url)
	s.peopleCSV()
	return d
}

func (d mariaDB) create(table string) {
	d.exec("drop table if exists "+table, "create table "+table+" ("+strings.Join(columns, " varchar(100), ")+" varchar(100), primary key ("+columns[0]+"))")
}

func (d mariaDB) load(table string) func() usage {
	statement := "load data local infile 'people.csv' into table " + table + ` fields terminated by ',' optionally enclosed by '"' ignore 1 lines`
	return d.command("", "mariadb", testservers.MariaDBClient(d.url, statement)...)
}

// besideLoad sets a sync of the table people beside a load of the same file into an empty table.
func (d mariaDB) besideLoad(before func(), want counts) contest {
	return contest{
		loopline: side{before: before, run: d.line("line.yaml", strings.Replace(postgresLine, "PG_URL", "MYSQL_URL", 1), want)},
		peer:     side{before: func() { d.create("loaded") }, run: d.load("loaded")},
		check:    d.holds("people", person), checkPeer: d.holds("loaded", person),
	}
}

func loadMariaDB(s *site) contest {
	d := s.mariaDB()
	return d.besideLoad(func() { d.create("people") }, counts{Added: s.size})
}

func unchangedMariaDB(s *site) contest {
	d := s.mariaDB()
	d.create("people")
	d.load("people")()
	d.exec("analyze table people")
	return d.besideLoad(nil, counts{Unchanged: s.size})
}

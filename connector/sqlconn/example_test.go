package sqlconn_test

import (
	"fmt"

	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/entry"
)

func ExampleConfig() {
	db := sqlite.File("people.db")
	people := sqlconn.Config{DB: db, Table: "people", Create: true}
	inCity := sqlconn.Config{DB: db, Query: "SELECT * FROM people WHERE city = :city", Args: entry.New().Set("city", entry.Text("Oslo"))}
	fmt.Println(people.Modes())
	fmt.Println(inCity.Modes())
	// Output:
	// iterate, lookup, add, update, delete, pages, resume
	// iterate, lookup, call, pages, resume
}

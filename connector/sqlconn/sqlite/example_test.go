package sqlite_test

import (
	"fmt"

	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
)

func ExampleFile() {
	// The file and the table appear with the first row that a line adds.
	people := sqlconn.Config{DB: sqlite.File("people.db"), Table: "people", Create: true}
	fmt.Println(people.Check(), people.Traits().Local)
	// Output: <nil> true
}

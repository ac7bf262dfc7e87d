package postgres_test

import (
	"fmt"

	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/postgres"
)

func ExampleURL() {
	// Nothing connects until a line runs, and the run hides the password wherever it might appear.
	people := sqlconn.Config{DB: postgres.URL("postgres://sync:p%40ss@db.example.com/hr"), Table: "staff.people"}
	fmt.Println(people.DB.Secrets())
	// Output: [p%40ss p@ss]
}

// Embed is a Go program that builds a line from structs, with no YAML and no JavaScript. It syncs a slice of its own
// users into its own database, first as a dry run.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector/memconn/structs"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

type user struct {
	Login string `csv:"login"`
	Mail  string `csv:"mail"`
}

// syncUsers returns the line that makes the table "users" equal to a list.
func syncUsers(users []user, db *sql.DB) *assemblyline.Line {
	return &assemblyline.Line{
		Name: "sync-users",
		Feed: []assemblyline.Iterator{{Name: "Users", Connector: structs.From(slices.Values(users))}},
		Flow: []assemblyline.Step{
			assemblyline.Func("Tidy", func(_ context.Context, s *hooks.Scope) error {
				s.Work.Set("mail", entry.Text(strings.ToLower(s.Work.String("mail"))))
				return nil
			}),
			&assemblyline.Update{
				Name:      "Save",
				Connector: sqlconn.Config{DB: sqlite.From(db), Table: "users"},
				Link:      assemblyline.On("login"),
			},
		},
	}
}

func run(ctx context.Context) error {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have a memory of its own
	_, err = db.ExecContext(ctx, `
		CREATE TABLE users (login TEXT PRIMARY KEY, mail TEXT);
		INSERT INTO users VALUES ('aexample', 'ada@example.com'), ('bsample', 'ben@old.example')`)
	if err != nil {
		return err
	}

	line := syncUsers([]user{
		{"aexample", "Ada@Example.com"},
		{"bsample", "ben@example.com"},
		{"cmuster", "cleo@example.com"},
	}, db)

	// A change is data, so a program can show it before anything is written.
	show := func(change report.Change) { fmt.Println("would", change.Operation, change.Key) }
	if _, err := line.Run(ctx, assemblyline.Options{DryRun: true, Watch: report.Watch{Change: show}}); err != nil {
		return err
	}

	// A run never changes its Line, so the same one runs again.
	for range 2 {
		result, err := line.Run(ctx, assemblyline.Options{})
		if err != nil {
			return err
		}
		saved := result.Step("Save")
		fmt.Printf("%s: %d added, %d modified, %d unchanged\n", result.Status, saved.Added, saved.Modified, saved.Unchanged)
	}
	return nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

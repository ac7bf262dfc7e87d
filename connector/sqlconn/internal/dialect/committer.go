package dialect

import (
	"context"
)

// Committer is a dialect where some writes take effect whatever becomes of their transaction.
type Committer interface {
	// RollsBack reports whether a table has transactions. One that is missing will.
	RollsBack(ctx context.Context, c *Session, table string) (bool, error)
	// TableOf returns the table that a user's statement plainly writes to, or the only one that it reads, or "".
	TableOf(statement string) string
	// Commits judges a statement by its first two words.
	Commits(verb, next string) Commit
}

// Commit says whether a statement ends the transaction.
type Commit uint8

// The answers.
const (
	Never    Commit = iota
	Perhaps         // a procedure decides
	Always          // as DDL does
	Controls        // it would also change how later statements commit
)

package dialect

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

// Cursor is the column that resume follows.
type Cursor struct {
	schema.Column
	// Exact selects a cell that loses nothing of the value.
	Exact string
	// IsKey says that no two rows tie on it.
	IsKey bool
}

// Follower is the part of a dialect that resumes.
type Follower interface {
	// Cursor sets how the cursor is read and ranked. It takes the stored value, or nil.
	Cursor(ctx context.Context, c *Session, s *Source, cur *Cursor, stored any) error
	// From adds the condition for the rows at or above a value, and those that have none.
	From(b *Builder, cur *Cursor, value any)
}

// Concurrent is a dialect where a transaction may take a cursor value, and commit it after higher ones.
type Concurrent interface {
	Writers(ctx context.Context, c *Session) (Writers, error)
}

// Peeker is a [Concurrent] dialect whose writers are only the running statements, and that can see the rows of those that are done.
type Peeker interface {
	Concurrent
	// IsCommitted reports whether no open transaction has written a row with a cursor in a range, whose start may be nil.
	IsCommitted(ctx context.Context, c *Session, s *Source, cur *Cursor, from, to any) (bool, error)
}

// Writers are the transactions that were open at one time.
type Writers struct {
	// Sessions has those that a session runs, with spaces between them.
	Sessions string
	// The others have IDs from First, and before End.
	First, End int64
}

// HaveEnded reports whether none of them is still open.
func (w Writers) HaveEnded(now Writers) bool {
	open := strings.Fields(now.Sessions)
	// An end beyond the server's own comes from before a restore.
	return now.First >= min(w.End, now.End) &&
		!slices.ContainsFunc(strings.Fields(w.Sessions), func(id string) bool { return slices.Contains(open, id) })
}

// Package assemblyline describes and runs a [Line]: a Feed whose entries go through a Flow of steps, one entry a
// cycle, with a commit at the end of each.
//
// The fields mirror the keys of a line file, which docs/line-files.md explains.
package assemblyline

import (
	"time"

	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/hosting"
	"github.com/loopline/loopline/parsers"
)

// Line describes a job. A run never changes it, so one Line can run in many goroutines at once.
type Line struct {
	// Name is what state is stored under.
	Name string
	// Dir is the folder at which relative paths start; empty is the working directory.
	Dir string
	// Vars holds the starting values of the run's variables.
	Vars map[string]entry.Value
	// Secrets are texts to mask in logs, errors and reports, such as a token in a URL's path. Secret settings, and variables and
	// attributes with names such as password or apiKey, are masked without being listed.
	Secrets []string
	// Feed lists the iterators, which are read one after another. With none, the Flow runs once.
	Feed []Iterator
	Flow []Step
	// Hooks are the line's own, such as [hooks.Prolog].
	Hooks  hooks.Set
	Commit Commits
	Errors Errors
	// Guard, if set, holds a run that would change too much.
	Guard *Guard
	// State is where positions and snapshots are kept, and the lock that keeps two runs apart. Resume and Delta need it.
	State state.Database
	// Journal, if set, records each change in State.
	Journal *Journal
	// Parsers names the parsers that a step's Params may choose by their "parser" item.
	Parsers map[string]parsers.Parser

	// FromFile is for the loopline command alone.
	FromFile hosting.FromFile
}

// Commits says when finished cycles are made durable. They also are whenever the feed waits.
type Commits struct {
	// Every is the most cycles in one group; 1000 by default.
	Every int
	// Within is the longest that a finished cycle waits for its group; a second by default.
	Within time.Duration
}

// Errors says how many cycles may fail, and where they are recorded.
type Errors struct {
	// Max is the number of failed cycles that the run goes on after; -1 for any.
	Max int
	// Rejects is a file that gets a JSON line for each failed cycle or iteration.
	Rejects string
	// Report is a folder that gets, for each source file with failed rows, a table of them for its sender.
	Report string
}

// Iterator is one source of the Feed.
type Iterator struct {
	Name      string
	Connector connector.Connector
	// Map reads conn and writes work.
	Map    Map
	Hooks  hooks.Set
	Resume *Resume
	Delta  *Snapshot
	Group  *Group
}

// Resume makes an iterator read only what no earlier run committed.
type Resume struct {
	// MaxDeletes replaces the delete guard's bound for a change feed: a number such as "50", or a share such as "30%".
	MaxDeletes string
}

// Snapshot makes an iterator pass on only the entries that changed since the last run, tagged with an operation.
type Snapshot struct {
	// Key lists the attributes that identify an entry, as the iterator's map names them.
	Key []string
	// Ignore lists the attributes whose changes do not count.
	Ignore []string
	// NoDeletes keeps quiet about entries that have gone.
	NoDeletes bool
	// Store keeps one snapshot for each of its values. A loop with Params must give it.
	Store hooks.Expr
	// MaxDeletes replaces the delete guard's bound: a number such as "50", or a share such as "30%".
	MaxDeletes string
}

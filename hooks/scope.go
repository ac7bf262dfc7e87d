package hooks

import (
	"context"
	"io"
	"log/slog"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/scripting"
)

// Scope is what hooks and expressions see. The engine keeps one for each fiber and each slot of a parallel
// loop, uses it from one goroutine at a time, and sets its fields as the line moves on.
type Scope struct {
	// Work is the entry of this cycle. Change it in place.
	Work *entry.Entry
	// Conn is the entry just read from a connector, or about to be written to it. Change it in place.
	Conn *entry.Entry
	// Current is the entry that the link found. An OnMultiple hook sets it to pick one of Matches.
	Current *entry.Entry
	// Matches lists all that the link found.
	Matches []*entry.Entry
	// Vars holds the run's variables.
	Vars *Vars
	// Loop is the innermost loop, or nil.
	Loop *Loop
	// Fiber counts the fibers of a flow control from 0.
	Fiber int
	// Error is the error in hand in OnError and OnFailure, and ErrorStep the step that it came from.
	Error     error
	ErrorStep string
	// Summary is the run's result, from Epilog on, with the names that the summary file has.
	Summary *entry.Entry
	// DryRun means that the run must change nothing: it is a dry run, a preview, or the first pass of Apply or of a guarded run.
	DryRun bool

	// Logger writes to the run's log.
	Logger *slog.Logger
	// Stdout is the run's standard output.
	Stdout io.Writer
	// Commit makes all work so far durable. A hook must return its error.
	Commit func(ctx context.Context) error

	// Engine is the engine's own. A hook leaves it alone.
	Engine scripting.State
}

// Loop describes a loop that is running.
type Loop struct {
	// Name is the step's name, if it has one.
	Name string
	// Index counts iterations from 0, and Times is the number begun so far.
	Index, Times int
	// ItemName is the name under which scripts see Item: "item" or another for a loop over a list,
	// "page" for a loop over pages, and empty for a loop that has no item.
	ItemName string
	Item     entry.Value
	// Outer is the enclosing loop, or nil.
	Outer *Loop
}

// Item returns the item of that name from the innermost loop that has one.
func (s *Scope) Item(name string) (entry.Value, bool) {
	for loop := s.Loop; loop != nil; loop = loop.Outer {
		if loop.ItemName == name {
			return loop.Item, true
		}
	}
	return entry.Value{}, false
}

package report

import (
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Watch holds the functions that a run calls as it goes. Any may be nil. They are called one at a time, hold up the
// run while they last, and are given no secrets.
type Watch struct {
	// Progress is called several times a second.
	Progress func(Progress)
	// Change is called for each write, call and move once its cycle has finished, and in a dry run for each that would be made.
	Change func(Change)
	// Withheld is called for each inferred delete that was refused or withheld.
	Withheld func(WithheldDelete)
	// Failure is called for each cycle or iteration that failed.
	Failure func(Failure)
	// Trace is called for each step and hook as it runs. Setting it turns batching off.
	Trace func(Trace)
}

// Progress says how far a run has come.
type Progress struct {
	Cycles, Skipped, Failed int
	// Iterations counts the passes through all loops.
	Iterations int
	// Fraction is the part of the feed that has been read, from 0 to 1, or negative if that is unknown. An entry whose outermost
	// Connector Loop is under way counts as far as that has read.
	Fraction float64
	// Steps has the counts so far, as of the latest cycle or iteration to end.
	Steps []Step
}

// The operations of a [Change] beside add, modify and delete.
const (
	// Call is a call that is not read-only. Its Edits set what it sends.
	Call entry.Operation = "call"
	// Move is a file that is moved. Its Key is the old path, and its one edit changes "path".
	Move entry.Operation = "move"
)

// Change is one write, call or move.
type Change struct {
	Step      string
	Operation entry.Operation
	// Key names the entry: its link, or else its identity in the target. A plain add has none.
	Key string
	// Source is the place of the entry that led to it, such as "people.csv:3".
	Source string
	// Edits lists what an add sets, what a modify changes, and what a delete takes away.
	Edits []connector.Edit
}

// WithheldDelete is an entry that the source lacks, and that stays for now.
type WithheldDelete struct {
	Step string
	// Key names the entry: its identity in the target, or its delta key.
	Key string
	// Reason completes the words "deletes were withheld", or is the guard's message.
	Reason string
	// Refused means that the delete guard refused it, which fails the run.
	Refused bool
}

// Failure is a cycle or an iteration that failed.
type Failure struct {
	Error *StepError
	// Entry is the cycle's entry as the feed gave it, or nil.
	Entry *entry.Entry
	// Record is that of the loop whose iteration failed or, if the whole cycle did, of the innermost loop that the failure came in.
	// It is nil outside a loop, and for a record that could not be read.
	Record *entry.Entry
	// Place is where a person can find the cause: the innermost line of a file, such as a.csv:4, or else the entry's key.
	Place connector.Place
}

// Trace is one step or hook that ran. A step that holds others is reported before them, and any other after it ran.
type Trace struct {
	// Cycle counts from 1, and is 0 outside any.
	Cycle int
	Fiber int
	Depth int
	Step  string
	// Hook is the hook's point, or empty for the step itself.
	Hook string
	// Note says what came of it, such as "added", "iteration 3" or an error.
	Note string
	// Edits lists what it changed in work.
	Edits []connector.Edit
}

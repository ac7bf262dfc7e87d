package history

import "time"

// The JSON names in this file are both the stored format and the server's API.

// Status says how a run stands.
type Status string

// The statuses. All but the first two are those of a run's result.
const (
	Running Status = "running"
	// Skipped is a tick of a schedule that was passed over.
	Skipped     Status = "skipped"
	Succeeded   Status = "succeeded"
	Partial     Status = "partial"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Trigger says what started a run.
type Trigger string

// The triggers.
const (
	BySchedule Trigger = "schedule"
	ByHand     Trigger = "manual"
	ByRequest  Trigger = "request"
)

// Run is all that is kept of one run.
type Run struct {
	Brief
	Detail
}

// Brief is what a list shows of a run.
type Brief struct {
	ID      int64     `json:"id"`
	Line    string    `json:"line"`
	Status  Status    `json:"status"`
	Trigger Trigger   `json:"trigger"`
	DryRun  bool      `json:"dryRun"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Stopping means that a run under way has been asked to stop.
	Stopping bool `json:"stopping,omitempty"`
	// Fraction is the part of the feed that a run under way has read, if that is known.
	Fraction float64 `json:"fraction,omitempty"`
	Cycles   int     `json:"cycles"`
	Skipped  int     `json:"skipped"`
	Failed   int     `json:"failed"`
	Added    int     `json:"added"`
	Modified int     `json:"modified"`
	Deleted  int     `json:"deleted"`
	Called   int     `json:"called"`
	Moved    int     `json:"moved"`
	Error    string  `json:"error,omitempty"`
}

// Changed returns the number of writes, calls and moves.
func (b *Brief) Changed() int { return b.Added + b.Modified + b.Deleted + b.Called + b.Moved }

// Detail is the rest of a run.
type Detail struct {
	// Inputs names the variables that the caller set. Their values may be secrets, and are not kept.
	Inputs   []string        `json:"inputs,omitempty"`
	Withheld []string        `json:"withheld,omitempty"`
	Steps    map[string]Step `json:"steps,omitempty"`
	// Outline lists the steps in the order written.
	Outline         []Node            `json:"outline,omitempty"`
	Failures        []Failure         `json:"failures,omitempty"`
	Changes         []Change          `json:"changes,omitempty"`
	WithheldDeletes []WithheldDeletes `json:"withheldDeletes,omitempty"`
	Log             []LogLine         `json:"log,omitempty"`
	// Omitted counts what did not fit in those four lists.
	Omitted Omitted `json:"omitted,omitzero"`
}

// Omitted counts what a run had more of than is kept.
type Omitted struct {
	Failures        int `json:"failures,omitempty"`
	Changes         int `json:"changes,omitempty"`
	WithheldDeletes int `json:"withheldDeletes,omitempty"`
	Log             int `json:"log,omitempty"`
}

// Node is a step's place in its line.
type Node struct {
	Name   string `json:"name"`
	Verb   string `json:"verb"`
	Depth  int    `json:"depth"`
	Branch string `json:"branch,omitempty"`
}

// Step is what a step did.
type Step struct {
	Read       int `json:"read"`
	Found      int `json:"found"`
	Added      int `json:"added"`
	Modified   int `json:"modified"`
	Unchanged  int `json:"unchanged"`
	Deleted    int `json:"deleted"`
	Called     int `json:"called"`
	Moved      int `json:"moved"`
	Iterations int `json:"iterations"`
	Errors     int `json:"errors"`
	// Last is nil unless the step is a loop.
	Last []Iteration `json:"last,omitzero"`
}

// Iteration is one pass through a loop.
type Iteration struct {
	Index  int    `json:"index"`
	Status Status `json:"status"`
	Source string `json:"source,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Failure is a cycle or an iteration that failed.
type Failure struct {
	Step   string      `json:"step"`
	Source string      `json:"source,omitempty"`
	Error  string      `json:"error"`
	Entry  []Attribute `json:"entry,omitempty"`
}

// Attribute has its values as text, so that no reader rounds a number.
type Attribute struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// Change is a write, a call or a move that a dry run would make.
type Change struct {
	Step      string `json:"step"`
	Operation string `json:"operation"`
	Key       string `json:"key,omitempty"`
	Edits     []Edit `json:"edits,omitempty"`
}

// WithheldDeletes names the entries that one step of a dry run would not delete, for one reason.
type WithheldDeletes struct {
	Step   string `json:"step"`
	Reason string `json:"reason"`
	// Refused means that the reason is the delete guard.
	Refused bool     `json:"refused,omitempty"`
	Keys    []string `json:"keys"`
}

// Edit is the change of one attribute. Of one with several values, Old and New have only those that differ, and Kept
// counts the others.
type Edit struct {
	Name string   `json:"name"`
	Old  []string `json:"old,omitempty"`
	New  []string `json:"new,omitempty"`
	Kept int      `json:"kept,omitempty"`
}

// LogLine is one record of a run's log.
type LogLine struct {
	Time    time.Time `json:"time"`
	Level   string    `json:"level"`
	Message string    `json:"message"`
}

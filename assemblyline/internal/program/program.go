// Package plan is a line in the form that the engine runs: one kind of step, checked, numbered, and marked with what
// can be known before the run. A plan does not change once [Line.Compile] has returned.
package program

import (
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers"
)

// Verb is a kind of step, as line files spell it.
type Verb string

// The verbs. Root stands for the line itself, whose hooks and Flow it holds.
const (
	Root            Verb = ""
	Iterate         Verb = "iterate"
	Lookup          Verb = "lookup"
	Add             Verb = "add"
	Update          Verb = "update"
	Delete          Verb = "delete"
	Delta           Verb = "delta"
	Call            Verb = "call"
	Set             Verb = "set"
	Script          Verb = "script"
	If              Verb = "if"
	Switch          Verb = "switch"
	Subline         Verb = "line"
	Commit          Verb = "commit"
	FlowControl     Verb = "flowControl"
	Respond         Verb = "respond"
	Move            Verb = "move"
	Loop            Verb = "loop"
	ForEach         Verb = "forEach"
	ParallelForEach Verb = "parallelForEach"
	While           Verb = "while"
	DoWhile         Verb = "doWhile"
	Pages           Verb = "pages"
)

// Line is a whole line.
type Line struct {
	Name        string
	Root        *Step
	Feed        []*Step
	Requests    bool
	CommitEvery int
	CommitAfter time.Duration
	MaxErrors   int
	Rejects     string
	State       state.Database

	// The rest is set by Compile.

	// RetriesRejects means that a step reads the rejects of an earlier run, which this one replaces.
	RetriesRejects bool

	// Steps lists every enabled step by its ID. The first is Root.
	Steps []*Step
	// Split is the flowControl step, if any. Before and After are the Flow's steps on either side of it.
	Split         *Step
	Before, After []*Step
	// Usage covers all the line's code.
	Usage code.Usage
	// Copiers are the steps that may copy into work attributes that no map names.
	Copiers []*Step
	// ChangesWork means that a cycle may change its entry.
	ChangesWork bool
	// KeepsChanges means that some step does.
	KeepsChanges bool
	// LooksUp means that some step has a link, or prunes.
	LooksUp bool
	// NeedsLock means that two runs must not overlap.
	NeedsLock bool
	// PassesFailures means that a failed entry is not offered again, so the rejects file must never lose it.
	PassesFailures bool
	// TracksLinks means that some delete must spare what the run has linked.
	TracksLinks bool
	Secrets     []string
}

// Home is what the steps of one line, called or not, have in common.
type Home struct {
	Dir     string
	Vars    map[string]entry.Value
	Parsers map[string]parsers.Parser
}

// Step is any step. Its verb says which fields matter.
type Step struct {
	Verb     Verb
	Name     string
	Disabled bool
	// Path locates the step in its line, for faults.
	Path []string
	Home *Home
	// Callee is the home of the line that a Subline step runs.
	Callee *Home

	Connector connector.Connector
	Params    *mapping.Map
	Link      *mapping.Link
	// Map is the step's main map; for ForEach, the lists that it walks in step.
	Map   *mapping.Map
	Reply *mapping.Map
	// FillsGaps makes a lookup copy only what work lacks.
	FillsGaps bool
	Hooks     map[hooks.Point]*Hook
	Script    *Hook
	// Expr is the step's main expression: its condition, value, list, each, by or from. Second is its result or to.
	Expr, Second *mapping.Source

	// Body is do, then, or a line's Flow, and Else is else or default.
	Body, Else []*Step
	Cases      []Case

	Resume   *delta.Guard
	Snapshot *Snapshot
	Prune    *Prune
	Loop     LoopOptions
	Fibers   Fibers

	// The rest is set by Compile.

	ID    int
	Label string
	Depth int
	// Parent is the enclosing step, or with InHook the one whose hook this step stands in.
	Parent *Step
	InHook bool
	// InFiber means that the step comes after flowControl.
	InFiber bool
	Mode    connector.Mode
	// Attributes are the names to ask the connector for, and Narrowed those that will do if nobody is shown the entry.
	Attributes, Narrowed []string
	// Mentioned has what the line reads of work, if the step copies its source there whole.
	Mentioned []string
	// RetriesRejects means that the step goes through the rejects of an earlier run.
	RetriesRejects bool
	// KeepsChanges means that the step changes a system which holds entries, and not just a file that lists them.
	KeepsChanges bool
	// Handled means that an onError hook may get over the step's errors.
	Handled bool
	// Hidden means that the step is only a piece of a hook, and not worth listing.
	Hidden bool
	// Blank is an entry with no values that has the names of Map's targets, for its clones to share.
	Blank *entry.Entry
	// Setters are the set steps that every entry of the innermost loop, or else of the feed, passes on its way here.
	Setters []*Step
	params  []param
	// Pruners are the steps with Prune that are within this one, or whose target an update within it links to.
	Pruners []*Step
}

// Hook is code, or a list of steps.
type Hook struct {
	Code  hooks.Hook
	Usage code.Usage
	Steps []*Step
}

// Case is one way through a switch.
type Case struct {
	Value string
	Steps []*Step
}

// Snapshot is an iterator's delta settings.
type Snapshot struct {
	Key, Ignore []string
	Deletes     bool
	Store       *mapping.Source
	Guard       delta.Guard
}

// Prune is an update's prune settings.
type Prune struct {
	Set   *mapping.Map
	Guard delta.Guard
}

// Init is what a Connector Loop does with its connector on entry.
type Init string

// The choices, as line files spell them.
const (
	Initialize Init = "initialize"
	Select     Init = "select"
	None       Init = "none"
)

// LoopOptions are the settings of all kinds of loop.
type LoopOptions struct {
	Locals *mapping.Map
	// Limit is 0 for none.
	Limit           int
	StopAtLimit     bool
	ContinueOnError bool

	Init Init
	Keep bool

	ItemName    string
	Size        int
	StopAtNull  bool
	DebugValues entry.Value

	Concurrency int
	Timeout     time.Duration
	// Target is the variable, or else the attribute, that gets a parallel loop's results.
	Target      string
	TargetIsVar bool
}

// Fibers are the settings of flowControl.
type Fibers struct {
	Threads, Processes, Batch int
	All                       bool
}

// IsLoop reports whether the step is any kind of loop.
func (s *Step) IsLoop() bool {
	switch s.Verb {
	case Loop, ForEach, ParallelForEach, While, DoWhile, Pages:
		return true
	default:
		return false
	}
}

// IsBranch reports whether the step is an if or a switch.
func (s *Step) IsBranch() bool { return s.Verb == If || s.Verb == Switch }

// Writes reports whether the step changes entries in a target.
func (s *Step) Writes() bool { return s.Mode&(connector.Add|connector.Update|connector.Delete) != 0 }

// Within reports whether the step is other, or stands inside it.
func (s *Step) Within(other *Step) bool {
	return s.Enclosing(func(step *Step) bool { return step == other }) != nil
}

// Enclosing returns the innermost step that matches, starting with s itself, or nil.
func (s *Step) Enclosing(matches func(*Step) bool) *Step {
	for ; s != nil; s = s.Parent {
		if matches(s) {
			return s
		}
	}
	return nil
}

// hookStep returns the innermost step, starting with s itself, that stands directly in a hook, or nil.
func (s *Step) hookStep() *Step { return s.Enclosing(func(s *Step) bool { return s.InHook }) }

// Traits returns those of a connector, which are all false if it tells none.
func Traits(c connector.Connector) connector.Traits {
	if describer, ok := c.(connector.Describer); ok {
		return describer.Traits()
	}
	return connector.Traits{}
}

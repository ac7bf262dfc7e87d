// Package program is a line in the form that the engine runs: one kind of step, checked, numbered, and marked with what
// can be known before the run. It does not change once [Line.Compile] has returned.
package program

import (
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/validate"
	"github.com/loopline/loopline/assemblyline/state"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers"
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
	Report      string
	State       state.Database
	// JournalKeep is how long the journal keeps a change, or 0 if there is none.
	JournalKeep time.Duration
	// JournalsDecrypted lets the journal of a line that decrypts record values.
	JournalsDecrypted bool

	// The rest is set by Compile.

	// Steps lists every enabled step by its ID. The first is Root.
	Steps []*Step
	// Split is the flowControl step, if any. Before and After are the Flow's steps on either side of it.
	Split         *Step
	Before, After []*Step
	// Usage covers all the line's code.
	Usage code.Usage
	// ChangesWork means that a cycle may change its entry.
	ChangesWork bool
	// ReadsUnformatted means that an item converts numbers with no format to name their decimal mark.
	ReadsUnformatted bool
	// LooksUp means that some step has a link, or prunes.
	LooksUp bool
	// Decrypts means that some step may read an encrypted file.
	Decrypts bool
	// NeedsLock means that two runs must not overlap.
	NeedsLock bool
	// PassesFailures means that a failed entry is not offered again, so the rejects file must never lose it.
	PassesFailures bool
	// RejectsFile is the real path of Rejects.
	RejectsFile string
	// MayReplace means that the state may have to wait for a replaced file, while other targets commit.
	MayReplace bool
	// Inferrers are the steps that delete what a source lacks, by prune, by a snapshot or as a change feed.
	Inferrers []*Step
	// TracksLinks means that a delete, now or in a later run, must spare what the run has linked. RemovesEntries means that
	// some step can carry one out now.
	TracksLinks, RemovesEntries bool
	// DeletesSoftly means that one of its steps does.
	DeletesSoftly bool
	Secrets       []string
	// tokens are the secrets in the paths of its addresses.
	tokens []string
	// Supplied says which kinds of supplied item its steps have.
	Supplied Supplied
}

// Home is what the steps of one line, called or not, have in common.
type Home struct {
	Dir     string
	Vars    map[string]entry.Value
	Parsers map[string]parsers.Parser
	// Secrets are those that the line lists, and those of its variables.
	Secrets []string
	// Filters and Definitions are those of [hosting.FromFile].
	Filters, Definitions map[string]string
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
	// Into is the attribute in which a lookup lists its matches, each mapped by Members.
	Into    string
	Members mapping.Members
	Rules   []validate.Rule
	Hooks   map[hooks.Point]*Hook
	Script  *Hook
	// Expr is the step's main expression: its condition, value, list, each, by or from. Second is its result or to.
	Expr, Second *mapping.Source
	// SFTP is how a move reaches remote paths.
	SFTP filesys.SFTP

	// Body is do, then, or a line's Flow, and Else is else or default.
	Body, Else []*Step
	Cases      []Case

	Resume   *MaxDeletes
	Snapshot *Snapshot
	Group    *Group
	Prune    *Prune
	Loop     LoopOptions
	Fibers   Fibers

	// The rest is set by Compile.

	ID    int
	Label string
	Depth int
	// Parent is the enclosing step. If this one stands directly in a hook of it, Point is that hook's.
	Parent *Step
	Point  hooks.Point
	// InFiber means that the step comes after flowControl.
	InFiber bool
	Mode    connector.Mode
	// Traits and Target are those of the connector as it is written, without Params.
	Traits   connector.Traits
	Target   Target
	Supplied Supplied
	// Inner covers the code of the step and of all inside it.
	Inner code.Usage
	// Attributes are the names to ask the connector for, and Narrowed those that will do if nobody is shown the entry.
	Attributes, Narrowed []string
	// Mentioned has what the line reads of work, if the step copies its source there whole.
	Mentioned []string
	// KeepsChanges means that the step changes a system which holds entries, and not just a file that lists them.
	KeepsChanges bool
	// InErrorHook means that the step runs because of a failure, and InLoop that it stands in a loop.
	InErrorHook, InLoop bool
	// FailureEndsRun means that the run goes on after no failure around the step, and EndsCycle that no step comes after it.
	FailureEndsRun, EndsCycle bool
	// Unrepeatable means that running the step a second time would not give the same, as it keeps a position or draws an id.
	Unrepeatable bool
	// Handled means that an onError hook may get over the step's errors.
	Handled bool
	// Hidden means that the step is only a piece of a hook, and not worth listing.
	Hidden bool
	// Blank is an entry with no values that has the names of Map's targets, for its clones to share.
	Blank *entry.Entry
	// Setters are the set steps that every entry of the innermost loop, or else of the feed, passes on its way here.
	Setters []*Step
	params  []param
	// Linkers are the steps whose links keep entries from the deletes that this one infers.
	Linkers []*Step
	// OwnWriters are the steps that write the entry which a row of this source owns, and which is deleted when that row leaves.
	OwnWriters []*Step
	// DeletesSoftly means that what the step writes for a row that has left stands for a delete.
	DeletesSoftly bool
	// DeletesOnlyOwn means that a row's delete removes nothing but the entries that its OwnWriters have written.
	DeletesOnlyOwn bool
	// ReadsBack means that the step stands in a loop over its own target, so that its links are no sign of who is in the source.
	ReadsBack bool
	// ReadsFilesToPrune means that a prune depends on what this loop reads from files.
	ReadsFilesToPrune bool
	// NeedsDraining means that this source is read to its end even if the line leaves it. It may not start anew, so the next run
	// could take the rest for the whole, and delete those who came before.
	NeedsDraining bool
	// LinkGroups lists the attributes of each way in which the line links to the step's target.
	LinkGroups [][]string
	// OuterVars are the variables that the inferred deletes of a loop need as they were when the loop ran.
	OuterVars []string
	// Uniques are the steps that ask for unique values within this loop.
	Uniques []*Step
	// Needs are the attributes that this step reads from a source. Supplies are the needs, of any step, that this one's columns
	// must meet.
	Needs, Supplies []*Need
	// Needed has the attributes that the line may read from this source's records.
	Needed []string
	// ElementNeeds has the names that the line reads of the entries which this group or lookup lists.
	ElementNeeds []string
	// Watched has the attributes of this source that an update may write, and written where an update's values come from, by feed.
	Watched Watched
	written map[*Step]names
}

// Watched is a set of a source's attributes: all of them, or those at some paths.
type Watched struct {
	All   bool
	Paths [][]string
}

// Any reports whether the set is not empty.
func (w Watched) Any() bool { return w.All || len(w.Paths) > 0 }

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
	MaxDeletes  MaxDeletes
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
	// Paced means that the line gives no batch, so that threads may take more than one entry.
	Paced bool
	All   bool
}

// Traits returns a connector's traits, which are all false if it is no [connector.Describer].
func Traits(c connector.Connector) connector.Traits {
	if describer, ok := c.(connector.Describer); ok {
		return describer.Traits()
	}
	return connector.Traits{}
}

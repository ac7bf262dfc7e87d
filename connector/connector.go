// Package connector is the contract between the engine and a system that holds entries. Each subpackage is
// one system, and connectortest checks any of them.
//
// A connector only speaks to its system. Maps, comparison, hooks, dry runs, guards, counting and batching are
// the engine's.
//
// # What to implement
//
// A connector is a [Connector], whose [Conn] has the interface of each [Mode] that it claims. All else is optional:
//
//   - to check and describe its settings: [Checker], [ModeChecker], [NewsChecker], [Describer], [Locator]
//   - to compare and identify entries as the system does: [Comparer], [Identifier], [Keyed], [Referable], [Widener]
//   - for entries inside entries: [Tree], [Nester], [Follower]
//   - for fewer round trips: [BatchFinder], [BatchApplier], [Predictor], [WholeFinder]
//   - to undo or put off writes: [Transaction], [Publisher], [Stager]
//
// # Settings
//
// A [Connector] is a struct of settings whose zero values are the defaults. Each setting is declared once, by
// tags, from which line files, params, checks, the reference and the hiding of secrets all derive:
//
//	FilePath string `setting:"filePath,need=source" doc:"The file to read or write."`
//	NoHeader bool   `setting:"header,not" default:"true" doc:"The first row names the columns."`
//	Scope    string `setting:"scope" enum:"base,one,sub" default:"sub" doc:"How deep to search."`
//
// After the name, a setting tag may have:
//
//	required  it must be given, in the settings or by params
//	need=G    at least one field of the group G must be given
//	nonempty  if it is given, empty text is refused, as from a variable that was left blank
//	not       the field is the opposite of the setting
//	secret    the value appears in no log or error, and is no part of a source's identity
//	url       likewise for the password inside it
//	select    changing it needs no new connection, so a loop's "init: select" fires no hooks for it
//	tuning    it does not change what is read, so it is no part of a source's identity
//	name      with the name "-": a line file puts the connector's own name here
//	given=S   with the name "-": this bool is set when a line file gives the setting S, even with its default
//	off       with the name "-", on a bool in a struct of further settings: false in that struct's place sets it
//
// A field named "-", or without the tag, is for Go programs alone. A setting is a string, bool, int, int64,
// float64, [time.Duration], *bool, []string, map[string]string, [entry.Value], *[entry.Entry],
// []*[entry.Entry], a [parsers.Parser], or a struct of further settings.
package connector

import (
	"context"
	"strings"

	"github.com/loopline/loopline/parsers"
)

// Connector is the settings for one system. It is never changed by use, and may be used concurrently.
type Connector interface {
	// Modes returns what a connection with these settings can do. It does no I/O.
	Modes() Mode
	// Open returns a connection for one step. A loop calls it each time it is entered, so what is costly,
	// such as a socket, belongs in [Share] or [Join].
	Open(ctx context.Context, env Env) (Conn, error)
}

// Conn is an open connection, used by one goroutine at a time. Its abilities are the further interfaces that
// it implements, such as [Iterable] and [Finder]. It may also be [parsers.Columned].
type Conn interface {
	Close() error
}

// Mode is a set of things that a connector can do.
type Mode uint16

// The modes, each with the interfaces that its connection must implement.
const (
	Iterate Mode = 1 << iota // Iterable
	Lookup                   // Finder
	Add                      // Applier
	Update                   // Finder and Applier; Iterable too, to be pruned
	Delete                   // Finder and Applier
	Call                     // Caller
	Pages                    // Pager
	Resume                   // Resumer
)

// Has reports whether m includes all of other.
func (m Mode) Has(other Mode) bool { return m&other == other }

// String lists the modes as line files spell them.
func (m Mode) String() string {
	var names []string
	for i, name := range []string{"iterate", "lookup", "add", "update", "delete", "call", "pages", "resume"} {
		if m.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Checker is a [Connector] or a parser that can find faults in its settings without I/O.
type Checker interface {
	// Check reports wrong and contradictory settings, several of them through [errors.Join]. It does not report
	// missing ones, which params may yet give. A message that starts with a setting's name and a colon is
	// shown at that setting.
	Check() error
}

// ModeChecker is a [Connector] whose modes need settings of their own.
type ModeChecker interface {
	// CheckMode reports the setting that is missing or in the way for a step that needs those modes.
	CheckMode(needed Mode) error
}

// NewsChecker is a [Connector] whose writes may replace all that the target held.
type NewsChecker interface {
	// CheckNews is asked in a line whose runs each pass on only what is new, through resume or delta. It says which setting must be given, unless
	// the settings or those that params give already say whether to replace.
	CheckNews(byParams []string) error
}

// ParserChooser is a [Connector] that picks a parser when its settings name none.
type ParserChooser interface {
	// DefaultParser returns that parser, so that params can change its settings.
	DefaultParser() (parsers.Parser, error)
}

// Describer is a [Connector] with [Traits].
type Describer interface {
	Traits() Traits
}

// Traits are the facts about a connector's settings that the engine must know before a run.
type Traits struct {
	// Consumes means that reading takes entries out of the source, as moving files does.
	Consumes bool
	// OffersAgain means that its records have [Progress.Again], so that a failed one needs no rejects file.
	OffersAgain bool
	// ReadOnly means that a call changes nothing, so a dry run may send it.
	ReadOnly bool
	// Local means that writes stay in this process or on this machine.
	Local bool
	// Excerpt means that its entries are written in the line or held in one value, so that a name which they all lack is no sign of a fault.
	Excerpt bool
	// Follows means that iterating waits for more entries and has no end. They come in bursts: see [Progress.EndsBurst].
	Follows bool
	// ReadsOnce means that what has been read cannot be read again, as on standard input.
	ReadsOnce bool
	// MayReadOnce means that the next run may go on where this one has stopped reading, as with a program's sequence or reader.
	MayReadOnce bool
	// InfersDeletes means that its records may have [Progress.Inferred].
	InfersDeletes bool
	// Replaces means that what is written appears only when the run ends well, in place of all that the target held.
	Replaces bool
	// Stages means that its connection is a [Stager].
	Stages bool
	// Single means that it takes only one entry in a run.
	Single bool
	// Decrypts means that what it reads may have been encrypted, so that the line's state keeps as little of it as it can.
	Decrypts bool
	// OneWriter means that a transaction which has written keeps all others from writing, until it ends.
	OneWriter bool
	// ConflictLosesAll means that a [Conflict] undoes the whole transaction, and so the finished cycles in it.
	ConflictLosesAll bool
	// JSONLines means that it reads one JSON record from each line, and that [Place.Line] counts the lines.
	JSONLines bool
	// CreatesParents and DeletesSubtrees mean that its connection is a [Nester], and that the user has asked for those changes.
	CreatesParents, DeletesSubtrees bool
	// Filter names the setting, if it is given, that may keep Find from seeing an entry which was just added.
	Filter string
}

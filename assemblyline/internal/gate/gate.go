// Package gate is the one way from a line's steps to its systems. Every find, scan, write, call and move passes it, and only it
// knows whether that is simulated, buffered, staged or sent. It counts and reports each change, and takes both back if the change
// is undone.
package gate

import (
	"context"
	"log/slog"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/keylock"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/review"
	"github.com/loopline/loopline/assemblyline/internal/tally"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/redact"
)

// Run is what the gates of one run share. It is safe for concurrent use.
type Run struct {
	Line    *program.Line
	Units   *unit.Run
	Book    *leavers.Book
	Watcher *tally.Watcher
	Logger  *slog.Logger
	// Env has what is the same for all connections, such as whether the run is dry.
	Env connector.Env
	// ShowsEntries means that someone may see a source's entry whole, so that none of its attributes may be left out.
	ShowsEntries bool
	// Limited means that the run takes only some of its feed.
	Limited bool
	// Journal is nil unless the run records its changes.
	Journal *Journal
	// Review is set if the run makes a plan, or must keep to one.
	Review *review.Review
	// OnWorker means that the work becomes durable only with its batch.
	OnWorker  bool
	Observers []Observer

	simulation dryrun.Simulation
	renames    dryrun.Renames
	// addingParents lets only one fiber at a time add missing parent entries.
	addingParents sync.Mutex
	locks         keylock.Table
	noticeBoard   noticeBoard
	files         files
	moves         moves
}

// Gate routes the requests of all the steps of one fiber, since buffered writes keep their order across steps, and one step's write
// outdates another's lookups. One goroutine uses it, and its fields, at a time.
type Gate struct {
	common
	Conns    Conns
	Cycle    Cycle
	Parts    Parts
	Window   Window
	Lookups  Lookups
	Keys     Keys
	Output   Output
	Mover    Mover
	Records  Records
	Plan     Reviewer
	accounts accounts
}

// common is what all of a gate's fields know of their fiber.
type common struct {
	*Run
	Unit *unit.Unit
	// Alone means that no other fiber runs beside this one, so that it may look up ahead and buffer writes. inBatch is set during
	// a thread's batch, in which it may do so though it is not Alone.
	Alone, inBatch bool
	// Secrets returns what must not be shown of the cycle in hand.
	Secrets func() *redact.Secrets
	// source returns the place of the entry in hand.
	source  func() string
	tally   *tally.Tally
	tracker *leavers.Tracker
}

// host returns what a connection needs to join the fiber's transactions.
func (f *common) host() unit.Host {
	return unit.Host{Resources: &f.Units.Resources, Transactions: f.Unit.Transactions()}
}

// New returns a fiber's gate. source gives the place of the entry in hand, for reports.
func (r *Run) New(u *unit.Unit, counts *tally.Tally, tracker *leavers.Tracker, source func() string) *Gate {
	g := &Gate{common: common{Run: r, Unit: u, tally: counts, tracker: tracker, source: source}}
	g.Parts = Parts{common: &g.common, cycle: &g.Cycle, window: &g.Window, lookups: &g.Lookups, output: &g.Output, open: make([]part, 1)}
	g.Window = Window{common: &g.common, cycle: &g.Cycle, parts: &g.Parts, lookups: &g.Lookups, records: &g.Records, accounts: &g.accounts}
	g.Lookups = Lookups{common: &g.common, cycle: &g.Cycle, parts: &g.Parts, window: &g.Window, keys: &g.Keys, conns: &g.Conns}
	g.Keys = Keys{common: &g.common}
	g.Output = Output{common: &g.common, cycle: &g.Cycle, parts: &g.Parts, window: &g.Window, conns: &g.Conns}
	g.Mover = Mover{common: &g.common, parts: &g.Parts, records: &g.Records, plan: &g.Plan, accounts: &g.accounts}
	g.Records = Records{common: &g.common, window: &g.Window, output: &g.Output, uncommitted: &uncommitted{byTx: map[*unit.Tx]*journal.Pending{}}}
	g.Plan = Reviewer{common: &g.common}
	g.Conns = Conns{common: &g.common, cycle: &g.Cycle, window: &g.Window, open: make([]*Conn, len(r.Line.Steps))}
	g.accounts = accounts{common: &g.common, cycle: &g.Cycle, parts: &g.Parts, keys: &g.Keys, records: &g.Records, gate: g}
	return g
}

// StartCycle forgets what the last cycle did. A tentative cycle may be undone, and run again later. If await is not nil, it is
// called before the cycle first reaches a target.
func (g *Gate) StartCycle(tentative bool, await func(context.Context) error) {
	g.Cycle = Cycle{tentative: tentative, await: await}
	g.Window.startCycle()
}

// CanRedo reports whether all that the cycle has done can be undone without a trace.
func (g *Gate) CanRedo() bool { return !g.Cycle.noRedo && !g.Unit.Lost() }

// Fork lets the helpers of a parallel loop work within the part in hand.
func (g *Gate) Fork(ctx context.Context, helpers []*Gate) error {
	if err := g.Cycle.takeTurn(ctx); err != nil {
		return err
	}
	units := make([]*unit.Unit, len(helpers))
	for i, helper := range helpers {
		units[i] = helper.Unit
		helper.Cycle = g.Cycle
		helper.Keys.ring = g.Keys.ring.Fork()
		helper.Output.behind = !g.Output.isEmpty()
		helper.Records.uncommitted = g.Records.uncommitted
	}
	g.Unit.Share(units)
	return nil
}

// Join makes what a helper's elements did part of the work in hand.
func (g *Gate) Join(helper *Gate) error {
	g.Unit.Join(helper.Unit)
	g.Parts.join(&helper.Parts)
	g.Keys.ring.Join(&helper.Keys.ring)
	g.Cycle.join(&helper.Cycle)
	g.Lookups.Forget()
	return helper.Output.rows.MoveTo(&g.Output.rows, g.Parts.top().staged)
}

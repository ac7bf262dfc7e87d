package gate

import (
	"context"
	"log/slog"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/ability"
)

// ErrReplay unwinds to the driver of a window, which runs its cycles again one write at a time.
const ErrReplay errs.Control = "a batch was refused"

const (
	// maxAnswers is the most lookups that are remembered for a replay.
	maxAnswers = 10_000
	// maxLogs bounds the log lines that wait for one long cycle.
	maxLogs = 10_000
)

// Window is a run of cycles whose writes are buffered and sent together. If the target refuses one, the cycles are rolled back and
// replayed, with each write sent at once. The window is live for as long as that is possible. So anything that cannot be rolled
// back first calls [Window.barrier], and the rest of its cycle sends each write at once.
type Window struct {
	*common
	cycle    *Cycle
	parts    *Parts
	lookups  *Lookups
	records  *Records
	accounts *accounts

	open, live, replaying bool
	// wanted means that some connection can buffer writes, and noUndo that those of one cannot be undone once sent.
	wanted, noUndo bool
	// noTwin means that the writes of some connection cannot be sent beside the Flow.
	noTwin bool
	// varsSaved means that a replay can go back to the variables as they were.
	varsSaved bool

	part   unit.Part
	buffer []bufferedWrite
	// writers has the connections of the buffer's writes.
	writers []*Conn
	sender  sender
	logs    []bufferedRecord
	// memos has one for each cycle so far, and index is that of the one in hand.
	memos   []*memo
	index   int
	answers int
}

// memo is what a system without undo answered in one cycle. A replay takes its answers from here, since the system has moved on.
type memo struct {
	answers []answer
	sent    *sentWrite
}

type answer struct {
	c     *Conn
	link  string
	found []connector.Record
}

type sentWrite struct {
	write
	outcome
}

func (win *Window) noteConn(c *Conn) {
	if c.canBuffer {
		win.wanted = true
		win.noUndo = win.noUndo || !c.Undoable()
		win.noTwin = win.noTwin || win.noUndo || !has[ability.Twinner](c.conn)
	}
}

func (win *Window) startCycle() {
	if win.open || win.replaying {
		win.index++
	}
}

func (win *Window) memo(cycle int) *memo {
	for len(win.memos) <= cycle {
		win.memos = append(win.memos, nil)
	}
	if win.memos[cycle] == nil {
		win.memos[cycle] = &memo{}
	}
	return win.memos[cycle]
}

// rememberAnswer keeps a lookup's answer for a replay, if asking again could give another. It reports whether the window has too
// many.
func (win *Window) rememberAnswer(c *Conn, link connector.Link, found []connector.Record) (full bool) {
	if !win.live || !win.noUndo || c.repeatable {
		return false
	}
	memo := win.memo(win.index)
	memo.answers = append(memo.answers, answer{c, link.String(), c.handOut(found)})
	win.answers++
	return win.answers > maxAnswers
}

func (win *Window) recallAnswer(c *Conn, link connector.Link) ([]connector.Record, bool) {
	if !win.replaying {
		return nil, false
	}
	memo := win.memo(win.index)
	at := slices.IndexFunc(memo.answers, func(a answer) bool { return a.c.Step == c.Step && a.link == link.String() })
	if at < 0 {
		return nil, false
	}
	found := memo.answers[at].found
	memo.answers = slices.Delete(memo.answers, at, at+1)
	return found, true
}

// recallWrite reports whether the cycle's write was sent before the replay, and if so sets what became of it.
func (win *Window) recallWrite(c *Conn, done *outcome) bool {
	if !win.replaying {
		return false
	}
	memo := win.memo(win.index)
	sent := memo.sent
	if sent == nil || sent.c.Step != c.Step {
		return false
	}
	memo.sent, *done = nil, sent.outcome
	if sent.err != nil {
		memo.answers = nil // after a failed write, the replayed cycle makes other lookups
	}
	return true
}

// mayBatch reports whether this fiber may depart from one request at a time.
func (win *Window) mayBatch() bool {
	return (win.Alone || win.inBatch && !win.noUndo) && !win.replaying && !win.Watcher.WantsTraces() && win.Line.CommitEvery > 1
}

// IsWanted reports whether any write could be buffered.
func (win *Window) IsWanted() bool { return win.wanted && !win.Env.DryRun && win.mayBatch() }

// Open starts to buffer writes. Without varsSaved, the buffering ends before any code that may change a variable.
func (win *Window) Open(varsSaved bool) {
	win.part = win.parts.Begin()
	win.open, win.live = true, true
	win.varsSaved = varsSaved
	win.sender.refused = false
	win.memos, win.answers = nil, 0
	win.index = -1
}

// IsLive reports whether the cycles of the open window may yet be replayed.
func (win *Window) IsLive() bool { return win.live }

// Close makes the window's cycles final, or returns [ErrReplay].
func (win *Window) Close() error {
	var err error
	if !win.Unit.Lost() {
		if err = win.barrier(win.Units.Closing); errs.IsControl(err) {
			return err
		}
	}
	clear(win.buffer)
	win.setBuffer(win.buffer[:0])
	win.open, win.live = false, false
	win.logs, win.memos = nil, nil
	return errs.First(err, win.parts.Keep(win.part), win.parts.Settle())
}

// StartReplay takes back the window's cycles. They must then be run again in order, and [Window.EndReplay] called.
func (win *Window) StartReplay() error {
	win.parts.open[win.part].buffered = 0
	err := win.parts.undo(win.part, unit.Replay)
	win.open, win.live = false, false
	win.replaying = true
	win.buffer, win.logs = nil, nil
	win.index = -1
	win.sender.refused, win.sender.sent = false, 0
	win.lookups.Forget()
	return err
}

// EndReplay counts the writes that were in flight when the run stopped, and landed.
func (win *Window) EndReplay() {
	for _, memo := range win.memos[min(win.index+1, len(win.memos)):] {
		if memo != nil && memo.sent != nil && memo.sent.made {
			win.accounts.made(win.Units.Closing, &memo.sent.write)
		}
	}
	win.replaying, win.memos = false, nil
}

// Admit gets ready for code or a step with those effects, so that batching does not show.
func (g *Gate) Admit(ctx context.Context, effects code.Effects) error {
	if effects&code.Opaque != 0 {
		g.Lookups.Forget()
	}
	if g.Window.live && (effects&code.Impure != 0 || effects&code.ChangesVars != 0 && !g.Window.varsSaved || len(g.Window.logs) > maxLogs) {
		return g.Window.barrier(ctx)
	}
	return nil
}

// barrier flushes the buffered writes and log lines. After it the window is no longer live: it buffers nothing, and is not
// replayed.
func (win *Window) barrier(ctx context.Context) error {
	if !win.live {
		return nil
	}
	if err := win.flush(ctx); err != nil {
		return err
	}
	win.live = false
	for _, line := range win.logs {
		_ = line.handler.Handle(ctx, line.record) // as a Logger does
	}
	win.logs = nil
	return nil
}

// Handler returns a handler that keeps what scripts log until it is certain that their cycle will not be replayed.
func (win *Window) Handler(next slog.Handler) slog.Handler { return bufferedLog{next, win} }

type bufferedLog struct {
	slog.Handler
	window *Window
}

type bufferedRecord struct {
	handler slog.Handler
	record  slog.Record
}

func (h bufferedLog) Handle(ctx context.Context, record slog.Record) error {
	if h.window.live {
		h.window.logs = append(h.window.logs, bufferedRecord{h.Handler, record.Clone()})
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h bufferedLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return bufferedLog{h.Handler.WithAttrs(attrs), h.window}
}

func (h bufferedLog) WithGroup(name string) slog.Handler {
	return bufferedLog{h.Handler.WithGroup(name), h.window}
}

// IsReplaying reports whether the cycle in hand has run before, so that its write may have been sent with other values.
func (win *Window) IsReplaying() bool { return win.replaying }

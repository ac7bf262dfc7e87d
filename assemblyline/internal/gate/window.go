package gate

import (
	"context"
	"log/slog"
	"slices"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
)

// ErrReplay unwinds to the driver of a window, which runs its cycles again one write at a time.
const ErrReplay errs.Control = "a batch was refused"

const (
	// maxAnswers is the most lookups that are remembered for a replay.
	maxAnswers = 10_000
	// maxLogs bounds the log lines that wait for one long cycle.
	maxLogs = 10_000
)

// window is a run of cycles whose writes are buffered and sent together. If the target refuses one, the cycles are rolled back and
// replayed, with each write sent at once. The window is live for as long as that is possible. So anything that cannot be rolled
// back first calls [Gate.barrier], and the rest of its cycle sends each write at once.
type window struct {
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
	// memos has one for each cycle so far, and cycle is the index of the one in hand.
	memos   []*memo
	cycle   int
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

func (w *window) noteConn(c *Conn) {
	if c.canBuffer {
		w.wanted = true
		w.noUndo = w.noUndo || !c.Undoable()
		w.noTwin = w.noTwin || w.noUndo || !has[ability.Twinner](c.conn)
	}
}

func (w *window) startCycle() {
	if w.open || w.replaying {
		w.cycle++
	}
}

func (w *window) memo(cycle int) *memo {
	for len(w.memos) <= cycle {
		w.memos = append(w.memos, nil)
	}
	if w.memos[cycle] == nil {
		w.memos[cycle] = &memo{}
	}
	return w.memos[cycle]
}

// rememberAnswer keeps a lookup's answer for a replay, if asking again could give another. It reports whether the window has too
// many.
func (w *window) rememberAnswer(c *Conn, link connector.Link, found []connector.Record) (full bool) {
	if !w.live || !w.noUndo || c.repeatable {
		return false
	}
	memo := w.memo(w.cycle)
	memo.answers = append(memo.answers, answer{c, link.String(), c.handOut(found)})
	w.answers++
	return w.answers > maxAnswers
}

func (w *window) recallAnswer(c *Conn, link connector.Link) ([]connector.Record, bool) {
	if !w.replaying {
		return nil, false
	}
	memo := w.memo(w.cycle)
	at := slices.IndexFunc(memo.answers, func(a answer) bool { return a.c.Step == c.Step && a.link == link.String() })
	if at < 0 {
		return nil, false
	}
	found := memo.answers[at].found
	memo.answers = slices.Delete(memo.answers, at, at+1)
	return found, true
}

// recallWrite reports whether the cycle's write was sent before the replay, and if so sets what became of it.
func (w *window) recallWrite(c *Conn, done *outcome) bool {
	if !w.replaying {
		return false
	}
	memo := w.memo(w.cycle)
	sent := memo.sent
	if sent == nil || sent.c.Step != c.Step {
		return false
	}
	memo.sent, *done = nil, sent.outcome
	if sent.err != nil {
		memo.answers = nil // the cycle takes another way from here
	}
	return true
}

// mayBatch reports whether this fiber may depart from one request at a time.
func (g *Gate) mayBatch() bool {
	return (g.Alone || g.inBatch && !g.window.noUndo) && !g.window.replaying && !g.Watcher.WantsTraces() && g.Line.CommitEvery > 1
}

// WantsWindow reports whether any write could be buffered.
func (g *Gate) WantsWindow() bool { return g.window.wanted && !g.Env.DryRun && g.mayBatch() }

// OpenWindow starts to buffer writes. Without varsSaved, the buffering ends before any code that may change a variable.
func (g *Gate) OpenWindow(varsSaved bool) {
	w := &g.window
	w.part, w.sender.refused = g.Begin(), false
	w.open, w.live, w.varsSaved, w.memos, w.cycle, w.answers = true, true, varsSaved, nil, -1, 0
}

// IsLive reports whether the cycles of the open window may yet be replayed.
func (g *Gate) IsLive() bool { return g.window.live }

// CloseWindow makes the window's cycles final, or returns [ErrReplay].
func (g *Gate) CloseWindow() error {
	var err error
	if !g.Unit.Lost() {
		if err = g.barrier(g.Units.Closing); errs.IsControl(err) {
			return err
		}
	}
	w := &g.window
	clear(w.buffer)
	w.setBuffer(w.buffer[:0])
	w.open, w.live, w.logs, w.memos = false, false, nil, nil
	return errs.First(err, g.Keep(w.part), g.Settle())
}

// StartReplay takes back the window's cycles. They must then be run again in order, and [Gate.EndReplay] called.
func (g *Gate) StartReplay() error {
	w := &g.window
	g.parts[w.part].buffered = 0
	err := g.undo(w.part, unit.Replay)
	w.open, w.live, w.replaying, w.buffer, w.logs, w.cycle = false, false, true, nil, nil, -1
	w.sender.refused, w.sender.sent = false, 0
	g.forgetLookups()
	return err
}

// EndReplay counts the writes that were in flight when the run stopped, and landed.
func (g *Gate) EndReplay() {
	w := &g.window
	for _, memo := range w.memos[min(w.cycle+1, len(w.memos)):] {
		if memo != nil && memo.sent != nil && memo.sent.made {
			g.made(g.Units.Closing, &memo.sent.write)
		}
	}
	w.replaying, w.memos = false, nil
}

// Admit gets ready for code or a step with those effects, so that batching does not show.
func (g *Gate) Admit(ctx context.Context, effects code.Effects) error {
	if effects&code.Opaque != 0 {
		g.forgetLookups()
	}
	if w := &g.window; w.live && (effects&code.Impure != 0 || effects&code.ChangesVars != 0 && !w.varsSaved || len(w.logs) > maxLogs) {
		return g.barrier(ctx)
	}
	return nil
}

// barrier flushes the buffered writes and log lines. After it the window is no longer live: it buffers nothing, and is not
// replayed.
func (g *Gate) barrier(ctx context.Context) error {
	w := &g.window
	if !w.live {
		return nil
	}
	if err := g.flush(ctx); err != nil {
		return err
	}
	w.live = false
	for _, line := range w.logs {
		_ = line.handler.Handle(ctx, line.record) // as a Logger does
	}
	w.logs = nil
	return nil
}

// Handler returns a handler that keeps what scripts log until it is certain that their cycle will not be replayed.
func (g *Gate) Handler(next slog.Handler) slog.Handler { return bufferedLog{next, &g.window} }

type bufferedLog struct {
	slog.Handler
	window *window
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

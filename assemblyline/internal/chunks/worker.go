package chunks

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/assemblyline/internal/validate"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/convert"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/textblock"
	"github.com/loopline/loopline/parsers"
)

// errLeft leaves an entry to an ordinary cycle, as any other error does.
var errLeft = errors.New("the entry needs a cycle of its own")

// worker runs one chunk at a time. Only simple code sees its entries, which keeps none, so it uses them again for each row.
type worker struct {
	runner *Runner
	feed   *program.Step
	scope  hooks.Scope
	// copiesInput means that a step may change the feed's entry, which an ordinary cycle may yet need as it came.
	copiesInput      bool
	input, work, row entry.Entry
	// encoders go by the documents, and jumps by the steps' IDs.
	encoders []parsers.Encoder
	jumps    []*program.Jump
	marks    source.MarkColumns

	chunk *Chunk
	at    *program.Step
	place *connector.Place
	// writes are those of the entry in hand.
	writes []write
}

// write is a step's row, which starts at an offset in its part.
type write struct{ step, part, start int }

func newWorker(r *Runner) *worker {
	w := &worker{runner: r, feed: r.reading.Step, jumps: make([]*program.Jump, len(r.line.Steps))}
	w.scope = hooks.Scope{Vars: r.vars, Engine: scripting.State{Texts: new(textblock.Block), Settle: w.settle, NoRuntime: true}}
	w.copiesInput = r.line.Usage.Effects != 0 || r.line.ChangesWork && w.feed.Map.IsIdentity()
	return w
}

func (w *worker) run(ctx context.Context, c *Chunk) {
	w.chunk = c
	defer func() {
		_ = recover() // the entry's own cycle meets the panic again, and reports it
		for _, undone := range slices.Backward(w.writes) {
			part := &c.Parts[undone.part]
			part.Records = part.Records[:undone.start]
		}
		w.writes = w.writes[:0]
	}()
	for i := range c.arrivals {
		err := w.receive(ctx, &c.arrivals[i])
		if err == nil {
			err = w.steps(ctx, w.runner.line.Root.Body)
		}
		switch jump, _ := err.(*program.Jump); { //nolint:errorlint // a jump is never wrapped
		case err == nil, jump != nil && jump.Kind == program.EndCycle:
		case jump != nil && jump.Kind == program.SkipCycle:
			c.Skipped++ // its rows stay, as a file has no undo
		default:
			return
		}
		c.Cycles++
		for _, done := range w.writes {
			c.Added[done.step]++
			c.Parts[done.part].Count++
		}
		w.writes = w.writes[:0]
	}
}

// receive makes conn and work.
func (w *worker) receive(ctx context.Context, next *source.Arrival) error {
	e := next.Entry
	if next.Err != nil || next.Progress != nil || e == nil || e.Operation != "" || e.Partial || redact.HasSecret(e) {
		return errLeft
	}
	if w.teachesMark(next) {
		return errLeft
	}
	if w.copiesInput {
		layout, values := e.Row()
		if layout == nil {
			return errLeft
		}
		copy(w.input.Reset(layout), values)
		w.input.Plain = e.Plain
		e = &w.input
	}
	w.at, w.place, w.scope.Conn, w.scope.Work = w.feed, &next.Place, e, e
	if w.feed.Map.IsIdentity() {
		return nil
	}
	blank, _ := w.feed.Blank.Row()
	w.work.Reset(blank)
	w.scope.Work = &w.work
	return w.feed.Map.IntoWork(ctx, &w.scope)
}

func (w *worker) steps(ctx context.Context, steps []*program.Step) (err error) {
	for _, s := range steps {
		w.at = s
		switch s.Verb {
		case program.Set:
			err = s.Map.IntoWork(ctx, &w.scope)
		case program.Script:
			err = w.script(ctx, s)
		case program.Validate:
			err = validate.Check(ctx, s.Rules, &w.scope, nil)
		case program.Add:
			err = w.add(ctx, s)
		default:
			err = w.branch(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) script(ctx context.Context, s *program.Step) error {
	err := s.Script.Code.Run(ctx, &w.scope)
	signal, ok := err.(hooks.Signal) //nolint:errorlint // simple code wraps none
	if !ok {
		return err
	}
	if last := w.jumps[s.ID]; last == nil || last.Signal != signal {
		if w.jumps[s.ID], err = w.runner.line.Resolve(s, signal); err != nil {
			return err
		}
	}
	return w.jumps[s.ID]
}

func (w *worker) branch(ctx context.Context, s *program.Step) error {
	value, err := s.Expr.Eval(ctx, &w.scope)
	if err != nil {
		return err
	}
	steps, _, err := s.Choose(value)
	if err == nil {
		err = w.steps(ctx, steps)
	}
	if jump, _ := err.(*program.Jump); jump != nil && jump.Kind == program.Leave && jump.Target == s { //nolint:errorlint // it is never wrapped
		return nil
	}
	return err
}

func (w *worker) add(ctx context.Context, s *program.Step) error {
	at := w.runner.documentOf[s.ID]
	encoder := w.encoder(at)
	// A map may give a secret another name, and the file must then be made private.
	if encoder == nil || !s.Map.IsIdentity() && redact.HasSecret(w.scope.Work) {
		return errLeft
	}
	e, err := w.build(ctx, s.Map)
	if err != nil {
		return err
	}
	part := &w.chunk.Parts[at]
	if len(part.Records) > partBytes {
		return errLeft
	}
	records, err := encoder.Append(part.Records, e)
	if err != nil {
		return err
	}
	w.writes = append(w.writes, write{s.ID, at, len(part.Records)})
	part.Records, part.Step = records, s
	return nil
}

func (w *worker) build(ctx context.Context, m *mapping.Map) (built *entry.Entry, err error) {
	if m.IsIdentity() {
		return w.scope.Work, nil
	}
	conn := w.scope.Conn
	if m.MayBuildIn() {
		err = m.BuildIn(ctx, &w.scope, &w.row)
	} else {
		err = m.Build(ctx, &w.scope, false)
	}
	built, w.scope.Conn = w.scope.Conn, conn
	return built, err
}

// encoder returns nil for no document, and for one that has no encoder.
func (w *worker) encoder(document int) parsers.Encoder {
	if document < 0 {
		return nil
	}
	for len(w.encoders) <= document {
		w.encoders = append(w.encoders, nil)
	}
	if w.encoders[document] == nil {
		w.encoders[document] = w.runner.documents[document].NewEncoder()
	}
	return w.encoders[document]
}

// teachesMark reports whether a row is the first to show a column's decimal mark, which must be noted in the rows' order.
func (w *worker) teachesMark(row *source.Arrival) bool {
	if r := w.runner.reading; r.LearnsMarks {
		for _, cell := range w.marks.Unknown(r, row.Place.Source, row.Entry) {
			if convert.ShowsMark(cell) {
				return true
			}
		}
	}
	return false
}

// settle reads a number by its column's decimal mark, once that is known for good. Until then, the order of the rows matters.
func (w *worker) settle(item string, value entry.Value, kind entry.Kind) (entry.Value, error) {
	if !convert.MayHaveMark(value) || w.place.Line <= 0 {
		return value, nil
	}
	column := w.runner.reading.Marks.Of(source.MarkKey{File: w.place.Source, Item: item, Step: w.at.ID})
	if !column.Knows() {
		return value, errLeft
	}
	return column.Settle(value, kind == entry.KindInt)
}

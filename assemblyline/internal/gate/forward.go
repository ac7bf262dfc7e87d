package gate

import (
	"context"
	"log/slog"

	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
)

// These pass calls on to the gate's fields.

func (g *Gate) NoRedo() { g.Cycle.NoRedo() }

func (g *Gate) Irreversible() bool { return g.Cycle.Irreversible() }

func (g *Gate) SetIrreversible(irreversible bool) { g.Cycle.SetIrreversible(irreversible) }

func (g *Gate) Begin() unit.Part { return g.Parts.Begin() }

func (g *Gate) Keep(ended unit.Part) error { return g.Parts.Keep(ended) }

func (g *Gate) Skip(ctx context.Context, ended unit.Part) error { return g.Parts.Skip(ctx, ended) }

func (g *Gate) Fail(ctx context.Context, ended unit.Part) error { return g.Parts.Fail(ctx, ended) }

func (g *Gate) Settle() error { return g.Parts.Settle() }

func (g *Gate) HasUncommitted() bool { return g.Parts.HasUncommitted() }

func (g *Gate) WantsWindow() bool { return g.Window.IsWanted() }

func (g *Gate) OpenWindow(varsSaved bool) { g.Window.Open(varsSaved) }

func (g *Gate) IsLive() bool { return g.Window.IsLive() }

func (g *Gate) CloseWindow() error { return g.Window.Close() }

func (g *Gate) StartReplay() error { return g.Window.StartReplay() }

func (g *Gate) EndReplay() { g.Window.EndReplay() }

func (g *Gate) Handler(next slog.Handler) slog.Handler { return g.Window.Handler(next) }

func (g *Gate) IsReplaying() bool { return g.Window.IsReplaying() }

func (g *Gate) StartBatch() (end func()) { return g.Lookups.StartBatch() }

func (g *Gate) TakeTurnsOnKeys() { g.Keys.TakeTurns() }

func (g *Gate) Exclusively(ctx context.Context, c *Conn, step func(context.Context) error) error {
	return g.Keys.Exclusively(ctx, c, step)
}

func (g *Gate) Document(s *program.Step) ability.Document { return g.Output.Document(s) }

func (g *Gate) Splice(document ability.Document, records []byte, count int) error {
	return g.Output.Splice(document, records, count)
}

func (g *Gate) CountSpliced(s *program.Step, rows int) { g.Output.CountSpliced(s, rows) }

func (g *Gate) Move(ctx context.Context, s *program.Step, from, to string) error {
	return g.Mover.Move(ctx, s, from, to)
}

func (g *Gate) UncountUnmadeMoves() { g.Mover.UncountUnmade() }

func (g *Gate) Publish(well bool) (err error) { return g.Records.Publish(well) }

func (g *Gate) Open(ctx context.Context, s *program.Step, settings connector.Connector, params []entry.Value) (*Conn, error) {
	return g.Conns.Open(ctx, s, settings, params)
}

func (g *Gate) Close(ctx context.Context, c *Conn, before, closeReading func() error) error {
	return g.Conns.Close(ctx, c, before, closeReading)
}

func (g *Gate) Target(ctx context.Context, c *Conn) (*leavers.Target, error) {
	return g.Conns.Target(ctx, c)
}

func (g *Gate) Finder(ctx context.Context, c *Conn) (*Conn, error) { return g.Conns.Finder(ctx, c) }

func (g *Gate) Idle() { g.Lookups.Forget() }

// IsSimulated is [dryrun.IsSimulated].
func IsSimulated(id string) bool { return dryrun.IsSimulated(id) }

func (g *Gate) Conn(s *program.Step) *Conn { return g.Conns.Of(s) }

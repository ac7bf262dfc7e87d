package exec

import (
	"context"

	"github.com/loopline/loopline/internal/ability"
)

// takeUpStagedLeavers enters in the registers the leavers that a line's test says an earlier run has marked.
func (l lifecycle) takeUpStagedLeavers(ctx context.Context) error {
	for s, register := range l.registers {
		stager, ok := s.Connector.(ability.LeaverStager)
		if !ok || len(stager.Leavers()) == 0 {
			continue
		}
		conn, err := l.connections().openWith(ctx, s, nil)
		if err != nil {
			return err
		}
		target, err := l.gate.Conns.Target(ctx, conn)
		if err != nil {
			return err
		}
		for _, staged := range stager.Leavers() {
			leaver := target.NewLeaver(l.began.Add(-staged.Age))
			leaver.Marked = s.Prune.Set.Targets()
			register.Put(l.gate.Unit, target.NameOf(ctx, staged.Record, false), leaver)
		}
	}
	return nil
}

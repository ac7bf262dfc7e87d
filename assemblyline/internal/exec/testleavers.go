package exec

import (
	"context"

	"github.com/loopline/loopline/internal/ability"
)

// registerTestLeavers records the entries that a line's test gives with $marked, as if an earlier run had marked them.
func (l lifecycle) registerTestLeavers(ctx context.Context) error {
	for s, register := range l.registers {
		seeder, ok := s.Connector.(ability.LeaverSeeder)
		if !ok || len(seeder.Leavers()) == 0 {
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
		for _, seed := range seeder.Leavers() {
			leaver := target.NewLeaver(l.began.Add(-seed.Age))
			leaver.Marked = s.Prune.Set.Targets()
			register.Put(l.gate.Unit, target.NameOf(ctx, seed.Record, false), leaver)
		}
	}
	return nil
}

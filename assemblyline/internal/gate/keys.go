package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/keylock"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
)

// Keys keeps other threads, elements and workers from writing an entry between a step's lookup and its write.
type Keys struct {
	*common
	ring keylock.Ring
}

// TakeTurns makes the fiber one of several threads.
func (k *Keys) TakeTurns() { k.ring = k.locks.NewRing() }

// Exclusively runs a step that writes by what it finds, so that no other thread or element writes that entry in between.
func (k *Keys) Exclusively(ctx context.Context, c *Conn, step func(context.Context) error) error {
	if k.ring.HasRivals() {
		defer k.ring.ReleaseUnwritten(k.ring.Mark())
	}
	if !c.Undoable() || !k.Unit.TakesTurns() {
		return step(ctx)
	}
	return k.Unit.InOneTurn(ctx, func() error { return step(ctx) })
}

func (k *Keys) lockWriter(ctx context.Context, traits connector.Traits) error {
	if !k.ring.HasRivals() || !traits.OneWriter {
		return nil
	}
	k.ring.Wrote() // even a write that is refused may leave the system locked
	return k.ring.Lock(ctx, keylock.OneWriter)
}

// beforeFind locks what a step that writes is about to look up.
func (k *Keys) beforeFind(ctx context.Context, c *Conn, link connector.Link) error {
	switch {
	case !c.Step.Writes():
		return nil
	case k.OnWorker:
		return k.CheckUnique(ctx, c)
	case !k.ring.HasRivals():
		return nil
	case c.Traits.OneWriter:
		return k.ring.Lock(ctx, keylock.OneWriter)
	}
	var keys []string
	err := k.WithRules(ctx, c, func(ctx context.Context) error {
		for _, group := range link {
			prefix := c.system
			for _, criterion := range group {
				prefix += "\x00" + strings.ToLower(criterion.Attribute)
			}
			for _, key := range c.Rules.GroupKeys(ctx, group) {
				keys = append(keys, prefix+"\x00"+key)
			}
		}
		return nil
	})
	slices.Sort(keys)
	for i := 0; err == nil && i < len(keys); i++ {
		err = k.ring.Lock(ctx, keys[i])
	}
	return err
}

// CheckUnique refuses a target to which two workers could add one key. They share no locks, so the target or by must see to that.
func (k *Keys) CheckUnique(ctx context.Context, c *Conn) error {
	if c.unique || !c.Step.Updates() || k.Line.Split.Expr != nil || k.Line.Split.Fibers.Processes == 1 {
		return nil
	}
	if keyed, ok := c.conn.(connector.Keyed); ok {
		for _, group := range equalities(c.Step) {
			err := k.WithRules(ctx, c, func(ctx context.Context) (err error) {
				c.unique, err = keyed.Unique(ctx, group)
				return err
			})
			if c.unique || err != nil {
				return err
			}
		}
	}
	return errs.Fatal(errors.New("the target has no unique key on " + strings.Join(c.Step.Link.Attributes, ", ") +
		", so two workers could add one entry twice: give it one, or give flowControl a by with the link's value"))
}

// equalities returns, for each group of a step's link, the attributes that it asks to be equal.
func equalities(s *program.Step) (groups [][]string) {
	for _, group := range s.Link.Groups {
		var attributes []string
		for _, criterion := range group {
			if criterion.Operator == connector.Equals {
				attributes = append(attributes, criterion.Attribute)
			}
		}
		groups = append(groups, attributes)
	}
	return groups
}

package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// comeback is a marked leaver whom a cycle has linked again. It is nil for any other entry, and its methods then do nothing.
type comeback struct {
	operation
	name   leavers.Name
	leaver *leavers.Leaver
	// restored has the attributes that prune.restore has set.
	restored []string
}

// comebackOf returns nil unless the step remembers the record as a leaver.
func (o operation) comebackOf(ctx context.Context, record connector.Record) (*comeback, error) {
	if o.step.Prune == nil || o.registers[o.step].IsEmpty() {
		return nil, nil
	}
	target, err := o.gate.Conns.Target(ctx, o.conn)
	if err != nil {
		return nil, err
	}
	var name leavers.Name
	var leaver *leavers.Leaver
	err = o.gate.WithRules(ctx, o.conn, func(ctx context.Context) error {
		name, leaver = o.registers[o.step].Find(ctx, target, record)
		return nil
	})
	if leaver == nil {
		return nil, err
	}
	return &comeback{operation: o, name: name, leaver: leaver}, err
}

// restore adds prune.restore to what the step's map has put into scope.Conn.
func (c *comeback) restore(ctx context.Context, record connector.Record) error {
	if c == nil || c.step.Prune.Restore == nil {
		return nil
	}
	leaver, prune := c.leaver, c.step.Prune
	if len(leaver.Marking) > 0 {
		work, conn := c.scope.Work, c.scope.Conn
		unmade, err := c.markOf(ctx, record)
		c.scope.Work, c.scope.Conn = work, conn
		if err != nil {
			return err
		}
		leaver = leaver.Settled(unmade)
	}
	if len(leaver.Marked) == 0 {
		return nil
	}
	err := c.evalMap(ctx, prune.Restore, func(name string, value entry.Value) {
		// Where prune.set found its value there already, as in an account that was disabled by hand, there is nothing to undo.
		if code.HasName(leaver.Marked, name) || !code.HasName(prune.Set.Targets(), name) {
			c.scope.Conn.Set(name, value)
			c.restored = append(c.restored, name)
		}
	})
	if err != nil {
		return fmt.Errorf("prune: restore: %w", err)
	}
	return nil
}

// policyOver returns the policies of the step's map, but for what prune.restore has set.
func (c *comeback) policyOver(m *mapping.Map) func(name string) diff.Policy {
	return func(name string) diff.Policy {
		if c != nil && code.HasName(c.restored, name) {
			return c.step.Prune.Restore.Policy(name)
		}
		return m.Policy(name)
	}
}

// done forgets the leaver, once the entry has been written or needed no change.
func (c *comeback) done() {
	if c != nil {
		c.registers[c.step].PutAfter(c.gate.Unit, c.name, nil, c.conn.Survival())
	}
}

// forgetNamesake is called for a new entry. It must not inherit the mark of one that somebody has deleted.
func (o operation) forgetNamesake(ctx context.Context, added *entry.Entry) error {
	namesake, err := o.comebackOf(ctx, connector.Record{Entry: added})
	namesake.done()
	return err
}

// markOf returns the edits that prune.set would make to an entry, and leaves their values in scope.Conn. An attribute that
// cannot be read back is written only along with others, since it cannot show whether the entry is marked.
func (o operation) markOf(ctx context.Context, record connector.Record) ([]connector.Edit, error) {
	set := o.step.Prune.Set
	o.scope.Current, o.scope.Work = record.Entry, record.Entry.Clone()
	if err := o.build(ctx, set, true); err != nil {
		return nil, fmt.Errorf("prune: %s: %w", record.Place, err)
	}
	change, err := o.compare(ctx, set.Policy, record)
	isReadable := func(name string) bool {
		rule, _ := o.conn.Rules.For(ctx, name) // compare has reported its error
		return !rule.WriteOnly
	}
	if slices.ContainsFunc(set.Targets(), isReadable) && !slices.ContainsFunc(change.Edits, func(e connector.Edit) bool { return isReadable(e.Name) }) {
		return nil, err
	}
	return change.Edits, err
}

package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// pruneScopes lists what the run's pruning steps have visited. It is safe for concurrent use.
type pruneScopes struct {
	mu    sync.Mutex
	byKey map[string]*pruneScope
	all   []*pruneScope
}

// pruneScope is the part of a target that one step reaches with one set of params.
type pruneScope struct {
	step   *program.Step
	params []entry.Value
	// keys has the links that were looked for. An entry that answers to one is spared, even if its ID has changed since.
	keys delta.Links
}

func (p *pruneScopes) visit(s *program.Step, params []entry.Value) *pruneScope {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := string(entrycodec.AppendValue([]byte(s.Label), entry.List(params...)))
	scope := p.byKey[key]
	if scope == nil {
		if p.byKey == nil {
			p.byKey = map[string]*pruneScope{}
		}
		scope = &pruneScope{step: s, params: params}
		p.byKey[key], p.all = scope, append(p.all, scope)
	}
	return scope
}

func (f *fiber) visitScope(ctx context.Context, c *connection, link connector.Link) error {
	if c.scope == nil {
		c.scope = f.scopes.visit(c.step, c.params)
	}
	if !c.step.Link.IsKey || len(link) == 0 {
		return nil
	}
	return f.withRules(ctx, c, func(ctx context.Context) error {
		if key, ok := c.rules.LinkKey(ctx, link); ok {
			c.scope.keys.Add(delta.FingerprintOf("", key))
		}
		return nil
	})
}

// linkWatch is how things stood when a cycle or an iteration began.
type linkWatch struct {
	troubles int
	linked   []int
}

// noteTrouble records something that may keep an entry from being linked.
func (f *fiber) noteTrouble(cause error) {
	f.this.troubles++
	f.this.trouble = cause
}

func (f *fiber) watchLinks(around *program.Step) linkWatch {
	watch := linkWatch{troubles: f.this.troubles}
	for _, s := range around.Pruners {
		watch.linked = append(watch.linked, f.tally.steps[s.ID].linked)
	}
	return watch
}

// checkLinks withholds the deletes of each step that did not link in a cycle or an iteration that had trouble.
func (f *fiber) checkLinks(around *program.Step, watch linkWatch) {
	for i, s := range around.Pruners {
		if counts := &f.tally.steps[s.ID]; f.this.troubles > watch.troubles && counts.linked == watch.linked[i] && counts.withheld == "" {
			counts.withhold("deletes were withheld because an entry was not linked, after "+f.this.trouble.Error(), false)
		}
	}
}

// withholdPrunes withholds the deletes of every step that depends on a complete read by that feed or loop.
func (f *fiber) withholdPrunes(source *program.Step, reason string, deliberately bool) {
	if source.Verb == program.Iterate {
		source = f.line.Root
	}
	for _, s := range source.Pruners {
		f.tally.steps[s.ID].withhold("deletes were withheld because "+reason, deliberately)
	}
}

// leftover is an entry that no cycle linked to.
type leftover struct {
	scope  *pruneScope
	id     delta.Fingerprint
	change connector.Change
}

// keepWithParents notes that an entry of a tree stays, and so must all those above it.
func keepWithParents(kept map[delta.Fingerprint]bool, c *connection, tree connector.Tree, id string) {
	for ; id != "" && !kept[delta.FingerprintOf(c.system, id)]; id = tree.Parent(id) {
		kept[delta.FingerprintOf(c.system, id)] = true
	}
}

// prune finds all the leftovers, lets every guard have its say, and only then deletes or modifies them.
func (f *fiber) prune(ctx context.Context) error {
	var leftovers []leftover
	containers := map[delta.Fingerprint]bool{}
	for _, s := range f.line.Root.Pruners {
		if f.tally.steps[s.ID].withheld != "" {
			continue
		}
		f.at = s
		err := f.apart(ctx, s, func() error {
			found, err := f.findLeftovers(ctx, s, containers)
			// What a later step writes may refer to what an earlier one does, so it goes first.
			leftovers = append(found, leftovers...)
			return err
		})
		if err != nil {
			return err
		}
	}
	// A later step may have found an entry that stays inside one of an earlier step's leftovers.
	return f.pruneAll(ctx, withoutContainers(leftovers, containers))
}

func withoutContainers(leftovers []leftover, containers map[delta.Fingerprint]bool) []leftover {
	return slices.DeleteFunc(leftovers, func(l leftover) bool { return containers[l.id] })
}

// pruneAll makes the changes. Several steps may reach one entry, and each has worked out its change from the entry as it was.
func (f *fiber) pruneAll(ctx context.Context, leftovers []leftover) error {
	gone, edited := map[delta.Fingerprint]bool{}, map[delta.Fingerprint][]string{}
	for _, next := range leftovers {
		if err := f.interrupted(ctx); err != nil {
			return err
		}
		outdated := slices.ContainsFunc(next.change.Edits, func(edit connector.Edit) bool { return code.HasName(edited[next.id], edit.Name) })
		if gone[next.id] || outdated {
			continue
		}
		id, err := f.pruneOne(ctx, next)
		if err != nil {
			return unlessEndOfRun(err)
		}
		gone[next.id] = id != next.change.Target.ID
		for _, edit := range next.change.Edits {
			edited[next.id] = append(edited[next.id], edit.Name)
		}
		f.group.add(f.line.CommitAfter)
		if err := f.commitIfDue(ctx); err != nil {
			return err
		}
	}
	return nil
}

// findLeftovers also adds to containers the entries that hold those which stay.
func (f *fiber) findLeftovers(ctx context.Context, s *program.Step, containers map[delta.Fingerprint]bool) ([]leftover, error) {
	if s.Params == nil {
		f.scopes.visit(s, nil)
	}
	var leftovers []leftover
	entries, seen := 0, map[delta.Fingerprint]bool{}
	for _, scope := range f.scopes.all {
		if scope.step != s {
			continue
		}
		c, err := f.connectWith(ctx, s, scope.params)
		if err != nil {
			return nil, err
		}
		tree, isTree := c.conn.(connector.Tree)
		if isTree {
			keepWithParents(containers, c, tree, tree.Base())
		}
		err = f.scan(ctx, c, func(record connector.Record) error {
			if isTree && record.ID == tree.Base() {
				return nil
			}
			entries++
			if f.isLinked(c, record.ID) || scope.wasSought(ctx, c, record.Entry) {
				if isTree {
					keepWithParents(containers, c, tree, tree.Parent(record.ID))
				}
				return nil
			}
			id := delta.FingerprintOf(c.system, record.ID)
			if seen[id] {
				return nil
			}
			change, err := f.pruning(ctx, c, record)
			if change.Operation == entry.Delete || len(change.Edits) > 0 {
				leftovers = append(leftovers, leftover{scope, id, change})
			}
			seen[id] = true
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	leftovers = withoutContainers(leftovers, containers)
	counts := &f.tally.steps[s.ID]
	if !f.DryRun {
		entries = max(entries-counts.Added, len(leftovers))
	}
	// A child's ID is longer than its parent's, and it must go first.
	slices.SortStableFunc(leftovers, func(a, b leftover) int { return cmp.Compare(len(b.change.Target.ID), len(a.change.Target.ID)) })
	return leftovers, f.guard(s.Prune.Guard, len(leftovers), entries, counts.linked == 0)
}

func (p *pruneScope) wasSought(ctx context.Context, c *connection, e *entry.Entry) bool {
	return c.step.Link.IsKey && slices.ContainsFunc(c.rules.EntryKeys(ctx, c.step.Link.Attributes, e), func(key string) bool {
		return p.keys.Has(delta.FingerprintOf("", key))
	})
}

// scan visits every entry in a connection's scope. Anything short of all of them is an error.
func (f *fiber) scan(ctx context.Context, c *connection, visit func(connector.Record) error) error {
	return f.use(ctx, c, reads, func(ctx context.Context) (err error) {
		iterator, err := c.conn.(connector.Iterable).Iterate(ctx)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, iterator.Close()) }()
		for {
			record, err := iterator.Next(ctx)
			switch {
			case err == io.EOF: //nolint:errorlint // one that wraps it comes from a source that was cut off
				return nil
			case err != nil:
				return fmt.Errorf("prune could not read the whole target: %w", err)
			case record.Entry == nil || f.DryRun && !f.simulated.Revise(c.view(), record):
				continue
			case record.ID == "":
				return errors.New("prune needs the connector to give each entry an ID")
			}
			if err := visit(record); err != nil {
				return err
			}
		}
	})
}

// pruning returns what becomes of a leftover.
func (f *fiber) pruning(ctx context.Context, c *connection, record connector.Record) (connector.Change, error) {
	set := c.step.Prune.Set
	if set == nil {
		return connector.Change{Operation: entry.Delete, Target: record}, nil
	}
	f.scope.Current = record.Entry
	if err := f.build(ctx, set, true); err != nil {
		return connector.Change{}, fmt.Errorf("prune: %s: %w", record.Place, err)
	}
	change, err := f.compare(ctx, c, set, record)
	change.Reply = false
	return change, err
}

// pruneOne makes one change, which fails alone as a cycle does. After a modify, it returns the ID that the entry then has.
func (f *fiber) pruneOne(ctx context.Context, next leftover) (string, error) {
	var result connector.Record
	s, target := next.scope.step, next.change.Target
	err := f.apart(ctx, s, func() error {
		f.at, f.trail, f.scope.Current = s, append(f.trail, spot{place: target.Place}), target.Entry
		c, err := f.connectWith(ctx, s, next.scope.params)
		if err == nil && next.change.Operation == entry.Delete {
			err = f.remove(ctx, c, nil, target)
		} else if err == nil {
			result, err = f.write(ctx, c, next.change)
		}
		return f.offer(ctx, s, err)
	})
	if isFailure(err) && ctx.Err() == nil {
		f.tally.failed++
		f.this.item = &item{arrival: arrival{Record: target}}
		err = f.recordFailure(err, true)
	}
	return result.ID, firstOf(err, f.finishEffects())
}

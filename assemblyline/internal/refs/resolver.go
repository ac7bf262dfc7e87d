// Package refs finds the entries that a map's ref means, and keeps what the end of the run needs to put a reference right.
//
// The [Resolver] remembers answers, and hears of every write that may outdate one. A [Journal] keeps a [Note] of each use.
package refs

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Resolver has what a run knows of the entries that its refs may mean. It is safe for concurrent use.
type Resolver struct {
	// links has each list of attributes that some ref looks for.
	links [][]string
	// holders has the steps whose entries may wait for a ref.
	holders []*program.Step
	// log is nil if the run passes on every row, since their notes then show each reference.
	log *RenameLog

	mu sync.Mutex
	// watched has the attributes that refs look for or take, and taken only the latter.
	watched, taken []string
	indexes        map[indexName]*index
	// now counts the writes that may have changed an answer. entries and keys have the count at the last one for each.
	now     int
	entries map[place]int
	keys    map[linkKey]int
	// moves counts the writes after which an answer that was given may be wrong.
	moves int
	// renamed has the run's renames in order, without its deletes.
	renamed []Rename
	// deleted has the keys of the deleted entries, by the link of each step that has a ref.
	deleted map[holderKey]bool
}

var _ gate.Observer = (*Resolver)(nil)

// place is an entry of a system.
type place struct{ system, id string }

// linkKey is the values that a link asks of a system. link is its place in [Resolver.links].
type linkKey struct {
	system string
	link   int
	key    string
}

// holderKey is the values that a step's own link asks of a system.
type holderKey struct {
	step        *program.Step
	system, key string
}

// NewResolver returns the resolver for one run of a line. log may be nil.
func NewResolver(line *program.Line, log *RenameLog) *Resolver {
	r := &Resolver{log: log, deleted: map[holderKey]bool{}}
	for _, s := range line.Steps {
		if s.Supplied.Refers && s.Link != nil {
			r.holders = append(r.holders, s)
		}
		for i := 0; s.Supplied.Refers && i < len(s.Map.Items); i++ {
			if ref := s.Map.Items[i].Ref; ref != nil {
				r.WatchTaken(ref.Take)
				r.watched = code.AppendName(r.watched, ref.Link.Attributes...)
				if r.linkNumber(ref.Link.Attributes) < 0 {
					r.links = append(r.links, ref.Link.Attributes)
				}
			}
		}
	}
	r.indexes, r.entries, r.keys = map[indexName]*index{}, map[place]int{}, map[linkKey]int{}
	return r
}

func (r *Resolver) linkNumber(attributes []string) int {
	return slices.IndexFunc(r.links, func(known []string) bool { return slices.EqualFunc(known, attributes, strings.EqualFold) })
}

// Forget drops all the answers, as others may change the targets while a feed waits. With writes set it drops what it has heard
// of the run's own too, which a dry run still needs. The resolver may be nil.
func (r *Resolver) Forget(writes bool) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, x := range r.indexes {
		*x = index{}
	}
	if writes {
		r.entries, r.keys, r.deleted = map[place]int{}, map[linkKey]int{}, map[holderKey]bool{}
		r.renamed = nil
	}
}

// Moves counts the writes so far that may have made a reference wrong, such as renames and deletes.
func (r *Resolver) Moves() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.moves
}

// HasDeleted reports whether the run has deleted the entry that a step's link found.
func (r *Resolver) HasDeleted(ctx context.Context, g *gate.Gate, c *gate.Conn, link connector.Link) (deleted bool, err error) {
	err = g.WithRules(ctx, c, func(ctx context.Context) error {
		key, isKey := c.Rules.LinkKey(ctx, link)
		r.mu.Lock()
		defer r.mu.Unlock()
		deleted = isKey && r.deleted[holderKey{c.Step, c.System(), key}]
		return nil
	})
	return deleted, err
}

// BeforeWrite logs renames, and keeps other fibers from relying on an answer that the write is about to change.
func (r *Resolver) BeforeWrite(ctx context.Context, g *gate.Gate, c *gate.Conn, change connector.Change) {
	logs := r.log != nil && change.Operation != entry.Add
	if g.Alone && !logs {
		return
	}
	changed := r.impact(ctx, g, c, change)
	if !g.Alone {
		r.outdate(changed)
	}
	for i := 0; logs && i < len(changed.renames); i++ {
		r.log.add(g.Unit, changed.renames[i])
	}
}

// AfterWrite outdates the answers that the write has changed, and does so again if it is undone.
func (r *Resolver) AfterWrite(ctx context.Context, g *gate.Gate, c *gate.Conn, change connector.Change) {
	changed := r.impact(ctx, g, c, change)
	if changed.entry == nil && changed.keys == nil {
		return
	}
	r.outdate(changed)
	r.mu.Lock()
	for _, rename := range changed.renames {
		if !rename.IsDelete() {
			r.renamed = append(r.renamed, rename)
		}
	}
	for _, key := range changed.deleted {
		r.deleted[key] = true
	}
	r.mu.Unlock()
	g.Unit.Then(unit.Effect{Survives: c.Survival(), Undo: func(*unit.Unit) error {
		r.outdate(changed)
		return nil
	}})
}

// impact is what one write means for the answers.
type impact struct {
	// entry is set if those that have it may be wrong, and keys are the links that may find it now.
	entry   *place
	keys    []linkKey
	renames []Rename
	deleted []holderKey
}

func (r *Resolver) impact(ctx context.Context, g *gate.Gate, c *gate.Conn, change connector.Change) (changed impact) {
	if c.Traits.Stages {
		return changed
	}
	r.mu.Lock()
	watched := r.watched
	r.mu.Unlock()
	// An element that is cancelled before its turn writes nothing.
	_ = g.WithRules(ctx, c, func(ctx context.Context) error {
		after, moves := change.Entry, change.Operation == entry.Delete
		for _, edit := range change.Edits {
			moves = moves || code.HasName(watched, edit.Name) || c.Renames(ctx, edit)
		}
		for i := 0; change.Operation == entry.Delete && i < len(r.holders); i++ {
			for _, key := range c.Rules.EntryKeys(ctx, r.holders[i].Link.Attributes, change.Target.Entry) {
				changed.deleted = append(changed.deleted, holderKey{r.holders[i], c.System(), key})
			}
		}
		if moves {
			changed.renames = r.renamesBy(ctx, c, change)
			changed.entry, after = &place{c.System(), change.Target.ID}, change.Target.Entry.Clone()
			for _, edit := range change.Edits {
				after.Set(edit.Name, edit.New)
			}
		}
		for i := 0; after != nil && i < len(r.links); i++ {
			for _, key := range c.Rules.EntryKeys(ctx, r.links[i], after) {
				changed.keys = append(changed.keys, linkKey{c.System(), i, key})
			}
		}
		return nil
	})
	return changed
}

func (r *Resolver) outdate(changed impact) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.now++
	if changed.entry != nil {
		r.entries[*changed.entry] = r.now
		r.moves++
	}
	for _, key := range changed.keys {
		r.keys[key] = r.now
	}
}

// isCurrent reports whether an answer is still right. The caller holds the mutex.
func (r *Resolver) isCurrent(key linkKey, a answer, tree connector.Tree) bool {
	if r.keys[key] > a.asOf {
		return false
	}
	for i := 0; len(r.entries) > 0 && i < len(a.hits); i++ {
		// An entry moves with any that it lies in.
		for id := a.hits[i].id; id != ""; id = tree.Parent(id) {
			if r.entries[place{key.system, id}] > a.asOf {
				return false
			}
			if tree == nil {
				break
			}
		}
	}
	return true
}

package gate

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mirror"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

const (
	// requestCost and nestedLinkCost are about how many entries a scan reads in the time of one request, and in the time that
	// it takes to guess and look up a link of an inner loop.
	requestCost, nestedLinkCost = 256, 16
	// firstRead is the cost of lookups after which a target is first measured.
	firstRead = 4 * requestCost
	// A mirror has at most so many entries and bytes, and outlasts at most so many writes and so much time.
	mirrorEntries, mirrorBytes, mirrorWrites = 500_000, 64 << 20, 1_000_000
	mirrorAge                                = time.Minute
)

var errNoMirror = errors.New("the target does not fit in memory")

// wholeRead answers a step's links from one scan of its target. The scan is made once the lookups so far have cost as much as it
// will, so it cannot waste more than that.
type wholeRead struct {
	// mirror is nil while there is none.
	mirror *mirror.Mirror
	readAt time.Time
	// exact means that a key which the mirror lacks matches nothing, and that several matches are in order. A directory may
	// match by rules of its own.
	exact   bool
	written writeSet
	// cost is that of the lookups since the last mirror, and tried what it was at the last attempt.
	cost, tried int
	// unfit means that the target is too large, or cannot be read whole.
	unfit bool
}

// writeSet has the hashes of the keys and IDs that a step has written. A collision only costs a lookup.
type writeSet map[uint64]struct{}

func (s writeSet) add(key string, change *connector.Change) {
	s[xxhash.Sum64String(key)] = struct{}{}
	if change.Operation != entry.Add {
		s[xxhash.Sum64String(change.Target.ID)] = struct{}{}
	}
}

func (s writeSet) has(text string) bool {
	_, ok := s[xxhash.Sum64String(text)]
	return ok
}

// outdates reports whether an answer that was got before the writes may be wrong.
func (s writeSet) outdates(key string, found []connector.Record) bool {
	return len(s) > 0 && (s.has(key) || slices.ContainsFunc(found, func(r connector.Record) bool { return s.has(r.ID) }))
}

func (w *wholeRead) answer(link connector.Link, key string) (found []connector.Record, known bool) {
	// A database may hold one time in several spellings, which only it knows.
	if w.mirror == nil || slices.ContainsFunc(link[0], func(c connector.Criterion) bool { return c.Values.Kind() == entry.KindTime }) {
		return nil, false
	}
	found = w.mirror.Find(key)
	return found, (w.exact || len(found) == 1) && !w.written.outdates(key, found)
}

// knows reports whether the mirror will probably have the answer for a key.
func (w *wholeRead) knows(key string) bool {
	return w.mirror != nil && (w.exact || w.mirror.HasOne(key)) && !w.written.has(key)
}

func (w *wholeRead) outdate(key string, change *connector.Change) {
	// A directory may take a deleted entry's name out of others.
	if len(w.written) > mirrorWrites || change.Operation == entry.Delete && !w.exact {
		w.drop()
	}
	if w.mirror != nil {
		w.written.add(key, change)
	}
}

func (w *wholeRead) drop() {
	if w.mirror != nil {
		w.mirror, w.written, w.cost = nil, nil, 0
	}
}

// expire drops a mirror that others may have outdated for too long.
func (w *wholeRead) expire() {
	if w.mirror != nil && time.Since(w.readAt) > mirrorAge {
		w.drop()
	}
}

// readIfDue reads the target if the lookups have cost enough, and it is small enough for that cost.
func (l *Lookups) readIfDue(ctx context.Context, c *Conn) error {
	w := &c.whole
	finder, ok := c.conn.(connector.WholeFinder)
	if !ok || !l.Alone || w.mirror != nil || w.unfit {
		return nil
	}
	most := min(w.cost, mirrorEntries)
	if w.tried == 0 && l.linksToAll(c.Step) {
		most = mirrorEntries
	} else if w.cost < max(firstRead, 2*w.tried) {
		return nil
	}
	w.tried = max(w.cost, 1)
	copied, whole, attributes, began := &mirror.Mirror{}, false, c.Step.Link.Attributes, time.Now()
	failed, err := l.tryRead(ctx, c, func(ctx context.Context) (err error) {
		whole, err = finder.FindEvery(ctx, attributes, most, func(record connector.Record) error {
			if !copied.Add(record, c.Rules.EntryKeys(ctx, attributes, record.Entry)) || copied.Size() > mirrorBytes {
				return errNoMirror
			}
			return nil
		})
		if errors.Is(err, errNoMirror) {
			whole, most, err = false, mirrorEntries, nil
		}
		return err
	})
	w.unfit = failed || !whole && most == mirrorEntries
	if whole && !failed {
		w.mirror, w.readAt, w.written, w.exact = copied, began, writeSet{}, c.Undoable()
	}
	return err
}

// linksToAll reports whether a step must link to each entry of its target that is to stay.
func (r *Run) linksToAll(s *program.Step) bool {
	givesOnlyNews := func(other *program.Step) bool { return other.Snapshot != nil || other.Resume != nil }
	return s.Prune != nil && s.Params == nil && !r.Limited && !slices.ContainsFunc(r.Line.Steps, givesOnlyNews)
}

// showsNoLeaver reports whether a prune can do without a scan of its own: nothing was written since this one, and a link has
// found each entry that holds no others. So a delete never rests on a mirror.
func (w *wholeRead) showsNoLeaver(tree connector.Tree) bool {
	w.expire()
	if w.mirror == nil || len(w.written) > 0 {
		return false
	}
	unasked := map[string]bool{}
	for id, asked := range w.mirror.IDs() {
		if !asked && (tree == nil || id != tree.Base()) {
			unasked[id] = true
		}
	}
	if tree != nil && len(unasked) > 0 {
		for id := range w.mirror.IDs() {
			delete(unasked, tree.Parent(id))
		}
	}
	return len(unasked) == 0
}

// mirrored returns all the entries of a connection from [Conns.OpenBeside], if some step has an up-to-date mirror of them.
func (l *Lookups) mirrored(c *Conn) iter.Seq[connector.Record] {
	for _, other := range l.conns.open {
		if other == nil || other.system != c.system || c.attributes == nil || l.Place(other) != *c.place {
			continue
		}
		lacks := func(name string) bool { return !code.HasName(other.Step.Narrowed, name) }
		other.whole.expire()
		if other.whole.mirror != nil && len(other.whole.written) == 0 && !l.Env.DryRun && !slices.ContainsFunc(c.attributes, lacks) {
			return other.whole.mirror.All()
		}
	}
	return nil
}

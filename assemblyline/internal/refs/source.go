package refs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Source resolves one item's refs for one open connection of its step. One goroutine uses it at a time.
type Source struct {
	resolver *Resolver
	gate     *gate.Gate
	conn     *gate.Conn
	ref      *mapping.Ref
	// take is "" while the connection names no attribute to refer to its entries by.
	take string
	link int
	// index is nil if answers cannot be remembered.
	index *index
}

// Open returns the source for an item of the connection's step.
func (r *Resolver) Open(ctx context.Context, g *gate.Gate, c *gate.Conn, ref *mapping.Ref, lookup *program.Step) (_ *Source, err error) {
	s := &Source{resolver: r, gate: g, ref: ref, take: ref.Take, link: r.linkNumber(ref.Link.Attributes)}
	settings := lookup.Connector
	if settings == nil {
		settings = c.Settings
	}
	if s.take == "" {
		s.conn, err = g.Conns.OpenBeside(ctx, c, lookup, settings, nil)
		if err == nil {
			err = s.learnTake(ctx)
		}
	}
	if err == nil && s.take != "" {
		s.conn, err = g.Conns.OpenBeside(ctx, c, lookup, settings, code.AppendName(slices.Clone(ref.Link.Attributes), s.take))
	}
	if err != nil {
		return nil, err
	}
	predictable, err := g.IsPredictable(ctx, s.conn)
	if predictable && ref.Link.IsKey {
		name := indexName{s.conn.System(), g.Line.Locate(lookup, settings), s.link, strings.ToLower(s.take)}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.indexes[name] == nil {
			r.indexes[name] = &index{}
		}
		s.index = r.indexes[name]
	}
	return s, err
}

func (s *Source) learnTake(ctx context.Context) (err error) {
	s.take, err = s.gate.ReferenceAttribute(ctx, s.conn)
	if errors.Is(err, connector.ErrNoReference) {
		return fmt.Errorf("%w: say with take which attribute the ref gives", err)
	}
	s.resolver.WatchTaken(s.take)
	return err
}

// hit is an entry that a link finds.
type hit struct {
	id    string
	value entry.Value
}

// detached returns a hit that does not keep the rest of its entry in memory.
func (h hit) detached() hit {
	h.id = strings.Clone(h.id)
	switch {
	case h.value.Kind() != entry.KindText:
	case h.value.String() == h.id:
		h.value = entry.Text(h.id)
	default:
		h.value = entry.Text(strings.Clone(h.value.String()))
	}
	return h
}

// hitOf reports false for an entry that has no attribute to be referred to by.
func (s *Source) hitOf(record connector.Record) (hit, bool) {
	if s.take != "" {
		return hit{record.ID, record.Entry.Get(s.take)}, true
	}
	name, ok := Identifier(record.Entry)
	return hit{record.ID, record.Entry.Get(name)}, ok
}

// Identifier names the attribute that stands for an entry whose connection does not say.
func Identifier(e *entry.Entry) (name string, ok bool) {
	for _, name := range []string{"$dn", "id"} {
		if !e.Get(name).IsEmpty() {
			return name, true
		}
	}
	return "", false
}

// Found is an entry that a ref means.
type Found struct {
	Value entry.Value
	// Entry tells it from all others.
	Entry leavers.Ref
	// IsNew means that a dry run has added it, and cannot know the identifier that the target would give it.
	IsNew bool
}

// Several is the error for a link that finds more than one entry.
type Several struct {
	Link   connector.Link
	Values []entry.Value
}

func (e *Several) Error() string {
	return fmt.Sprintf("%d entries match %s, and a ref must find one", len(e.Values), e.Link)
}

// Find returns the one entry that a link finds, if there is any. With final set, a cached answer of none is checked with the
// target.
func (s *Source) Find(ctx context.Context, link connector.Link, final bool) (found Found, ok bool, err error) {
	hits, err := s.hits(ctx, link, final)
	switch {
	case err != nil || len(hits) == 0:
		return found, false, err
	case len(hits) > 1:
		several := &Several{Link: link}
		for _, h := range hits {
			several.Values = append(several.Values, h.value)
		}
		return found, false, several
	}
	h := hits[0]
	return Found{Value: h.value, Entry: leavers.RefTo(s.conn.System(), h.id), IsNew: h.value.IsNull() && dryrun.IsSimulated(h.id)}, true, nil
}

func (s *Source) lookUp(ctx context.Context, link connector.Link) ([]hit, error) {
	records, err := s.gate.Find(ctx, s.conn, link)
	if err == nil && len(records) > 0 && s.take == "" {
		err = s.learnTake(ctx)
	}
	if err != nil {
		return nil, err
	}
	hits := make([]hit, len(records))
	for i, record := range records {
		var ok bool
		hits[i], ok = s.hitOf(record)
		if !ok && !dryrun.IsSimulated(record.ID) {
			return nil, fmt.Errorf("the entry that matches %s has neither $dn nor id: say with take which attribute the ref gives", link)
		}
	}
	return hits, nil
}

package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// wideConn reads the entries that a step deletes, with all their attributes. The step's own connection asks only for those that
// it compares, since most entries stay. The zero wideConn is not open yet.
type wideConn struct {
	conn connector.Conn
	// unlinked has, by ID, entries that the step's link cannot find. It is nil until one of them is needed.
	unlinked map[string]*entry.Entry
}

// readDeleted returns all the attributes of an entry that is about to be deleted. It returns nil if the record has them all
// already, or if the entry has gone.
func (rs *Records) readDeleted(ctx context.Context, c *Conn, target connector.Record) (whole *entry.Entry, err error) {
	if names := c.Step.Attributes; names == nil || slices.Contains(names, mapping.All) {
		return nil, nil
	}
	err = rs.window.use(ctx, c, unit.Reads, func(ctx context.Context) (err error) {
		if c.wide.conn == nil {
			env := rs.EnvOf(c.Step, &c.host)
			env.Mode, env.Attributes = connector.Delete|connector.Iterate, append(slices.Clone(env.Attributes), mapping.All)
			opened, err := c.Settings.Open(ctx, env)
			if err != nil {
				return err
			}
			c.wide.conn = opened
		}
		whole, err = c.wide.find(ctx, c.Step.Link.Attributes, target)
		switch {
		case whole != nil || err != nil:
		case c.Traits.DeletesSubtrees: // what lies below an entry may be outside the step's filter
			whole, err = c.wide.findBelow(ctx, c.Tree().Parent(target.ID), target.ID)
		default:
			whole, err = c.wide.findUnlinked(ctx, c.Step.Link.Attributes, target.ID)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read for the journal: %w", target.Place, err)
	}
	return whole, nil
}

func (w *wideConn) find(ctx context.Context, linked []string, target connector.Record) (*entry.Entry, error) {
	criteria := ownCriteria(target.Entry, linked)
	if criteria == nil {
		return nil, nil
	}
	found, err := w.conn.(connector.Finder).Find(ctx, connector.Link{criteria})
	if at := slices.IndexFunc(found, func(record connector.Record) bool { return record.ID == target.ID }); at >= 0 {
		return found[at].Entry, err
	}
	return nil, err
}

// ownCriteria returns the criteria that an entry's own values of those attributes make.
func ownCriteria(e *entry.Entry, attributes []string) (criteria []connector.Criterion) {
	for _, name := range attributes {
		if value := e.Get(name).At(0); !value.IsEmpty() {
			criteria = append(criteria, connector.Criterion{Attribute: name, Operator: connector.Equals, Values: value})
		}
	}
	return criteria
}

func (w *wideConn) findBelow(ctx context.Context, parent, id string) (*entry.Entry, error) {
	if w.unlinked[id] == nil {
		below, err := w.conn.(connector.Nester).Below(ctx, connector.Record{ID: parent, Entry: entry.New()})
		if err != nil {
			return nil, err
		}
		w.unlinked = map[string]*entry.Entry{}
		for _, record := range below {
			w.unlinked[record.ID] = record.Entry
		}
	}
	return w.unlinked[id], nil
}

func (w *wideConn) findUnlinked(ctx context.Context, linked []string, id string) (*entry.Entry, error) {
	err := w.scan(ctx, linked)
	return w.unlinked[id], err
}

func (w *wideConn) scan(ctx context.Context, linked []string) (err error) {
	iterable, ok := w.conn.(connector.Iterable)
	if !ok || w.unlinked != nil {
		return nil
	}
	iterator, err := iterable.Iterate(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, iterator.Close()) }()
	unlinked := map[string]*entry.Entry{}
	for {
		record, err := iterator.Next(ctx)
		switch {
		case errors.Is(err, io.EOF):
			w.unlinked = unlinked
			return nil
		case err != nil:
			return err
		case record.Entry != nil && ownCriteria(record.Entry, linked) == nil:
			unlinked[record.ID] = record.Entry
		}
	}
}

func (w *wideConn) close() error {
	if w.conn == nil {
		return nil
	}
	return w.conn.Close()
}

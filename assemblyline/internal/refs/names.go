package refs

import (
	"context"

	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Owners says which entries have each of some names. A name is the value that a ref gives, such as a DN.
type Owners map[string][]leavers.Ref

// Of returns the entries that have a name which was asked about.
func (o Owners) Of(name entry.Value) []leavers.Ref { return o[name.String()] }

// Has reports whether some entry has a name which was asked about.
func (o Owners) Has(name entry.Value) bool { return len(o.Of(name)) > 0 }

// OwnersOf asks the target who has these names now.
func (s *Source) OwnersOf(ctx context.Context, names ...entry.Value) (Owners, error) {
	scanned, err := s.scanFor(ctx, names)
	if err != nil {
		return nil, err
	}
	owners := make(Owners, len(names))
	for _, name := range names {
		found, isScanned := scanned[name.String()]
		if isScanned {
			found, err = s.gate.WithSimulated(ctx, s.conn, s.linkTo(name), found)
		} else {
			found, err = s.gate.Find(ctx, s.conn, s.linkTo(name))
		}
		if err != nil {
			return nil, err
		}
		entries := make([]leavers.Ref, len(found))
		for i, record := range found {
			entries[i] = leavers.RefTo(s.conn.System(), record.ID)
		}
		owners[name.String()] = entries
	}
	return owners, nil
}

func (s *Source) linkTo(name entry.Value) connector.Link {
	return connector.Link{{{Attribute: s.take, Operator: connector.Equals, Values: name}}}
}

// scanFor finds many names by reading the target once, since without an index each lookup would read all of it. The result is by
// the names' texts, and lacks those that must be looked up after all.
func (s *Source) scanFor(ctx context.Context, names []entry.Value) (map[string][]connector.Record, error) {
	if len(names) < lookupsBeforeScan {
		return nil, nil
	}
	if predictable, err := s.gate.IsPredictable(ctx, s.conn); !predictable || err != nil {
		return nil, err
	}
	keys, byKey := map[string]string{}, map[string][]connector.Record{}
	err := s.gate.WithRules(ctx, s.conn, func(ctx context.Context) error {
		for _, name := range names {
			if key, ok := s.conn.Rules.LinkKey(ctx, s.linkTo(name)); ok {
				keys[name.String()], byKey[key] = key, nil
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	read := 0
	whole, err := s.gate.TryScan(ctx, s.conn, func(record connector.Record) bool {
		for _, key := range s.conn.Rules.EntryKeys(ctx, []string{s.take}, record.Entry) {
			if found, isWanted := byKey[key]; isWanted {
				byKey[key] = append(found, connector.Record{ID: record.ID, Entry: record.Entry.Clone()})
			}
		}
		read++
		return read <= len(names)*entriesPerLookup
	})
	if !whole {
		return nil, err
	}
	scanned := make(map[string][]connector.Record, len(keys))
	for text, key := range keys {
		scanned[text] = byKey[key]
	}
	return scanned, nil
}

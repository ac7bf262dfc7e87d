package refs

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Rename is a write that has changed what an entry is referred to by. It may have been undone since.
type Rename struct {
	system, attribute string
	Old, New          entry.Value
}

// NewRenames returns those since it was last called, in order. The resolver may be nil.
func (r *Resolver) NewRenames() []Rename {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	renames := slices.Clip(r.renames[r.handedOver:])
	r.handedOver = len(r.renames)
	return renames
}

// Former returns what the entries that the run has renamed were called. The resolver may be nil.
func (r *Resolver) Former() (names []entry.Value) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rename := range r.renames {
		names = append(names, rename.Old)
	}
	return names
}

// Lasting returns the renames of what the source gives whose former name finds nobody now. That leaves out one which was undone,
// and a name that has gone to another entry.
func (s *Source) Lasting(ctx context.Context, renames []Rename) (lasting []Rename, err error) {
	for _, rename := range renames {
		if rename.system != s.conn.System() || !strings.EqualFold(rename.attribute, s.take) || rename.Old.Len() != 1 || rename.New.Len() != 1 {
			continue
		}
		found, err := s.gate.Find(ctx, s.conn, connector.Link{{{Attribute: s.take, Operator: connector.Equals, Values: rename.Old}}})
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			lasting = append(lasting, rename)
		}
	}
	return lasting, nil
}

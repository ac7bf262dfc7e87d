package refs

import (
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/gate"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Rename is a write that has changed what an entry is referred to by, or has deleted the entry. It may have been undone since, or
// never have reached its target.
type Rename struct {
	system, attribute string
	// New is null for an entry that is deleted.
	Old, New entry.Value
}

// IsDelete reports whether the entry has gone.
func (r Rename) IsDelete() bool { return r.New.IsNull() }

// WatchTaken notes an attribute that a ref gives, so that a change of it counts as a rename.
func (r *Resolver) WatchTaken(attribute string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watched, r.taken = code.AppendName(slices.Clip(r.watched), attribute), code.AppendName(slices.Clip(r.taken), attribute)
}

// renamesBy returns what a write does to the names of its entry. It needs the connection's rules.
func (r *Resolver) renamesBy(ctx context.Context, c *gate.Conn, change connector.Change) (renames []Rename) {
	r.mu.Lock()
	taken := r.taken
	r.mu.Unlock()
	for _, edit := range change.Edits {
		if (code.HasName(taken, edit.Name) || c.Renames(ctx, edit)) && edit.Old.Len() == 1 && edit.New.Len() == 1 {
			renames = append(renames, Rename{c.System(), edit.Name, edit.Old, edit.New})
		}
	}
	for i := 0; change.Operation == entry.Delete && i < len(taken); i++ {
		if name := change.Target.Entry.Get(taken[i]); name.Len() == 1 {
			renames = append(renames, Rename{system: c.System(), attribute: taken[i], Old: name})
		}
	}
	return renames
}

// Former returns what the entries that the run has renamed were called. The resolver may be nil.
func (r *Resolver) Former() (names []entry.Value) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rename := range r.renamed {
		names = append(names, rename.Old)
	}
	return names
}

// NewNames returns the last names of the entries that the run has renamed, by the keys of their former ones.
func (s *Source) NewNames(keyOf func(entry.Value) string) map[string]entry.Value {
	s.resolver.mu.Lock()
	renamed := s.resolver.renamed
	s.resolver.mu.Unlock()
	names := map[string]entry.Value{}
	for _, rename := range slices.Backward(renamed) {
		if !s.Concerns(rename) {
			continue
		}
		last, isRenamedAgain := names[keyOf(rename.New)]
		if !isRenamedAgain {
			last = rename.New
		}
		names[keyOf(rename.Old)] = last
	}
	return names
}

// Concerns reports whether a rename changes the attribute that this ref gives, in the system where it looks.
func (s *Source) Concerns(rename Rename) bool {
	return rename.system == s.conn.System() && strings.EqualFold(rename.attribute, s.take)
}

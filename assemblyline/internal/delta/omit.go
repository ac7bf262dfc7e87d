package delta

import (
	"fmt"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/entry"
)

// omitted is stored in place of a value that the snapshot must not keep. The name stays, so that it is noticed when an entry loses
// the attribute. It is part of the state's format.
var omitted = entry.Bytes([]byte("\x00omitted"))

func covers(names []string, name string) bool {
	return slices.Contains(names, mapping.All) || code.HasName(names, name)
}

// keepsTooLittle reports whether the line now reads an attribute of a leaver that the stored rows may lack.
func (r *Recipe) keepsTooLittle() bool {
	return r.Kept != nil && slices.ContainsFunc(r.leaverReads, func(name string) bool { return !covers(r.Kept, name) })
}

// chooseKept follows the line, from when it first decrypts.
func (r *Recipe) chooseKept() {
	if r.line.Decrypts || r.Kept != nil {
		r.Kept = r.leaverReads
	}
}

// omitsValues reports whether rows are stored without some of their values.
func (r *Recipe) omitsValues() bool { return r.Kept != nil && !slices.Contains(r.Kept, mapping.All) }

// OmitsValues reports whether a row can be passed on again only by reading it from its source.
func (s *Snapshot) OmitsValues() bool { return s.recipe.omitsValues() }

// toStore returns what the snapshot keeps of an entry.
func (r *Recipe) toStore(e *entry.Entry) *entry.Entry {
	if !r.omitsValues() {
		return e
	}
	kept := e.Clone()
	for name, values := range e.All() {
		if !code.HasName(r.Kept, name) && (!values.IsNull() || values.IsArray()) {
			kept.Set(name, omitted)
		}
	}
	return kept
}

// dropOmitted takes the omitted attributes out of a stored row. It fails if the line reads one, which could decide on a delete.
func (r *Recipe) dropOmitted(e *entry.Entry) error {
	for name, value := range e.All() {
		if value.Kind() != entry.KindBytes || !value.Equal(omitted) {
			continue
		}
		if covers(r.leaverReads, name) {
			return fmt.Errorf("the snapshot lacks its %s, which was decrypted, and which the line did not read of a leaver then. "+
				"Run the line once as it was, so that the leavers go", name)
		}
		e.Remove(name)
	}
	return nil
}

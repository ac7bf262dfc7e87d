package ldapconn

import (
	"slices"
	"sync"

	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// footprint is what a write touches beside its own entry. Two writes that meet there must go in their order, or the outcome
// would depend on which request wins.
type footprint struct {
	// named has the IDs of the entries that its values refer to, which a server may require to exist.
	named []string
	// taken and freed have the keys of values that may have to be unique, each with the ID of its attribute.
	taken, freed []attributeValue
}

type attributeValue struct{ attribute, key string }

// nonUnique has the attributes in which two entries may have one value. A server does not publish which must be unique, so this
// is learnt from the writes that it has accepted. It is safe for concurrent use.
type nonUnique struct{ attributes sync.Map }

func (r *nonUnique) footprintOf(w *write) (touched footprint) {
	for _, e := range w.edits {
		if e.IsDN() {
			for _, dn := range e.added {
				touched.named = append(touched.named, e.Key(dn))
			}
			continue
		}
		if _, repeated := r.attributes.Load(e.ID); repeated || e.Secret() {
			continue
		}
		for _, raw := range e.added {
			touched.taken = append(touched.taken, attributeValue{e.ID, e.Key(raw)})
		}
		for _, raw := range e.removed {
			touched.freed = append(touched.freed, attributeValue{e.ID, e.Key(raw)})
		}
	}
	return touched
}

// learn is called after w and the earlier writes have succeeded. If two entries got one value, its attribute need not be unique.
func (r *nonUnique) learn(w *write, earlier []*write) {
	for _, other := range earlier {
		for _, value := range common(w.taken, other.taken) {
			if w.toID != other.toID && w.rename == nil {
				r.attributes.Store(value.attribute, true)
			}
		}
	}
}

func common(some, others []attributeValue) []attributeValue {
	const few = 32
	has := func(value attributeValue) bool { return slices.Contains(others, value) }
	if len(some) > few && len(others) > few {
		set := make(map[attributeValue]bool, len(others))
		for _, value := range others {
			set[value] = true
		}
		has = func(value attributeValue) bool { return set[value] }
	}
	var both []attributeValue
	for _, value := range some {
		if has(value) {
			both = append(both, value)
		}
	}
	return both
}

// sharesValue reports whether one of two writes takes a value that the other takes or frees.
func (w *write) sharesValue(other *write) bool {
	return len(common(w.taken, other.taken))+len(common(w.taken, other.freed))+len(common(w.freed, other.taken)) > 0
}

// dependsOn reports whether w must wait for an earlier write.
func (w *write) dependsOn(earlier *write) bool {
	// A delete or a rename may free a unique value, or change the groups that name the entry.
	if (w.operation == entry.Delete) != (earlier.operation == entry.Delete) || w.rename != nil || earlier.rename != nil {
		return true
	}
	if schema.Within(w.toID, earlier.toID) || schema.Within(earlier.toID, w.toID) {
		return true
	}
	refers := func(from, to *write) bool { return to.operation == entry.Add && slices.Contains(from.named, to.toID) }
	return refers(w, earlier) || refers(earlier, w) || w.sharesValue(earlier)
}

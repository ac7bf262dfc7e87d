package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/internal/scripting"
)

// journal lets a runtime take back what scripts do to the objects in variables.
//
// No script gets hold of such an object before all that can be reached from it is saved. That costs as much as a copy,
// so a script that only takes members of a variable gets a [standIn], which saves just what each change replaces.
type journal struct {
	r *runtime
	// roots has the object of each checkpoint that is open.
	roots []*liveObject
	undo  []func()
	// saved has the objects that need no more saving since the last checkpoint, and standIns those made since then.
	saved    map[*goja.Object]bool
	standIns map[*goja.Object]*goja.Object
	// cost counts the values that were ever saved.
	cost int

	// byMember names the variables for which the code in hand can do with a stand-in.
	byMember map[string]bool
	methods  map[*goja.Object]goja.Value
}

// checkpoint is a place in a journal.
type checkpoint struct {
	object         *liveObject
	position, cost int
}

func (o *liveObject) Checkpoint() scripting.Checkpoint {
	j := &o.r.journal
	j.roots = append(j.roots, o)
	j.saved, j.standIns = nil, nil
	return &checkpoint{object: o, position: len(j.undo), cost: j.cost}
}

func (c *checkpoint) Restore() {
	j := &c.object.r.journal
	for len(j.undo) > c.position {
		last := len(j.undo) - 1
		// Only an object that a script has frozen since can refuse.
		_ = c.object.inspect(j.undo[last])
		j.undo = slices.Delete(j.undo, last, last+1)
	}
	j.saved, j.standIns = nil, nil
}

func (c *checkpoint) Release() {
	j := &c.object.r.journal
	at := slices.Index(j.roots, c.object)
	j.roots = slices.Delete(j.roots, at, at+1)
	if !j.isOpen() {
		j.undo, j.saved, j.standIns = nil, nil, nil
	}
}

func (c *checkpoint) Cost() int { return c.object.r.journal.cost - c.cost }

func (j *journal) isOpen() bool { return len(j.roots) > 0 }

// prepare gets ready for a piece of code. One that cannot be analysed may hold any object already.
func (j *journal) prepare(c *code) error {
	j.byMember = nil
	if !j.isOpen() {
		return nil
	}
	if !c.facts.IsOpaque(c.engine.currentHazards()) {
		j.byMember = c.byMember
		return nil
	}
	return j.r.protect(c.source, func() {
		for _, root := range j.roots {
			j.save(root.value)
		}
	})
}

// lend returns what a script gets for a variable.
func (j *journal) lend(name string, v goja.Value) goja.Value {
	object, ok := v.(*goja.Object)
	if !ok || !j.isOpen() || j.saved[object] {
		return v
	}
	if j.byMember[name] {
		if standIn := j.standInFor(object); standIn != nil {
			return standIn
		}
	}
	j.save(object)
	return v
}

// save notes how to put back the present content of each object that can be reached from v.
func (j *journal) save(v goja.Value) {
	if j.saved == nil {
		j.saved = map[*goja.Object]bool{}
	}
	for waiting := []goja.Value{v}; len(waiting) > 0; {
		object, ok := waiting[len(waiting)-1].(*goja.Object)
		waiting = waiting[:len(waiting)-1]
		if !ok || j.saved[object] {
			continue
		}
		parts, restore := j.contentOf(object)
		j.saved[object] = true
		j.undo = append(j.undo, restore)
		j.cost += 1 + len(parts)
		for _, part := range parts {
			if _, isObject := part.(*goja.Object); isObject {
				waiting = append(waiting, part)
			}
		}
	}
}

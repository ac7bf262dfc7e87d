package js

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/internal/scripting"
)

// undoLog lets a runtime take back what scripts do to the objects in variables.
//
// No script gets hold of such an object before all that can be reached from it is saved. That costs as much as a copy,
// so a script that only takes members of a variable gets a [standIn], which saves just what each change replaces.
type undoLog struct {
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

// checkpoint is a place in an undo log.
type checkpoint struct {
	object         *liveObject
	position, cost int
}

func (o *liveObject) Checkpoint() scripting.Checkpoint {
	u := &o.r.undoLog
	u.roots = append(u.roots, o)
	u.saved, u.standIns = nil, nil
	return &checkpoint{object: o, position: len(u.undo), cost: u.cost}
}

func (c *checkpoint) Restore() {
	u := &c.object.r.undoLog
	for len(u.undo) > c.position {
		last := len(u.undo) - 1
		// Only an object that a script has frozen since can refuse.
		_ = c.object.inspect(u.undo[last])
		u.undo = slices.Delete(u.undo, last, last+1)
	}
	u.saved, u.standIns = nil, nil
}

func (c *checkpoint) Release() {
	u := &c.object.r.undoLog
	at := slices.Index(u.roots, c.object)
	u.roots = slices.Delete(u.roots, at, at+1)
	if !u.isOpen() {
		u.undo, u.saved, u.standIns = nil, nil, nil
	}
}

func (c *checkpoint) Cost() int { return c.object.r.undoLog.cost - c.cost }

func (u *undoLog) isOpen() bool { return len(u.roots) > 0 }

// prepare gets ready for a piece of code. One that cannot be analysed may hold any object already.
func (u *undoLog) prepare(c *code) error {
	u.byMember = nil
	if !u.isOpen() {
		return nil
	}
	if !c.facts.IsOpaque(c.engine.currentHazards()) {
		u.byMember = c.byMember
		return nil
	}
	return u.r.protect(c.source, func() {
		for _, root := range u.roots {
			u.save(root.value)
		}
	})
}

// lend returns what a script gets for a variable.
func (u *undoLog) lend(name string, v goja.Value) goja.Value {
	object, ok := v.(*goja.Object)
	if !ok || !u.isOpen() || u.saved[object] {
		return v
	}
	if u.byMember[name] {
		if standIn := u.standInFor(object); standIn != nil {
			return standIn
		}
	}
	u.save(object)
	return v
}

// save notes how to put back the present content of each object that can be reached from v.
func (u *undoLog) save(v goja.Value) {
	if u.saved == nil {
		u.saved = map[*goja.Object]bool{}
	}
	for waiting := []goja.Value{v}; len(waiting) > 0; {
		object, ok := waiting[len(waiting)-1].(*goja.Object)
		waiting = waiting[:len(waiting)-1]
		if !ok || u.saved[object] {
			continue
		}
		parts, restore := u.contentOf(object)
		u.saved[object] = true
		u.undo = append(u.undo, restore)
		u.cost += 1 + len(parts)
		for _, part := range parts {
			if _, isObject := part.(*goja.Object); isObject {
				waiting = append(waiting, part)
			}
		}
	}
}

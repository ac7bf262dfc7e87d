package exec

import (
	"slices"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// shadow gives variables other values for a while.
type shadow struct {
	vars   *hooks.Vars
	hidden []hiddenVariable
}

type hiddenVariable struct {
	name    string
	was     scripting.Variable
	existed bool
}

func (s *shadow) set(name string, variable scripting.Variable) {
	was, existed := rawvars.Of(s.vars).Load(name)
	s.hidden = append(s.hidden, hiddenVariable{name, was, existed})
	rawvars.Of(s.vars).Store(name, variable)
}

func (s *shadow) restore() {
	for _, hidden := range s.hidden {
		if hidden.existed {
			rawvars.Of(s.vars).Store(hidden.name, hidden.was)
		} else {
			s.vars.Delete(hidden.name)
		}
	}
}

// overlay puts a record's values into work for one iteration, and then brings back what they hid.
type overlay struct {
	hidden []hiddenValue
	// operation and partial are work's own, while it is tagged with the record's.
	operation       entry.Operation
	partial, tagged bool
	// layout is that of the last record's names, which the next will mostly have too.
	layout *entry.Layout
	names  []string
}

type hiddenValue struct {
	name  string
	value entry.Value
	there bool
}

func (o *overlay) set(work *entry.Entry, name string, value entry.Value) {
	old, there := work.Lookup(name)
	o.hidden = append(o.hidden, hiddenValue{name, old, there})
	work.Set(name, value)
}

// tag gives work the operation of a record.
func (o *overlay) tag(work, record *entry.Entry) {
	o.operation, o.partial, o.tagged = work.Operation, work.Partial, true
	work.Operation, work.Partial = record.Operation, record.Partial
}

// brought returns the values that the overlay has put into work.
func (o *overlay) brought(work *entry.Entry) *entry.Entry {
	if o.layout == nil || !slices.EqualFunc(o.names, o.hidden, func(name string, hidden hiddenValue) bool { return name == hidden.name }) {
		o.names = o.names[:0]
		for _, hidden := range o.hidden {
			o.names = append(o.names, hidden.name)
		}
		o.layout = entry.NewLayout(o.names...)
	}
	values := o.layout.New(nil)
	for _, name := range o.names {
		values.Set(name, work.Get(name))
	}
	return values
}

// lift takes the record's operation out of work and, unless keep is set, its values.
func (o *overlay) lift(work *entry.Entry, keep bool) {
	if o.tagged {
		work.Operation, work.Partial, o.tagged = o.operation, o.partial, false
	}
	if keep {
		return
	}
	for _, hidden := range slices.Backward(o.hidden) {
		if hidden.there {
			work.Set(hidden.name, hidden.value)
		} else {
			work.Remove(hidden.name)
		}
	}
	o.hidden = o.hidden[:0]
}

package hooks

import (
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/scripting"
)

// Vars holds a run's variables. Names are case-sensitive. The zero Vars is empty and ready for use.
type Vars scripting.Variables

func (v *Vars) raw() *scripting.Variables { return (*scripting.Variables)(v) }

// Get returns a variable's value, or null.
func (v *Vars) Get(name string) entry.Value {
	variable, _ := v.raw().Load(name)
	if variable.Object != nil {
		return variable.Object.Value()
	}
	return variable.Value
}

// Set gives a variable a value.
func (v *Vars) Set(name string, value entry.Value) {
	v.raw().Store(name, scripting.Variable{Value: value})
}

// Delete removes a variable.
func (v *Vars) Delete(name string) { v.raw().Delete(name) }

// Names returns the variables' names, sorted.
func (v *Vars) Names() []string { return v.raw().Names() }

// Clone returns a copy that shares nothing that can change.
func (v *Vars) Clone() *Vars {
	clone := &Vars{}
	for name, variable := range v.raw().All() {
		if variable.Object != nil {
			variable.Object = variable.Object.Copy()
		}
		variable.Value = variable.Value.Clone()
		clone.raw().Store(name, variable)
	}
	return clone
}

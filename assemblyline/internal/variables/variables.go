// Package variables holds one fiber's variables, and the checkpoints that let its cycles be run again.
package variables

import (
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/hooks"
)

// Set has the variables of the line, and of each line that it has called.
type Set map[*program.Home]*hooks.Vars

// Of returns the variables of a line, which start at their declared values.
func (s Set) Of(home *program.Home) *hooks.Vars {
	vars := s[home]
	if vars == nil {
		vars = &hooks.Vars{}
		for name, value := range home.Vars {
			vars.Set(name, value.Clone())
		}
		s[home] = vars
	}
	return vars
}

// Clone returns a copy that shares nothing that can change.
func (s Set) Clone() Set {
	clones := make(Set, len(s))
	for home, vars := range s {
		clones[home] = vars.Clone()
	}
	return clones
}

// Package rawvars gives the engine and scripts the variables in the form in which they are kept.
package rawvars

import (
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/scripting"
)

// Of returns the same variables, with the methods that users have no need of.
func Of(vars *hooks.Vars) *scripting.Variables { return (*scripting.Variables)(vars) }

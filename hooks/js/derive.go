package js

import (
	"github.com/loopline/loopline/hooks/js/internal/analysis"
	"github.com/loopline/loopline/internal/scripting"
)

var _, _ scripting.Deriver = (*script)(nil), (*expression)(nil)

// Derivations is worked out on demand, since only a plan needs it.
func (c *script) Derivations() []scripting.Derivation {
	_, function, _ := parseScript(c.source) // it cannot fail, since the same source has been compiled
	return analysis.Derivations(function, &c.engine.files, c.engine.varies)
}

func (x *expression) Derivations() []scripting.Derivation {
	return analysis.Derivations(x.function, &x.engine.files, x.engine.varies)
}

func (e *Engine) varies(function string) bool { return e.functions[function].Varies }

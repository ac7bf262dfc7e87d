package exec

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// cycleSecrets keeps the secrets of a fiber's cycle. An entry's are noted when it comes in, since a step may copy a value to
// another name and drop the first. Those that the line makes itself are looked for only when something is about to be shown.
type cycleSecrets struct{ *fiber }

// note takes the secrets of an entry that has come in.
func (c cycleSecrets) note(e *entry.Entry) {
	if found := redact.Gather(nil, e); found != nil {
		c.learn(found)
	}
}

func (c cycleSecrets) learn(texts []string) {
	c.inCycle.Remember(texts...)
	c.secrets.Remember(texts...)
}

// all returns the secrets of the line and of the cycle as it stands.
func (c cycleSecrets) all() *redact.Secrets {
	c.look()
	return &c.inCycle
}

// look takes the secrets that the scope now holds.
func (c cycleSecrets) look() {
	scope := c.scope
	found := redact.Glance(redact.Glance(nil, scope.Work), scope.Current)
	if scope.Conn != scope.Work {
		found = redact.Glance(found, scope.Conn)
	}
	for _, match := range scope.Matches[:min(len(scope.Matches), matchesSeen)] {
		found = redact.Glance(found, match)
	}
	if scope.Vars != nil && c.line.Usage.Effects&code.ChangesVars != 0 {
		for name := range rawvars.Of(scope.Vars).All() {
			if redact.IsSecret(name) {
				found = redact.GatherNamed(found, name, scope.Vars.Get(name))
			}
		}
	}
	c.learn(found)
}

// matchesSeen bounds the matches of a link that are looked at for each message.
const matchesSeen = 16

// handOver returns the secrets that work holds, for the fiber that goes on with it. A worker learns nothing that work does not tell it.
func (c cycleSecrets) handOver() []string {
	found := c.inCycle.Within(nil, entry.Nested(c.scope.Work))
	if c.line.Split.Fibers.Processes > 0 { // a worker has its own variables and environment
		found = c.lineSecrets.Within(found, entry.Nested(c.scope.Work))
	}
	slices.Sort(found)
	return slices.Compact(found)
}

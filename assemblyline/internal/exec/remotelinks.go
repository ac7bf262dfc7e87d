package exec

import (
	"slices"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// systemNames has the names by which workers know each step's system. A worker may reach it by another address than the run
// does, and what it has linked there must be spared all the same. It is safe for concurrent use.
type systemNames struct {
	mu       sync.Mutex
	byTarget map[delta.Fingerprint][]delta.Fingerprint
}

func (n *systemNames) add(name wireSystem) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byTarget == nil {
		n.byTarget = map[delta.Fingerprint][]delta.Fingerprint{}
	}
	if known := n.byTarget[name.Target]; !slices.Contains(known, name.System) {
		n.byTarget[name.Target] = append(known, name.System)
	}
}

func (n *systemNames) of(c *connection) []delta.Fingerprint {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byTarget == nil {
		return nil
	}
	return n.byTarget[c.target()]
}

// target stands for the connection's step and params, which are the same in every process.
func (c *connection) target() delta.Fingerprint {
	return delta.FingerprintOf(c.step.Label, string(entrycodec.AppendValue(nil, entry.List(c.params...))))
}

// noteSystem lets a worker tell the run by which name it knows a new connection's system.
func (f *fiber) noteSystem(c *connection) {
	if f.outbox != nil && f.line.TracksLinks {
		f.systems.add(wireSystem{c.target(), delta.FingerprintOf(c.system, "")})
	}
}

// isLinked reports whether the run or one of its workers has linked or written an entry.
func (f *fiber) isLinked(c *connection, id string) bool {
	return f.links.Has(delta.FingerprintOf(c.system, id)) ||
		slices.ContainsFunc(f.systems.of(c), func(system delta.Fingerprint) bool { return f.links.Has(system.With(id)) })
}

// surrenderLinks moves what a worker has linked and visited into an outcome.
func (f *fiber) surrenderLinks(result *wireOutcome) {
	result.Links = f.links.All()
	for target, names := range f.systems.byTarget {
		for _, name := range names {
			result.Systems = append(result.Systems, wireSystem{target, name})
		}
	}
	for _, scope := range f.scopes.all {
		result.Scopes = append(result.Scopes, wireScope{scope.step.ID, encodeValues(scope.params...), scope.keys.All()})
	}
	f.links, f.systems, f.scopes = delta.Links{}, systemNames{}, pruneScopes{}
	f.forgetScopes()
}

func (f *fiber) forgetScopes() {
	for _, state := range f.steps {
		if state.connection != nil {
			state.connection.scope = nil
		}
		for _, helper := range state.helpers {
			helper.forgetScopes()
		}
	}
}

func (f *fiber) adoptLinks(result *wireOutcome) error {
	f.links.Add(result.Links...)
	for _, name := range result.Systems {
		f.systems.add(name)
	}
	for _, scope := range result.Scopes {
		params, err := decodeValues(scope.Params)
		if err != nil {
			return fatal{err}
		}
		f.scopes.visit(f.line.Steps[scope.Step], params).keys.Add(scope.Keys...)
	}
	return nil
}

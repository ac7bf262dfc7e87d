package program

import (
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// keysSetting is the one by which params may give a step the keys that its connector lacks as it is written.
const keysSetting = "pgp"

// decrypts reports whether the step may read an encrypted file.
func (s *Step) decrypts() bool {
	givesKeys := func(param string) bool {
		setting, _, _ := strings.Cut(param, ".")
		return setting == keysSetting
	}
	return s.Mode&(connector.Iterate|connector.Lookup) != 0 && (s.Traits.Decrypts || slices.ContainsFunc(s.Params.Targets(), givesKeys))
}

// LeaverReads returns the attributes that the line may read of a delete from a step's snapshot, with "*" if it may read any.
func (l *Line) LeaverReads(source *Step) []string {
	if !source.Snapshot.Deletes {
		return source.Snapshot.Key
	}
	var usage code.Usage
	for _, s := range l.Steps {
		// Of this copy, only what may run for a delete is left.
		run := *s
		run.Rules = nil
		onlyDeletes := s.Verb == Delta && s.Source() == source.Reach() && !l.Usage.Retags
		if s == source || s.Verb == Iterate || onlyDeletes {
			run.Map, run.Group = nil, nil
		}
		if s == source || s.Verb == Iterate || s.Verb == Root || source.Feeds(s) {
			usage.Add(run.cycleUsage())
		}
	}
	return code.AppendName(usage.Names(hooks.RootWork), source.Snapshot.Key...)
}

package program

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/settings"
)

// ErrCommitInParallel is found by the check for a step, and by the run for a script.
var ErrCommitInParallel = errors.New("commit cannot stand inside parallelForEach, whose elements share the cycle's transaction")

// checkMode reports a connector that cannot do what a step needs. With settled unset, params may yet change its settings.
func checkMode(c connector.Connector, needed connector.Mode, settled bool) error {
	able := c.Modes().Has(needed)
	if checker, ok := c.(connector.ModeChecker); ok && (settled || !able) {
		if err := checker.CheckMode(needed); err != nil {
			return err
		}
	}
	if able {
		return nil
	}
	return fmt.Errorf("this connector cannot %s; it can %s", needed&^c.Modes(), c.Modes())
}

// checkLine finds the faults that lie in how steps go together.
func (c *compiler) checkLine() {
	l := c.line
	partial := slices.IndexFunc(l.Steps, func(s *Step) bool { return s.Resume != nil || s.Snapshot != nil })
	for _, s := range l.Steps {
		traits := Traits(s.Connector)
		if partial >= 0 && s.Writes() && traits.ReplacesByDefault && !slices.Contains(s.Params.Targets(), "append") {
			c.Add(At(s.Path, string(s.Verb)), "%s passes on only the news, which would replace this whole file: say append: true, or append: false if that is meant",
				l.Steps[partial].Label)
		}
		if s.Verb == Iterate && s.Resume != nil && l.MaxErrors != 0 && l.Rejects == "" && !traits.OffersAgain {
			c.Add(At(s.Path, "resume"), "resume passes the failed entries that errors.max tolerates, so errors.rejects must name a file that keeps them")
		}
		if l.usesRejects(s) && (s.Writes() || !strings.Contains(settings.FormerIdentity(s.Connector), "parser=json")) {
			c.Add([]string{"errors", "rejects"}, "%s uses this file for something else, and the run would write over it: give rejects another name", s.Label)
		}
		if s.Verb == FlowControl && s != l.Split {
			c.Add(s.Path, "flowControl stands once, at the top level of the Flow")
		}
		if s.Prune != nil {
			c.checkPrune(s)
		}
		if l.Split != nil {
			c.checkFibers(s)
		}
	}
}

func (l *Line) usesRejects(s *Step) bool {
	path := settings.TextOf(s.Connector, "filePath")
	return path != "" && l.Rejects != "" && filepath.Join(s.Home.Dir, path) == filepath.Join(l.Root.Home.Dir, l.Rejects)
}

func (c *compiler) checkPrune(s *Step) {
	for _, source := range c.line.Steps {
		leavesOut := source.Resume != nil || source.Snapshot != nil || source.Loop.Init == None || Traits(source.Connector).Consumes
		if leavesOut && (source.Verb == Iterate || s.Within(source)) {
			c.Add(At(s.Path, "prune"), "prune must see every entry, and %s leaves some out (by resume, delta, moveTo, moveFailedTo or init: none)", source.Label)
		}
	}
	if s.hookStep() != nil {
		c.Add(At(s.Path, "prune"), "prune cannot stand in a hook, which does not see every entry")
	}
}

func (c *compiler) checkFibers(s *Step) {
	l := c.line
	changes := s.Writes() || s.Verb == Move || s.Verb == Call && !Traits(s.Connector).ReadOnly
	if changes && slices.ContainsFunc(l.Before, s.Within) {
		c.Add(l.Split.Path, "flowControl comes after %s, which writes: move flowControl before it", s.Label)
	}
	if l.Split.Fibers.Processes == 0 || !s.InFiber {
		return
	}
	switch {
	case s.Verb == Move || (s.Writes() || s.Verb == Call) && Traits(s.Connector).Local || Traits(s.Connector).Consumes:
		c.Add(At(s.Path, string(s.Verb)), "%s changes something that is local to one machine, so it cannot run on flowControl's processes: use threads, or a shared target", s.Label)
	case s.Snapshot != nil || s.Resume != nil || s.Loop.Init == None:
		c.Add(s.Path, "%s remembers its earlier visits, which separate processes cannot share: use threads, or make it the feed", s.Label)
	case s.Prune != nil && s.hasSecretParams():
		c.Add(At(s.Path, "params"), "the run prunes with the params that its workers used, and those of %s may hold a secret, "+
			"which must not enter the queue: use threads, or write that setting in the connector", s.Label)
	}
}

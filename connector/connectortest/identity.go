package connectortest

import (
	"errors"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// plainModes returns the claimed modes in which a connection can be opened alone.
func (s *system) plainModes() []connector.Mode {
	modes := s.modes(connector.Iterate, connector.Lookup, connector.Add, connector.Update, connector.Delete, connector.Call, connector.Pages)
	if len(modes) == 0 {
		return []connector.Mode{s.connector.Modes()}
	}
	return modes
}

func (s *system) findMode() connector.Mode {
	if modes := s.connector.Modes(); !modes.Has(connector.Lookup) {
		return modes & (connector.Update | connector.Delete)
	}
	return connector.Lookup
}

func checkIdentifier(s *system) {
	mode := s.plainModes()[0]
	s.inRun(mode, func(host *Host, conn connector.Conn) {
		name := optional[connector.Identifier](s, conn).System()
		s.hidesSecrets("System", name)
		other, err := s.connector.Open(s.Context(), host.Env(mode))
		s.must(err)
		defer func() { s.must(other.Close()) }()
		if again := ability[connector.Identifier](s, other).System(); again != name {
			s.Errorf("two connections with the same settings have the Systems %q and %q", name, again)
		}
	})
}

func checkTree(s *system) {
	const deepest = 100
	s.inRun(connector.Iterate, func(_ *Host, conn connector.Conn) {
		tree := optional[connector.Tree](s, conn)
		for _, record := range s.readAll(s.Context(), conn) {
			path := []string{record.ID}
			for id := record.ID; id != "" && len(path) < deepest; {
				id = tree.Parent(id)
				path = append(path, id)
			}
			if len(path) == deepest || !slices.Contains(path, tree.Base()) {
				s.Fatalf("the parents of %q do not lead through the base %q to the top", record.ID, tree.Base())
			}
		}
	})
}

// keyOf returns the text by which the engine would compare a value.
func (s *system) keyOf(conn connector.Conn, attribute string, value entry.Value) string {
	s.Helper()
	var rule connector.Rule
	var err error
	if comparer, ok := conn.(connector.Comparer); ok {
		rule, err = comparer.Rule(s.Context(), attribute)
		s.must(err)
	}
	if rule.Hold != nil {
		value, err = rule.Hold(value)
		s.must(err)
	}
	if rule.Key != nil {
		return rule.Key(value)
	}
	return value.String()
}

// checkComparer guards against a change that is never written, as its value passes for the old one.
func checkComparer(s *system) {
	s.inRun(s.findMode(), func(_ *Host, conn connector.Conn) {
		optional[connector.Comparer](s, conn)
		for _, attribute := range []string{s.Key, s.Text} {
			if attribute == "" {
				continue
			}
			one, other := s.seed[0].Get(attribute), s.seed[3].Get(attribute)
			if s.keyOf(conn, attribute, one) == s.keyOf(conn, attribute, other) {
				s.Errorf("the Rule for %s takes %q and %q as equal", attribute, one, other)
			}
		}
	})
}

// checkPredictor tests the promise that Find and the attribute's Rule agree on which values match.
func checkPredictor(s *system) {
	s.inRun(s.findMode(), func(_ *Host, conn connector.Conn) {
		reason, err := optional[connector.Predictor](s, conn).Unpredictable(s.Context(), []string{s.Key})
		s.must(err)
		if reason != "" {
			s.Skip(reason)
		}
		for _, spelling := range []string{"k1", "K1"} {
			found, err := ability[connector.Finder](s, conn).Find(s.Context(), s.byKey(spelling))
			s.must(err)
			if equal := s.keyOf(conn, s.Key, entry.Text(spelling)) == s.keyOf(conn, s.Key, entry.Text("k1")); equal != (len(found) == 1) {
				s.Errorf("Find gives %d entries for %q, though whether its key equals that of \"k1\" is %t", len(found), spelling, equal)
			}
		}
	})
}

func checkLastingIDs(s *system) {
	mode := s.connector.Modes() & (connector.Update | connector.Delete)
	var before string
	s.inCycle(mode, func(conn connector.Conn) {
		lasting, err := optional[connector.Keyed](s, conn).LastingIDs(s.Context())
		s.must(err)
		if !lasting {
			s.Skip("its IDs do not last")
		}
		before = s.findOne(conn, "k2").ID
		if mode.Has(connector.Delete) {
			s.apply(conn, s.deleting(conn, "k1"))
		}
	})
	s.inRun(mode, func(_ *Host, conn connector.Conn) {
		if after := s.findOne(conn, "k2").ID; after != before {
			s.Errorf("IDs are said to last, but %q is %q in the next run", before, after)
		}
	})
}

func checkUnique(s *system) {
	s.inRun(connector.Add, func(host *Host, conn connector.Conn) {
		unique, err := optional[connector.Keyed](s, conn).Unique(s.Context(), []string{s.Key})
		s.must(err)
		if !unique {
			s.Skipf("%s is not unique", s.Key)
		}
		s.transact(host, connector.Transaction.Savepoint)
		if _, err = ability[connector.Applier](s, conn).Apply(s.Context(), adding(s.entry("k1", "again"))); err == nil {
			err = host.Publish(s.Context())
		}
		if _, inDoubt := errors.AsType[*connector.InDoubt](err); err == nil || inDoubt {
			s.Errorf("%s is said to be unique, but a second entry with one value is not plainly refused: %v", s.Key, err)
		}
	})
}

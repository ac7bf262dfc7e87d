package delta

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/internal/store"
)

func (s *site) edit(change func(*store.Store) error) {
	must(s.T, store.Edit(s.Context(), sqlite.File(s.path), "", s.line.Name, change))
}

func (s *site) accept() {
	s.edit(func(state *store.Store) error { return Accept(s.Context(), state, s.line, s.line.Feed[0]) })
}

func (s *site) refuses(why string) {
	s.Helper()
	_, err := s.try()
	for _, want := range []string{why, "--reset People", "--accept People"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			s.Fatalf("got %v, want %s", err, want)
		}
	}
}

func TestWhatAnEditOfTheLineLeadsTo(t *testing.T) {
	const nobody, everyone = "[delete bob=1]", "[modify ada=1 delete bob=1]"
	for name, c := range map[string]struct{ before, after, offers, refusal string }{
		"the layout of a map": {"delta t id=id a=a b=b", "delta t ID=id B=b a=a", nobody, ""},
		"the order of steps":  {"delta t id=id,delta u id=id", "delta u id=id,delta t id=id", nobody, ""},
		"a target fewer":      {"delta t id=id,delta u id=id", "delta u id=id", nobody, ""},
		"an add's target":     {"add t a=a", "add u a=a", nobody, ""},
		"a map":               {"delta t id=id a=a", "delta t id=id a=b", everyone, ""},
		"a link":              {"delta t id=id", "delta t mail=id", everyone, ""},
		"a target more":       {"delta t id=id", "delta t id=id,delta u id=id", everyone, ""},
		"a set fewer":         {"set - a=1,delta t id=id", "delta t id=id", everyone, ""},
		"the order of sets":   {"set - a=1,set - a=2,delta t id=id", "set - a=2,set - a=1,delta t id=id", everyone, ""},
		"another target":      {"delta t id=id", "delta u id=id", nobody, "was made for t, but delta 1 now writes to u"},
		"a map beside an add": {"delta t id=id a=a,add log a=a", "delta t id=id a=b,add log a=a", nobody, "would repeat add 2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, strings.Split(c.before, ",")...)
			s.sync("ada=1 bob=1")
			s.line = lineOf(t, strings.Split(c.after, ",")...)
			if c.refusal != "" {
				s.refuses(c.refusal)
				s.refuses(c.refusal)
				s.accept()
			}
			same(t, s.sync("ada=1"), c.offers)
			same(t, s.sync("ada=1"), "[]")
		})
	}
}

func TestThoseWhomARunDidNotReachAreStillOfferedAfterAnEdit(t *testing.T) {
	s := newSite(t, "delta t id=id a=a")
	s.sync("ada=1 bob=1")
	s.line = lineOf(t, "delta t id=id a=b")
	r := s.start()
	r.conclude(true, r.read("ada=1 bob=1")[0])
	r.end()
	same(t, s.sync("ada=1 bob=1"), "[modify bob=1]")
}

func TestAnEmptySnapshotFitsAnyLine(t *testing.T) {
	s := newSite(t, "delta t id=id")
	s.sync("")
	s.line = lineOf(t, "delta u id=id")
	same(t, s.sync("ada=1"), "[add ada=1]")
}

func TestAFirstRunThatWasKilledBindsItsTargetUntilAReset(t *testing.T) {
	s := newSite(t, "delta t id=id")
	r := s.start()
	r.read("ada=1")[0].Log(&r.u.Doubts)
	must(t, r.u.Doubts.Flush(t.Context()))
	r.die()
	s.line = lineOf(t, "delta u id=id")
	s.refuses("was made for t")
	s.edit(func(state *store.Store) error { return state.Forget(t.Context(), "People") })
	same(t, s.sync("bob=1"), "[add bob=1]")
}

func TestClaimsFollowTheirTargets(t *testing.T) {
	s := newSite(t, "delta t id=id", "delta u id=id")
	r := s.start()
	ada := r.read("ada=1")[0]
	ada.Claim(s.claim(0, 7), true)
	ada.Claim(s.claim(1, 8), true)
	r.conclude(true, ada)
	r.end()

	s.line = lineOf(t, "delta u id=id", "delta t id=id")
	same(t, s.claims(), "[1:t:7 1:u:8]")
	s.line = lineOf(t, "delta u id=id", "delta moved id=id")
	s.accept()
	same(t, s.claims(), "[1:moved:7 1:u:8]")
	s.line = lineOf(t, "delta u id=id")
	same(t, s.claims(), "[1:u:8]")
}

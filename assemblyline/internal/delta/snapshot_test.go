package delta

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

const save = "delta people id=id value=value"

func TestOnlyChangesAreOfferedAndADeleteHasItsLastValues(t *testing.T) {
	s := newSite(t, save)
	same(t, s.sync("cy=1 ada=1 bob=1 dee=1"), "[add cy=1 add ada=1 add bob=1 add dee=1]")
	same(t, s.sync("ada=2 bob=1 cy=1 dee=1"), "[modify ada=2]")
	for _, s.dry = range []bool{true, false} {
		same(t, s.sync("bob=1 eve=1"), "[add eve=1 delete cy=1 delete ada=2 delete dee=1]")
	}
	same(t, s.sync("eve=1 bob=1 ada=2"), "[add ada=2]")
}

func TestAKeyMustBeThereAndComeOnce(t *testing.T) {
	r := newSite(t, save).start()
	defer r.end()
	r.read("")
	_, sighting, _ := r.reading.Compare(person("ada=1"))
	_, _, err := r.reading.Compare(person("ada=2"))
	same(t, err, "the delta key id=ada comes twice in the source")
	_, _, err = r.reading.Compare(person("=2"))
	same(t, err, "the delta key id is empty; the entry has id, value")
	r.reading.Forget(sighting)
	change, _, err := r.reading.Compare(person("ada=2"))
	same(t, []any{change.Operation, err, r.reading.Count}, "[add <nil> 1]")
}

func TestADeleteWaitsForItsKeyInAnotherCase(t *testing.T) {
	s := newSite(t, save)
	s.sync("ada=1")
	same(t, s.sync("Ada=1"), "[add Ada=1]")
	same(t, s.sync("Ada=1"), "[delete ada=1]")
}

// The source takes back a modify, an add and a delete, which must be offered again if and only if a target may hold them.
func TestWhatPutsAChangeInDoubt(t *testing.T) {
	const again = "[modify ada=1 modify bob=1 delete cy=1]"
	for name, c := range map[string]struct {
		happen func(*Change)
		kept   bool
		want   string
	}{
		"skipped":                   {func(*Change) {}, false, "[]"},
		"written and undone":        {func(c *Change) { c.Wrote(true) }, false, "[]"},
		"failed before any write":   {func(c *Change) { c.Fault() }, true, "[]"},
		"written for good":          {func(c *Change) { c.Wrote(false) }, false, again},
		"committed, then undone":    {func(c *Change) { c.Wrote(true); c.Committed() }, false, again},
		"kept with a failed part":   {func(c *Change) { c.Wrote(true); c.Fault() }, true, again},
		"kept, and left waiting":    {func(c *Change) { c.Wrote(true); c.Wait() }, true, again},
		"written for good, rewound": {func(c *Change) { c.Wrote(false); c.Rewind(Mark{}) }, false, again},
		"written, rewound":          {func(c *Change) { c.Wrote(true); c.Rewind(Mark{}); c.Fault() }, true, "[]"},
		"written by a worker": {func(c *Change) {
			remote := Remote(c.Past())
			remote.Wrote(false)
			c.Adopt(remote.Outcome())
		}, false, again},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, save)
			s.sync("ada=1 bob=1")
			r := s.start()
			for _, o := range r.read("ada=2 cy=1") {
				c.happen(o.Change)
				r.conclude(c.kept, o)
			}
			r.end()
			same(t, s.sync("ada=1 bob=1"), c.want)
			same(t, s.sync("ada=1 bob=1"), "[]")
		})
	}
}

func TestAChangeMovesOnWithItsLastRelease(t *testing.T) {
	s := newSite(t, save)
	r := s.start()
	for i, o := range r.read("ada=1 bob=1") {
		o.Wait()
		o.Wait()
		r.conclude(true, o)
		for range 1 + i {
			must(t, o.Release(&r.u.Ledger))
		}
	}
	r.end()
	same(t, s.sync("ada=1 bob=1"), "[add ada=1]")
}

func TestOnlyWhatTheStateLacksIsRecovered(t *testing.T) {
	s := newSite(t, save)
	s.sync("ada=1 bob=1 cy=1 dee=1")
	r := s.start()
	offers := r.read("ada=2 bob=2")
	for _, o := range offers {
		o.Log(&r.u.Doubts)
	}
	r.conclude(true, offers[0], offers[2])
	must(t, r.u.Commit())
	r.die()
	for _, s.dry = range []bool{true, false} {
		same(t, s.sync("ada=2 bob=1 dee=1"), "[modify bob=1 modify dee=1]")
	}
	same(t, s.sync("ada=2 bob=1 dee=1"), "[]")
}

// Runs die or fail at random while the source goes back and forth. The target cannot undo, as a directory cannot.
func TestACleanRunMakesTheTargetEqualTheSource(t *testing.T) {
	for seed := range uint64(8) {
		random, s, target := rand.New(rand.NewPCG(seed, 0)), newSite(t, save), map[string]string{}
		for range 16 {
			var rows []string
			for id := range 6 {
				if value := random.IntN(3); value > 0 {
					rows = append(rows, fmt.Sprintf("%d=%d", id, value))
				}
			}
			r, clean := s.start(), random.IntN(3) == 0
			for _, o := range r.read(strings.Join(rows, " ")) {
				o.Log(&r.u.Doubts)
				must(t, r.u.Doubts.Flush(t.Context()))
				if id := o.row[:1]; o.Operation == entry.Delete {
					delete(target, id)
				} else {
					target[id] = o.row
				}
				o.Wrote(false)
				r.conclude(clean || random.IntN(2) == 0, o)
				if random.IntN(4) == 0 {
					must(t, r.u.Commit())
				}
			}
			if !clean {
				r.die()
				continue
			}
			r.end()
			if got := slices.Sorted(maps.Values(target)); !slices.Equal(got, rows) {
				t.Fatalf("seed %d: the target has %v, and the source %v", seed, got, rows)
			}
		}
	}
}

func TestAFeedsRecordIsInDoubtUnlessItsMarkIsStored(t *testing.T) {
	position := store.Key{Kind: store.Position, Step: "Feed"}
	marks := func(key, value string) []connector.Mark { return []connector.Mark{{Key: key, Value: []byte(value)}} }
	record := func(key string) *Change {
		return OfFeed(position, connector.Record{Entry: entry.New(), Progress: &connector.Progress{Marks: marks(key, "done"), Doubt: marks(key, "doubt")}})
	}
	s := newSite(t, save)
	r := s.start()
	failed, undone := record("failed"), record("undone")
	failed.Wrote(false)
	undone.Wrote(true)
	r.conclude(false, offer{Change: failed}, offer{Change: undone})
	record("stored").Log(&r.u.Doubts)
	record("killed").Log(&r.u.Doubts)
	r.u.Ledger.Mark(position, marks("stored", "done")...)
	r.end()

	r = s.start()
	defer r.end()
	got, err := r.u.Marks(t.Context(), position)
	must(t, err)
	same(t, fmt.Sprintf("%s", got), "map[failed:doubt killed:doubt stored:done]")
}

func TestARowClaimsWhatItLastLinkedTo(t *testing.T) {
	s := newSite(t, save)
	r := s.start()
	for i, o := range r.read("ada=1 bob=1 cy=1 dee=1") {
		same(t, o.HasClaim() || o.WasCommitted(), false)
		o.Claim(s.claim(0, uint64(10+i)), true)
		o.Claim(s.claim(0, uint64(10+i)), true)
		r.conclude(true, o)
	}
	r.end()

	// ada's entry is renamed, bob links to nothing, cy is unchanged, and dee leaves.
	r = s.start()
	offers := r.read("ada=2 bob=2 cy=1")
	ada := offers[0]
	same(t, ada.HasClaim() && ada.WasCommitted(), true)
	ada.Claim(s.claim(0, 10), true)
	ada.Claim(s.claim(0, 20), true)
	ada.Unclaim(s.claim(0, 10))
	r.conclude(true, offers...)
	r.end()
	same(t, s.claims(), "[1:people:20 2:people:11 3:people:12]")
}

func TestHowAClaimantStands(t *testing.T) {
	s := newSite(t, save)
	s.sync("relinked=1 missing=1 unchanged=1 done=1 failed=1 deleted=1")
	r := s.start()
	snapshot, err := r.Get(t.Context(), r.u, "People", "")
	must(t, err)
	same(t, snapshot.Claimant(1).Standing(), Unread)
	offers := r.read("relinked=2 unchanged=1 done=2 failed=2")
	offers[0].Claim(s.claim(0, 1), true)
	offers[2].Claim(s.claim(0, 5), true)
	r.conclude(true, offers[0], offers[1], offers[4])
	r.conclude(false, offers[2])
	for id, want := range map[int64]Standing{1: Void, 2: Missing, 3: Unchanged, 4: Done, 5: Failed, 6: Void, 99: Void} {
		same(t, []any{id, snapshot.Claimant(id).Standing()}, []any{id, want})
	}
	same(t, snapshot.Unsettled(), []store.Claim{s.claim(0, 5)})

	name, err := snapshot.Claimant(3).Describe(t.Context(), r.store(), []string{"id"})
	same(t, []any{name, err}, "[id=unchanged <nil>]")
	r.conclude(true, offer{Change: snapshot.Claimant(3).Offer()})
	same(t, snapshot.Claimant(3).Standing(), Done)
	must(t, snapshot.Claimant(2).OfferLater(&r.u.Ledger))
	r.end()
	same(t, s.sync("relinked=2 missing=1 done=2 failed=1"), "[modify missing=1 delete unchanged=1]")
}

func TestABacklogMovesOnWhatItsCycleAndItsIterationKept(t *testing.T) {
	const all = "[add ada=1 add bob=1 add cy=1]"
	for _, c := range []struct {
		kept, fault  bool
		next, claims string
	}{
		{true, false, "[add bob=1]", "[1:people:0 2:people:2]"},
		{true, true, all, "[1:people:0 2:people:2]"}, // in doubt, as the target holds them
		{false, false, all, "[]"},
	} {
		s := newSite(t, save)
		r := s.start()
		var backlog Backlog
		for i, o := range r.read("ada=1 bob=1 cy=1") {
			o.Wrote(true)
			o.Claim(s.claim(0, uint64(i)), true)
			must(t, backlog.Add(o.Change, i != 1))
		}
		same(t, backlog.IsEmpty(), false)
		must(t, backlog.Conclude(c.kept, c.fault, &r.u.Ledger))
		same(t, backlog.IsEmpty(), true)
		r.end()
		same(t, s.claims(), c.claims)
		same(t, s.sync("ada=1 bob=1 cy=1"), c.next)
	}
}

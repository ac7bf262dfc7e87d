package ldapconn

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/internal/testservers"
)

// RangedRead lets a test ask for a first range, as Samba sends none unless asked.
func RangedRead(t *testing.T, c Config, attribute string) ([]connector.Record, error) {
	host := connectortest.NewHost()
	defer host.Close()
	opened, err := open(t.Context(), c, host.Env(connector.Iterate))
	testservers.Check(t, err)
	d := opened.(*conn)
	return d.collect(t.Context(), d.view, d.search("", []string{attribute}))
}

func TestLargeChangesAddBeforeTheyRemove(t *testing.T) {
	w := write{edits: []*edit{{added: []string{"a", "b", "c"}, removed: []string{"x"}}}}
	var got [][]string
	for _, request := range w.requests(limits{values: 2, bytes: 100}) {
		got = append(got, request[0].Modification.Vals)
	}
	if diff := cmp.Diff([][]string{{"a", "b"}, {"c"}, {"x"}}, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestWatermarkOverlapsUntilItSettles(t *testing.T) {
	start := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	first := watermark{}.next(start, start, start.Add(time.Minute))
	if want := start.Add(-time.Minute - overlap); !first.Since.Equal(want) {
		t.Errorf("after a search of a minute, since is %s, want %s", first.Since, want)
	}
	later := start.Add(time.Hour)
	if got := first.next(start, later, later).Since; !got.Equal(start.Add(time.Second)) {
		t.Errorf("an hour on, since is %s, which is not just past the newest change", got)
	}
}

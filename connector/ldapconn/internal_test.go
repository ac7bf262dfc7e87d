package ldapconn

import (
	"errors"
	"strings"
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
	return d.searcher.collect(t.Context(), d.view, d.searcher.search("", []string{attribute}))
}

func TestAPasswordGoesToAnotherHostOnlyOverTLS(t *testing.T) {
	secure := testservers.OpenLDAP(t)
	// encrypts connects to the test's server under that host's name.
	encrypts := func(d testservers.Directory, host string, c Config) (bool, error) {
		run := connectortest.NewHost()
		defer run.Close()
		c.URL = []string{"ldap://" + host}
		p, err := sharePool(c, run.Env(connector.Iterate))
		testservers.Check(t, errors.Join(err, c.Check()))
		s, err := p.dial(t.Context(), p.servers[0], d.Address())
		if err != nil {
			return false, err
		}
		defer s.Close()
		return s.Encrypted(), nil
	}
	user := Config{BindDN: secure.BindDN, Password: secure.Password}
	trusting, declining := user, user
	trusting.CAFile, declining.StartTLS = secure.CAFile, new(false)
	for _, test := range []struct {
		host   string
		config Config
		want   bool
	}{
		{testservers.RemoteName, trusting, true},
		{testservers.RemoteName, declining, false},
		{testservers.RemoteName, Config{}, false},
		{"LOCALHOST", user, false},
		{"127.0.0.1", user, false},
		{"[::1]", user, false},
	} {
		if got, err := encrypts(secure, test.host, test.config); err != nil || got != test.want {
			t.Errorf("to %s: encrypted is %t, %v", test.host, got, err)
		}
	}
	if _, err := encrypts(secure, testservers.RemoteName, user); err == nil || !strings.Contains(err.Error(), "caFile") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	plain := testservers.DS389(t)
	user.BindDN = plain.BindDN
	if _, err := encrypts(plain, testservers.RemoteName, user); err == nil || !strings.Contains(err.Error(), "startTLS: false") {
		t.Errorf("a server without TLS gave %v", err)
	}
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

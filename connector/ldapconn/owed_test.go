package ldapconn_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/testservers"
)

// refusedCookie is from the future for syncrepl, and makes no sense to dirsync.
const refusedCookie = "\x01rid=000,csn=20990101000000.000000Z#000000#000#000000"

// scene is a directory that changes, and a feed of it.
type scene struct {
	*testing.T
	follower
	directory testservers.Directory
	class     string
	writer    directory
}

func newScene(t *testing.T, d testservers.Directory, method, class string, names ...string) *scene {
	s := &scene{T: t, directory: d.Fresh(t), class: class}
	s.config, s.marks = settings(s.directory), map[string][]byte{}
	s.writer = open(t, s.config)
	s.config.Changes, s.config.Filter = method, "(objectClass="+class+")"
	for _, name := range names {
		s.create(name)
	}
	s.read(s.commit)
	return s
}

func (s *scene) dn(name string) string { return "cn=" + name + "," + s.directory.Base }

func (s *scene) create(name string) {
	add(s, s.writer, build(s.dn(name), "objectClass="+s.class, "cn="+name, "sn=x"))
}

func (s *scene) remove(name string) {
	check(s, s.directory.Admin(s).Del(ldap.NewDelRequest(s.dn(name), nil)))
}

func (s *scene) retitle(name string, titles ...string) {
	request := ldap.NewModifyRequest(s.dn(name), nil)
	request.Replace("title", titles)
	check(s, s.directory.Admin(s).Modify(request))
}

// read returns the sorted news of one reading.
func (s *scene) read(store func(...connector.Record) []string) []string {
	s.Helper()
	records, err := drain(s, s.start(s.T))
	check(s, err)
	return slices.Sorted(slices.Values(store(records...)))
}

// withhold stores all marks but those of inferred deletes.
func (s *scene) withhold(records ...connector.Record) (news []string) {
	for _, record := range records {
		if record.Progress.Inferred {
			news = append(news, fmt.Sprintf("lacks %s of %d", record.Entry.String("cn"), record.Progress.Among))
		} else {
			news = append(news, s.commit(record)...)
		}
	}
	return news
}

// doubt stores the doubt of each entry, and lets the cookie move on.
func (s *scene) doubt(records ...connector.Record) []string {
	for _, record := range records {
		if record.Entry != nil {
			record.Progress.Marks = record.Progress.Doubt
		}
	}
	return s.commit(records...)
}

func testOwed(t *testing.T, d testservers.Directory, method, class string) {
	t.Run("a withheld delete comes until it is made", func(t *testing.T) {
		s := newScene(t, d, method, class, "a", "b", "c")
		s.remove("a")
		s.marks["cookie"], s.refuse = []byte(refusedCookie), errors.New("the guard is not for inferred deletes")
		equal(t, s.read(s.withhold), []string{"lacks a of 3"})
		equal(t, string(s.marks["cookie"]) == refusedCookie, false)
		equal(t, s.read(s.withhold), []string{"lacks a of 3"})
		s.create("d")
		equal(t, s.read(s.withhold), []string{"add d", "lacks a of 3"})
		equal(t, s.read(s.commit), []string{"delete a"})
		s.expect(t)
	})
	t.Run("a withheld delete comes before an entry that takes its name", func(t *testing.T) {
		s := newScene(t, d, method, class, "a", "b", "c")
		s.remove("a")
		s.marks["cookie"] = []byte(refusedCookie)
		equal(t, s.read(s.withhold), []string{"lacks a of 3"})
		s.create("a")
		records, err := drain(t, s.start(t))
		check(t, err)
		equal(t, s.withhold(records...), []string{"delete a", "add a"})
		s.expect(t)
	})
	t.Run("an entry is back, and the server does not say so", func(t *testing.T) {
		s := newScene(t, d, method, class, "a", "b")
		filter := s.config.Filter
		s.marks["cookie"], s.config.Filter = []byte(refusedCookie), "(cn=b)"
		equal(t, s.read(s.withhold), []string{"lacks a of 2"})
		s.config.Filter = filter
		s.expect(t, "modify a")
		s.expect(t)
	})
	t.Run("changes in doubt", func(t *testing.T) {
		s := newScene(t, d, method, class, "a", "b", "c")
		s.retitle("a", "Clerk")
		s.remove("b")
		s.create("d")
		s.create("e")
		equal(t, s.read(s.doubt), []string{"add d", "add e", "delete b", "modify a"})
		equal(t, s.read(s.doubt), []string{"add d", "add e", "delete b", "modify a"})
		s.retitle("a")
		s.remove("e")
		equal(t, s.read(s.commit), []string{"add d", "delete b", "delete e", "modify a"})
		s.expect(t)
	})
	t.Run("follow passes an owed delete on once", func(t *testing.T) {
		s := newScene(t, d, method, class, "a", "b")
		s.remove("a")
		s.marks["cookie"] = []byte(refusedCookie)
		s.read(s.withhold)
		relay := testservers.Proxy(t, d.Address())
		s.config.Follow, s.config.URL = true, []string{relay.URL(d.URL)}
		if method == "dirsync" {
			s.config.Interval = 50 * time.Millisecond
		}
		it := s.start(t)
		defer it.Close()
		equal(t, nextBurst(t, it, s.withhold), []string{"lacks a of 2"})
		relay.Cut()
		s.create("c")
		equal(t, nextBurst(t, it, s.withhold), []string{"add c"})
	})
}

// nextBurst reads to the end of a burst that has news.
func nextBurst(t *testing.T, it connector.Iterator, store func(...connector.Record) []string) (news []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		record, err := it.Next(ctx)
		check(t, err)
		news = append(news, store(record)...)
		if record.Progress.EndsBurst && record.Entry == nil && len(news) > 0 {
			return news
		}
	}
}

// testAnnounced needs a server that names the entries which have gone.
func testAnnounced(t *testing.T, d testservers.Directory, method, class string) {
	s := newScene(t, d, method, class, "a", "b", "c")
	s.remove("a")
	s.create("a")
	check(t, d.Admin(t).ModifyDN(ldap.NewModifyDNRequest(s.dn("c"), "cn=d", true, ""))) // dirsync then reads all
	s.refuse = errors.New("too many deletes")
	records, err := drain(t, s.start(t))
	fails(t, err, "too many deletes")
	equal(t, len(records), 0)
	s.refuse = nil
	records, err = drain(t, s.start(t))
	check(t, err)
	equal(t, s.withhold(records[0]), []string{"delete a"})
}

func TestOwedEntries(t *testing.T) {
	d := testservers.OpenLDAP(t)
	t.Run("syncrepl", func(t *testing.T) { testOwed(t, d, "syncrepl", "inetOrgPerson") })
	t.Run("syncrepl with a session log", func(t *testing.T) {
		server := testservers.PrivateOpenLDAP(t, testservers.OpenLDAPOptions{Database: "syncprov-sessionlog 100"})
		testAnnounced(t, server.Directory, "syncrepl", "inetOrgPerson")
		testOwed(t, server.Directory, "syncrepl", "inetOrgPerson")
	})
	t.Run("timestamp", func(t *testing.T) {
		s := newScene(t, d, "timestamp", "inetOrgPerson", "a", "b")
		s.retitle("b", "Clerk")
		s.create("c")
		s.create("d")
		equal(t, s.read(s.doubt), []string{"add c", "add d", "modify b"})
		s.retitle("b")
		s.remove("d")
		s.marks["cookie"] = []byte("\x01" + `{"since":"2099-01-01T00:00:00Z"}`)
		equal(t, s.read(s.doubt), []string{"add c", "modify b"})
		s.expect(t, "modify b", "add c")
		s.expect(t)
		equal(t, len(s.marks), 1)
	})
	t.Run("a stored position", func(t *testing.T) {
		s := newScene(t, d, "syncrepl", "inetOrgPerson")
		stored, err := os.ReadFile("testdata/position-2.json")
		check(t, errors.Join(err, json.Unmarshal(stored, &s.marks)))
		equal(t, s.read(s.withhold), []string{"lacks new of 2", "lacks old of 2"})
	})
}

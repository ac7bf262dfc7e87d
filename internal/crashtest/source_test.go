//go:build unix

package crashtest

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/internal/testservers"
)

// content is the value of each id, in a source or a target.
type content map[string]string

// source has entries that change between runs.
type source struct {
	medium
	// onlyGrows is for resume, which reads a log.
	onlyGrows bool
	random    *rand.Rand

	now, before content
	serial      int
}

// medium is where a source keeps its entries.
type medium struct {
	// connector is YAML for the feed.
	connector string
	write     func(before, now content)
}

func inFile(t *testing.T, path string) medium {
	return medium{fmt.Sprintf("{type: file, filePath: %q}", path), func(_, now content) {
		file := bytes.NewBufferString("id,value\n")
		for _, id := range slices.Sorted(maps.Keys(now)) {
			fmt.Fprintf(file, "%s,%s\n", id, now[id])
		}
		must(t, os.WriteFile(path, file.Bytes(), 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Second))) // or most kills would come while the run waits for the file
	}}
}

// inDirectory uses a server of its own, whose change feed hears of nothing else.
func inDirectory(t *testing.T, sessionLog bool) medium {
	var options testservers.OpenLDAPOptions
	if sessionLog {
		options.Database = "syncprov-sessionlog 100000"
	}
	d := testservers.PrivateOpenLDAP(t, options).Fresh(t)
	admin := d.Admin(t)
	const connector = "{type: ldap, url: %q, bindDN: %q, password: %q, base: %q, filter: (objectClass=account), changes: syncrepl}"
	return medium{fmt.Sprintf(connector, d.URL, d.BindDN, d.Password, d.Base), func(before, now content) {
		for _, id := range differences(before, now) {
			switch dn := "uid=" + id + "," + d.Base; {
			case now[id] == "":
				must(t, admin.Del(ldap.NewDelRequest(dn, nil)))
			case before[id] == "":
				request := ldap.NewAddRequest(dn, nil)
				request.Attribute("objectClass", []string{"account"})
				request.Attribute("description", []string{now[id]})
				must(t, admin.Add(request))
			default:
				request := ldap.NewModifyRequest(dn, nil)
				request.Replace("description", []string{now[id]})
				must(t, admin.Modify(request))
			}
		}
	}}
}

const rowsPerRound = 200

// change adds rows and, unless the source only grows, modifies and removes others. It also takes back some of its last
// changes, which a killed run may have written to the target and not to its state.
func (s *source) change() {
	next := content{}
	maps.Copy(next, s.now)
	if !s.onlyGrows {
		for _, id := range differences(s.now, s.before) {
			if s.random.IntN(5) == 0 {
				next[id] = s.before[id]
			}
		}
		for _, id := range slices.Sorted(maps.Keys(s.now)) {
			switch s.random.IntN(6) {
			case 0:
				next[id] = ""
			case 1, 2:
				next[id] = s.fresh("v")
			}
		}
		maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	}
	for range rowsPerRound {
		next[s.fresh("u")] = s.fresh("v")
	}
	s.before, s.now = s.now, next
	s.write(s.before, s.now)
}

func (s *source) fresh(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%08d", prefix, s.serial)
}

// differences returns, in order, the ids that are in only one of the two, or have another value there.
func differences(a, b content) []string {
	both := content{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	maps.DeleteFunc(both, func(id, _ string) bool { return a[id] == b[id] })
	return slices.Sorted(maps.Keys(both))
}

package simulation

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/testservers"
)

// office is a real target for a company's people and teams.
type office struct {
	// people and teams are the connectors and the first items of their maps, and take is what a ref says beside its link.
	people, peopleItems, teams, teamItems, take string
	// names has the attributes for id, login, number, nick, manager, and for a team's name and members.
	names [7]string
	read  func() books
}

const officeLine = `errors: {max: -1}
commit: {every: %[14]d}
feed:
  iterate: {type: file, filePath: hr.jsonl}
flow:
  - flowControl: {threads: %[13]d, batch: 3}
  - name: People
    update: %[1]s
    link: {%[6]s: work.id}
    prune: {maxDeletes: 100%%}
    map:
      %[7]s: {from: work.name, unique: {maxLength: 5}}
      %[8]s: {sequence: {name: numbers, start: 100}}
      %[9]s: work.nick
      %[10]s: {ref: {%[6]s: work.manager}, default: null%[5]s}
      title: {from: work.title, when: "current?.title != 'Chief'"}
      mail: work.mail
      %[2]s
  - forEach: work.teams
    do:
      - name: Teams
        update: %[3]s
        link: {%[11]s: item}
        map:
          %[12]s: {ref: {%[6]s: work.id}, in: People, policy: gather, maxDeletes: 100%%%[5]s}
          %[4]s
`

// deltaOfficeLine passes on only the changed rows, so a reference must follow a rename without its own row.
const deltaOfficeLine = `errors: {max: -1}
commit: {every: %[14]d}
vars: {stop: ""}
feed:
  name: HR
  iterate: {type: file, filePath: hr.jsonl}
  delta: {key: id, maxDeletes: 100%%}
flow:
  - script: if (work.id == vars.stop) system.abortAssemblyLine("stopped")
  - flowControl: {threads: %[13]d, batch: 3}
  - name: People
    delta: %[1]s
    link: {%[6]s: work.id}
    map:
      %[7]s: {from: work.name, unique: {maxLength: 5}}
      %[8]s: {sequence: {name: numbers, start: 100}}
      %[9]s: work.nick
      %[10]s: {ref: {%[6]s: work.manager}, default: null%[5]s}
      title: {from: work.title, when: "current?.title != 'Chief'"}
      %[2]s
`

func inDatabase(t *testing.T, driver, name, url, array string) office {
	db, err := sql.Open(driver, name)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Exec(`create table people (id text primary key, login text unique, number integer unique, nick text, manager text, title text,
		mail text check (mail not like '%ü%'));
		create table teams (name text primary key, members ` + array + `)`)
	check(t, err)
	each := func(query string, visit func(), into ...any) {
		rows, err := db.Query(query)
		check(t, err)
		defer rows.Close()
		for rows.Next() {
			check(t, rows.Scan(into...))
			visit()
		}
		check(t, rows.Err())
	}
	return office{
		people: fmt.Sprintf("{type: sql, url: %q, table: people}", url), teams: fmt.Sprintf("{type: sql, url: %q, table: teams}", url),
		take: ", take: nick", names: [7]string{"id", "login", "number", "nick", "manager", "name", "members"},
		read: func() books {
			held := books{map[string]badge{}, map[string][]string{}}
			var id, members string
			var b badge
			each("select id, login, number, title, nick, coalesce(manager, '') from people", func() { held.people[id] = b },
				&id, &b.login, &b.number, &b.title, &b.nick, &b.manager)
			each("select name, coalesce(cast(members as text), '') from teams", func() { held.teams[id] = nicksIn(members) }, &id, &members)
			return held
		},
	}
}

var nickPattern = regexp.MustCompile(`\bn\d+`)

func nicksIn(texts ...string) []string {
	return slices.Sorted(slices.Values(nickPattern.FindAllString(strings.Join(texts, " "), -1)))
}

// inDirectory needs a server in which nobody else holds a login or a number.
func inDirectory(t *testing.T, server *testservers.OpenLDAPServer) office {
	d := server.Fresh(t)
	admin := d.Admin(t)
	search := func() []*ldap.Entry {
		found, err := admin.Search(&ldap.SearchRequest{BaseDN: d.Base, Scope: ldap.ScopeSingleLevel, Filter: "(objectClass=*)"})
		check(t, err)
		return found.Entries
	}
	t.Cleanup(func() {
		for _, e := range search() {
			check(t, admin.Del(ldap.NewDelRequest(e.DN, nil)))
		}
	})
	connector := fmt.Sprintf("{type: ldap, url: %q, bindDN: %q, password: %q, base: %q, filter: (objectClass=%%s)}", d.URL, d.BindDN, d.Password, d.Base)
	return office{
		people: fmt.Sprintf(connector, "inetOrgPerson"), teams: fmt.Sprintf(connector, "organizationalRole"),
		peopleItems: "$dn: dn`cn=${work.nick}," + d.Base + "`\n      sn: work.id\n      objectClass: [inetOrgPerson, extensibleObject]",
		teamItems:   "$dn: dn`cn=${item}," + d.Base + "`\n          objectClass: [organizationalRole]",
		names:       [7]string{"employeeNumber", "uid", "uidNumber", "cn", "manager", "cn", "roleOccupant"},
		read: func() books {
			held := books{map[string]badge{}, map[string][]string{}}
			for _, e := range search() {
				if get := e.GetAttributeValue; get("employeeNumber") == "" {
					held.teams[get("cn")] = nicksIn(e.GetAttributeValues("roleOccupant")...)
				} else {
					held.people[get("employeeNumber")] = badge{get("uid"), get("uidNumber"), get("title"), get("cn"), nickPattern.FindString(get("manager"))}
				}
			}
			return held
		},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestMapItems plays weeks of a line with when, unique, sequence, ref and gather on real targets, and compares each day with a model.
func TestMapItems(t *testing.T) {
	// Such a week costs as much as many of the others.
	const share = 32
	first, weeks := setting(t, "LOOPLINE_SIMULATE_SEED", 1), max(setting(t, "LOOPLINE_SIMULATE_WEEKS", defaultWeeks)/share, 1)
	server := testservers.PrivateOpenLDAP(t, testservers.OpenLDAPOptions{})
	for seed := first; seed < first+weeks; seed++ {
		target, way := []string{"sqlite", "postgres", "ldap"}[seed%3], []string{"batches", "singly", "threads"}[seed/3%3]
		play := func(t *testing.T, byDelta bool) {
			w := companyWeek{t: t, dir: scratchDir(t), company: newCompany(seed), threads: 1, every: 1000}
			w.byDelta = byDelta
			switch path := filepath.Join(w.dir, "office.db"); target {
			case "sqlite":
				w.office = inDatabase(t, "sqlite", path, "sqlite:"+path, "json")
			case "postgres":
				url := testservers.Postgres(t)
				w.office = inDatabase(t, "postgres", url, url, "text[]")
			default:
				w.office, w.renamesApart = inDirectory(t, server), true
			}
			switch way {
			case "singly":
				w.every = 1
			case "threads":
				w.threads = 3
			}
			for day := range 7 {
				w.play(day)
			}
		}
		t.Run(fmt.Sprint(seed, "/", target, "/", way, "/prune"), func(t *testing.T) { play(t, false) })
		t.Run(fmt.Sprint(seed, "/", target, "/", way, "/delta"), func(t *testing.T) { play(t, true) })
	}
}

type companyWeek struct {
	*company
	t              *testing.T
	dir            string
	office         office
	threads, every int
}

func (w companyWeek) play(day int) {
	t := w.t
	w.nextDay()
	w.export()
	before, given := maps.Clone(w.people), maps.Clone(w.given)
	failed := w.follow()

	if w.byDelta && !w.strangers && day%2 == 1 {
		w.stopPartWay()
	}
	yesterday := w.office.read()
	dry := w.run(true)
	if !reflect.DeepEqual(w.office.read(), yesterday) {
		t.Fatalf("day %d: the dry run has written", day)
	}
	result, held := w.run(false), w.office.read()
	if w.threads > 1 {
		check(t, w.adopt(held, before, given))
	}
	for id := range w.people {
		if held.people[id] != w.people[id] {
			t.Errorf("day %d: %s is %+v, and should be %+v; it was %+v", day, id, held.people[id], w.people[id], before[id])
		}
	}
	if len(held.people) != len(w.people) || !maps.EqualFunc(held.teams, w.teams, slices.Equal) || result.Failed != failed {
		t.Errorf("day %d: %d people, the teams %v and %d failures, for %d, %v and %d", day, len(held.people), held.teams, result.Failed, len(w.people), w.teams, failed)
	}
	refusals := slices.ContainsFunc(w.staff, func(e employee) bool { return e.refused })
	if !refusals && w.threads == 1 && (writesOf(dry) != writesOf(result) || dry.Failed != failed) {
		t.Errorf("day %d: the dry run has %v writes and %d failures, and the real one %v and %d", day, writesOf(dry), dry.Failed, writesOf(result), failed)
	}
	if again := w.run(false); writesOf(again) != [3]int{} {
		t.Errorf("day %d: a second run has %v writes", day, writesOf(again))
	}
	if t.Failed() {
		t.Fatalf("the export was %+v", w.staff)
	}
}

func writesOf(result *report.Result) (writes [3]int) {
	for _, step := range result.Steps {
		writes = [3]int{writes[0] + step.Added, writes[1] + step.Modified, writes[2] + step.Deleted}
	}
	return writes
}

func (w companyWeek) export() {
	var rows bytes.Buffer
	for _, e := range w.staff {
		mail := e.id + "@example.com"
		if e.refused {
			mail = "ü" + mail
		}
		check(w.t, json.NewEncoder(&rows).Encode(map[string]any{
			"id": e.id, "name": e.name, "title": e.title, "manager": e.manager, "nick": e.nick, "mail": mail, "teams": append([]string{}, e.teams...),
		}))
	}
	path := filepath.Join(w.dir, "hr.jsonl")
	check(w.t, os.WriteFile(path, rows.Bytes(), 0o600))
	check(w.t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute))) // or the deletes would wait for the file to stand still
}

// stopPartWay makes a run that fails at one of the rows, if that is passed on.
func (w companyWeek) stopPartWay() {
	stop := w.staff[w.random.IntN(len(w.staff))].id
	_, err := w.load().Run(w.t.Context(), assemblyline.Options{Vars: map[string]entry.Value{"stop": entry.Text(stop)}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil && !strings.Contains(err.Error(), "stopped") {
		w.t.Fatal(err)
	}
}

func (w companyWeek) run(dry bool) *report.Result {
	result, err := w.load().Run(w.t.Context(), assemblyline.Options{DryRun: dry, Logger: slog.New(slog.DiscardHandler)})
	check(w.t, err)
	return result
}

func (w companyWeek) load() *assemblyline.Line {
	o, path, line := w.office, filepath.Join(w.dir, "line.yaml"), officeLine
	if w.byDelta {
		line = deltaOfficeLine
	}
	text := fmt.Sprintf(line, o.people, o.peopleItems, o.teams, o.teamItems, o.take,
		o.names[0], o.names[1], o.names[2], o.names[3], o.names[4], o.names[5], o.names[6], w.threads, w.every)
	check(w.t, os.WriteFile(path, []byte(text), 0o600))
	file, err := cmd.Builtins().Load(path, linefile.Options{})
	check(w.t, err)
	return file.Line
}

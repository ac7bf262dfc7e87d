package assemblyline_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/testservers"
)

func drawRows(t *rapid.T) string {
	rows := "id,v,kind\n"
	for range rapid.IntRange(0, 40).Draw(t, "rows") {
		// Keys repeat, also in other spellings, and the table refuses a v of 0.
		rows += fmt.Sprintf("%s%d,%d,%d\n", rapid.SampledFrom([]string{"", "", "0"}).Draw(t, "zero"), rapid.IntRange(1, 25).Draw(t, "id"),
			9-rapid.IntRange(0, 9).Draw(t, "v"), rapid.IntRange(0, 6).Draw(t, "kind"))
	}
	return rows
}

func drawFlow(t *rapid.T, depth int) string {
	var steps []string
	for range rapid.IntRange(1, 3).Draw(t, "steps") {
		table := "{use: db, table: " + rapid.SampledFrom([]string{"t", "t", "u"}).Draw(t, "table") + "}"
		hook := rapid.SampledFrom([]string{"", "", "", "onError: vars.n += 100,", "onSuccess: vars.n++,", "onSuccess: console.log(work.id),"}).Draw(t, "hook")
		when := fmt.Sprint("work.kind == ", rapid.IntRange(0, 6).Draw(t, "when"))
		choices := []string{
			"{update: " + table + ", link: {id: work.id}, map: {v: work.v}, hooks: {" + hook + "}}",
			"{update: " + table + ", link: {id: work.id}, map: {v: work.v, w: vars.n}, hooks: {" + hook + "}}",
			"{update: " + table + ", link: {id: work.id}, map: {id: Number(work.id) + 1, v: work.v}, hooks: {" + hook + "}}",
			"{update: " + table + ", link: {v: work.v}, map: {w: work.kind, id: {from: work.id, policy: create}}, hooks: {" + hook + " onMultiple: '0'}}",
			"{add: " + table + ", map: {id: Number(work.id) + 20, v: work.v}, hooks: {" + hook + "}}",
			"{if: " + when + ", then: [{delete: " + table + ", link: {id: work.id}, hooks: {" + hook + " onNoMatch: '0'}}]}",
			"{lookup: " + table + ", link: {id: work.kind}, map: {v: conn.v}, hooks: {" + hook + " onNoMatch: vars.n++}}",
			"{set: {id: Number(work.id) % 7 + 1}}",
			"{script: 'vars.n++; task.logmsg(work.id + \" \" + vars.n)'}",
			"{if: " + when + ", then: [" + rapid.SampledFrom([]string{
				"skipEntry", "exitFlow", "commit", "{script: throw 1}", "{script: console.log(vars.n)}", "{exitBranch: AssemblyLine}",
				"{add: {type: file, filePath: '-', parser: jsonl}}",
			}).Draw(t, "action") + "]}",
		}
		if depth < 2 && rapid.IntRange(0, 4).Draw(t, "loop") == 0 {
			choices = []string{fmt.Sprintf("{loop: {type: file, filePath: inner.csv}, map: {id: Number(conn.id) + Number(work.kind), v: conn.v}, continueOnError: %v, do: %s}",
				rapid.Bool().Draw(t, "tolerant"), drawFlow(t, depth+1))}
		}
		steps = append(steps, rapid.SampledFrom(choices).Draw(t, "step"))
	}
	return "[" + strings.Join(steps, ",\n  ") + "]"
}

// observe runs a line, and returns all that a user can see of the run.
func (f *folder) observe(line string, targets func() string) string {
	var changes []string
	r := f.runWith(context.Background(), line, assemblyline.Options{Watch: report.Watch{Change: func(c report.Change) { changes = append(changes, fmt.Sprint(c)) }}})
	r.Duration = 0
	return fmt.Sprintf("%s\nout: %s\nlog: %s\nrejects: %s\nchanges: %s\ntargets: %s", r.Summary().Get("steps"), r.out, r.log, f.read("rejects.jsonl"), changes, targets()) +
		fmt.Sprint(r.Status, r.Cycles, r.Skipped, r.Failed, r.Error)
}

func (f *folder) forgetState() {
	for _, name := range []string{".loopline", "rejects.jsonl"} {
		if err := os.RemoveAll(filepath.Join(f.dir, name)); err != nil {
			f.t.Fatalf("%v", err)
		}
	}
}

func TestBatchingNeverShows(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, f *folder) {
		checks := 30
		if strings.HasPrefix(f.env["DB"], "postgres") {
			checks = 100
		}
		for _, table := range []string{"t", "u"} {
			f.exec("create table " + table + " (id int primary key, v int check (v > 0), w int)")
		}
		f.write("inner.csv", "id,v\n1,5\n8,6\n1,7\n")
		check(t, checks, func(t *rapid.T) {
			f.t = t
			f.write("in.csv", drawRows(t))
			state := rapid.SampledFrom([]string{"", "", ", resume: true", ", delta: {key: [id, v]}"}).Draw(t, "state")
			line := fmt.Sprintf("%svars: {n: 0}\nhooks: {epilog: console.log(vars.n)}\nerrors: {max: %d, rejects: rejects.jsonl}\n"+
				"feed: {name: Rows, iterate: {type: file, filePath: in.csv}%s}\nflow: %s\n",
				database, rapid.SampledFrom([]int{-1, -1, 0, 2}).Draw(t, "max"), state, drawFlow(t, 0))
			var seen []string
			for _, every := range []int{1, rapid.SampledFrom([]int{1000, 7}).Draw(t, "every")} {
				f.exec("delete from t; delete from u; insert into t values (1, 1, 1), (2, 9, 2), (3, 8, null); insert into u values (2, 4, 4), (5, 9, 0)")
				f.forgetState()
				seen = append(seen, f.observe(line+fmt.Sprintf("commit: {every: %d}", every), func() string {
					const row = "select id || ':' || coalesce(v, -1) || ':' || coalesce(w, -1) from "
					return f.column(row+"t order by id") + " / " + f.column(row+"u order by id")
				}))
				if state != "" {
					seen[len(seen)-1] += "\nagain: " + f.observe(line+"commit: {every: 1}", func() string { return "" })
				}
			}
			if seen[0] != seen[1] {
				t.Fatalf("%s\n%s\n--- one by one:\n%s\n--- batched:\n%s", line, f.read("in.csv"), seen[0], seen[1])
			}
		})
	})
}

func ldapLine(d testservers.Directory, address, rest string) string {
	return fmt.Sprintf("connectors: {dir: {type: ldap, url: 'ldap://%s', bindDN: '%s', password: '%s', base: '%s', filter: (objectClass=person)}}\n%s",
		address, d.BindDN, d.Password, d.Base, rest)
}

func ldapUpdate(d testservers.Directory) string {
	return "{name: Save, update: dir, link: {uid: work.id}, map: {$dn: 'dn`uid=${work.id}," + d.Base +
		"`', objectClass: [inetOrgPerson], cn: work.id, sn: 'work.v == 0 ? null : work.v'}}"
}

// Writes in flight may land after the one that stops a run, so this compares runs that tolerate every failure.
func TestLDAPWritesInFlightDoNotShow(t *testing.T) {
	server, f := testservers.OpenLDAP(t), newFolder(t)
	check(t, 25, func(rt *rapid.T) {
		f.t = rt
		f.write("in.csv", drawRows(rt))
		after := rapid.SampledFrom([]string{"vars.n++", "if (work.kind == 1) system.skipEntry()", "if (work.kind == 2) throw 1", "if (work.kind == 3) console.log(vars.n)"}).Draw(rt, "after")
		var seen []string
		for _, every := range []int{1, 1000} {
			d := server.Fresh(t)
			f.forgetState()
			line := ldapLine(d, d.Address(), fmt.Sprintf("commit: {every: %d}\nvars: {n: 0}\nerrors: {max: -1, rejects: rejects.jsonl}\n%sflow: [%s, {script: '%s'}]",
				every, fromFile, ldapUpdate(d), after))
			seen = append(seen, strings.ReplaceAll(f.observe(line, func() string {
				rows := strings.Split(f.run(ldapLine(d, d.Address(), "feed: {iterate: dir}\nflow: [{script: 'console.log(work.uid, work.sn)'}]")).out, "|")
				slices.Sort(rows)
				return fmt.Sprint(rows)
			}), d.Base, "BASE"))
		}
		if seen[0] != seen[1] {
			rt.Fatalf("%s\n--- one by one:\n%s\n--- batched:\n%s", f.read("in.csv"), seen[0], seen[1])
		}
	})
}

func TestLDAPWritesThatLandAfterTheRunStopsAreCounted(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	rows := "id,v\n"
	for id := range 50 {
		rows += fmt.Sprintf("%d,%d\n", id, id-5)
	}
	f.write("in.csv", rows)
	line := ldapLine(d, d.Address(), strings.Replace(fromFile, "}}", "}, resume: true}", 1)+"flow: ["+ldapUpdate(d)+"]")
	r := f.run(line).is(report.Failed, "").says("in.csv:7")
	same(t, r.Step("Save").Added, f.run(ldapLine(d, d.Address(), "feed: {iterate: dir}\nflow: [{script: '0'}]")).Cycles)
	f.run(line).is(report.Failed, "").says("in.csv:7")
}

func TestAValueThatTheDirectoryKeepsIsNoChange(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	line := ldapLine(d, d.Address(), "flow: [{update: dir, link: {sn: '\"S\"'}, map: {$dn: {value: 'cn=Name,"+d.Base+"'}, objectClass: [person], cn: {value: Other}}}]")
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 1)
	same(t, f.run(line).is(report.Succeeded, "").Changes(), 0)
}

func TestANameThatTheSchemaLacksIsMisspelt(t *testing.T) {
	d, f := testservers.OpenLDAP(t), newFolder(t)
	f.write("in.csv", "id,v\n1,1\n")
	f.run(ldapLine(d, d.Address(), fromFile+"flow: ["+ldapUpdate(d)+"]")).is(report.Succeeded, "")
	const line = "feed: {iterate: dir, map: {a: conn.%s}}\nflow: [{script: console.log(work.a)}]"
	f.run(ldapLine(d, d.Address(), fmt.Sprintf(line, "mail"))).is(report.Succeeded, "null")
	f.run(ldapLine(d, d.Address(), fmt.Sprintf(line, "mial"))).is(report.Failed, "").says("conn.mial")
}

func TestUnchangedEntriesTakeFewRoundTrips(t *testing.T) {
	const entries = 2000
	f := newPostgresFolder(t)
	f.exec("create table t (id int primary key, name text)")
	f.write("in.csv", people(entries))
	address, err := url.Parse(f.env["DB"])
	if err != nil {
		t.Fatal(err)
	}
	proxy := testservers.Proxy(t, address.Host)
	address.Host = proxy.Address
	f.env["DB"] = address.String()
	for _, line := range []string{
		fromFile + "flow: [{update: db, link: {id: work.id}}]",
		fromFile + "flow: [{set: {key: work.id}}, {update: db, link: {id: work.key}, map: {name: work.name + '!'}}]",
		"flow: [{loop: {type: file, filePath: in.csv}, do: [{update: db, link: {id: work.id}}]}]",
	} {
		for _, changes := range []int{entries, 0} {
			before := proxy.RoundTrips()
			same(t, f.run(database+line).is(report.Succeeded, "").Changes(), changes)
			if trips := proxy.RoundTrips() - before; trips > entries/20 {
				t.Errorf("%s: %d round trips for %d changes", line, trips, changes)
			}
		}
	}
}

package assemblyline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
)

// recorded is a folder whose database is as a release left it. See testdata/upgrade/record.sh for what that release ran.
type recorded struct {
	*folder
	test *testing.T
}

func onRecordedState(t *testing.T, test func(t *testing.T, r recorded)) {
	dumps, err := filepath.Glob("testdata/upgrade/format-*.sql")
	if err != nil || len(dumps) == 0 {
		t.Fatalf("no dumps: %v", err)
	}
	for _, dump := range dumps {
		t.Run(filepath.Base(dump), func(t *testing.T) {
			open := newFolder
			if strings.Contains(dump, "postgres") {
				open = newPostgresFolder
			}
			r := recorded{open(t), t}
			r.exec(r.fixture(filepath.Base(dump)))
			name := strings.TrimSuffix(dump, ".sql")
			logs, _ := filepath.Glob(name + "-*.doubts")
			for _, log := range logs {
				r.write("t.db"+strings.TrimPrefix(log, name), r.fixture(filepath.Base(log)))
			}
			test(t, r)
		})
	}
}

func (r recorded) fixture(name string) string {
	text, err := os.ReadFile(filepath.Join("testdata/upgrade", name))
	if err != nil {
		r.test.Fatal(err)
	}
	return string(text)
}

// beside opens another SQLite database in the folder.
func (r recorded) beside(name string) *folder {
	return withDatabase(r.test, r.dir, "sqlite", filepath.Join(r.dir, name), "")
}

// rehearse runs a line dry, which must leave the state as it is, and then for real, which must do as the dry run said.
func (r recorded) rehearse(name string) ran {
	r.test.Helper()
	state := func() string {
		return r.column("select max(version) from loopline_format") + r.column("select name from loopline_sets order by id") +
			r.column("select data from loopline_marks order by set_id, id") + r.column("select data from loopline_digests order by set_id, id")
	}
	before := state()
	dry := r.runWith(r.test.Context(), r.fixture(name), assemblyline.Options{DryRun: true})
	same(r.test, state(), before)
	wet := r.run(r.fixture(name)).is(dry.Status, dry.out)
	same(r.test, dry.Changes(), wet.Changes())
	same(r.test, r.column("select max(version) from loopline_format"), "2")
	return wet
}

func TestRecordedRowsInDoubtComeAgainAndNoOthers(t *testing.T) {
	onRecordedState(t, func(t *testing.T, r recorded) {
		target := r.beside("people.db")
		target.exec("create table people (id text primary key, title text); insert into people values ('ada', 'Lead'), ('cy', 'QA'), ('dee', 'HR'), ('eve', 'New')")
		// The source takes back all that the failed run wrote, and dee leaves.
		r.write("people.csv", "id,title\nada,Dev\nbob,Ops\ncy,QA\n")
		r.rehearse("doubt.yaml").is(report.Succeeded, "modify ada|modify bob|delete dee|delete eve")
		same(t, target.column("select id || '=' || title from people order by id"), "ada=Dev bob=Ops cy=QA")
		r.rehearse("doubt.yaml").is(report.Succeeded, "")
	})
}

func TestARecordedTakeoverSparesItsEntry(t *testing.T) {
	for name, upgrader := range map[string]string{"upgraded by its own run": "", "upgraded by another line": "file.yaml"} {
		t.Run(name, func(t *testing.T) {
			onRecordedState(t, func(t *testing.T, r recorded) {
				if upgrader != "" {
					r.write("log.csv", "id\na\nb\n")
					r.rehearse(upgrader).is(report.Succeeded, "")
				}
				r.write("accounts.csv", "uid,name\nJDoe,J\nother,O\n")
				counts := r.rehearse("takeover.yaml").is(report.Succeeded, "").Step("Save")
				same(t, [3]int{counts.Added, counts.Modified, counts.Deleted}, [3]int{0, 0, 1})
				same(t, r.column("select uid from accounts order by login"), "JDoe other")
				same(t, r.rehearse("takeover.yaml").Cycles, 0)

				r.write("accounts.csv", "uid,name\nother,O\n")
				r.rehearse("takeover.yaml").is(report.Succeeded, "")
				same(t, r.column("select uid from accounts"), "other")
			})
		})
	}
}

func TestRecordedStoresGoOn(t *testing.T) {
	onRecordedState(t, func(t *testing.T, r recorded) {
		r.write("teams.csv", "team\nred\n")
		r.write("red.csv", "uid\nal\ncy\n")
		r.rehearse("stores.yaml").is(report.Succeeded, "red add cy|red delete bo")
		r.write("teams.csv", "team\nred\nblue\n")
		r.write("blue.csv", "uid\ncy\n")
		r.rehearse("stores.yaml").is(report.Succeeded, "blue delete al")
		same(t, r.column("select id from members order by id"), "blue/cy red/al red/cy")
	})
}

func TestARecordedPositionInAFileRepeatsNoRow(t *testing.T) {
	onRecordedState(t, func(t *testing.T, r recorded) {
		for _, rows := range []string{"a b", "a b c", "a b c"} {
			r.write("log.csv", "id\n"+strings.ReplaceAll(rows, " ", "\n")+"\n")
			r.rehearse("file.yaml").is(report.Succeeded, "")
			same(t, r.column("select id from log order by id"), rows)
		}
		same(t, r.column("select count(*) from loopline_sets where line = 'file' and kind = 'position'"), "1")
	})
}

func TestARecordedPositionInATableRepeatsNoRow(t *testing.T) {
	onRecordedState(t, func(t *testing.T, r recorded) {
		source := r.beside("events.db")
		// c ties with the last row that was read.
		source.exec("create table events (id text primary key, at integer); insert into events values ('a', 1), ('b', 2), ('c', 2), ('d', 3)")
		for range 2 {
			r.rehearse("table.yaml").is(report.Succeeded, "")
			same(t, r.column("select id from copies order by id"), "a b c d")
		}
		same(t, r.column("select count(*) from loopline_sets where line = 'table' and kind = 'position'"), "1")
	})
}

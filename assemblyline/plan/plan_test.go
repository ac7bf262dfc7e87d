package plan_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/connector/sqlconn/sqlite"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/csvparser"
)

const fixture = "testdata/format1.plan"

var create = flag.Bool("create", false, "write the fixture of a new format")

func change(step string, operation entry.Operation, key string, edits ...connector.Edit) plan.Change {
	return plan.Change{Change: report.Change{Step: step, Operation: operation, Key: key, Source: "hr.csv:2", Edits: edits}}
}

func build(t testing.TB, changes ...plan.Change) *plan.Plan {
	t.Helper()
	b := &plan.Builder{Summary: plan.Summary{Line: "hr", Made: time.Date(2026, 3, 2, 3, 30, 0, 0, time.UTC)}}
	for i := range changes {
		if err := b.Add(&changes[i]); err != nil {
			t.Fatal(err)
		}
	}
	p := b.Plan()
	t.Cleanup(func() { p.Close() })
	return p
}

// everyKind has each thing that the format can hold.
func everyKind(t testing.TB) *plan.Plan {
	text := entry.Text
	added := change("People", entry.Add, plan.KnownLater, connector.Edit{Name: "age", New: entry.Int(7)}, connector.Edit{Name: "code", New: text(plan.KnownLater)})
	added.Later = plan.Later{Attributes: []string{"code"}, Key: true}
	member := change("Groups", entry.Modify, "cn = \"all\"", connector.Edit{Name: "member", Old: text("a"), New: text("b"), Added: []entry.Value{text("b")}, Removed: []entry.Value{text("a")}})
	member.Abridged = []string{"member"}
	call := change("Tell", report.Call, "")
	call.Params, call.Later.Params = []connector.Edit{{Name: "path", New: text(plan.KnownLater)}}, []string{"path"}
	marked := change("People", entry.Modify, "id = 4", connector.Edit{Name: "title", Old: text("Clerk")})
	marked.Marks = true
	refused, withheld := change("People", entry.Delete, "id = 5"), change("Groups", entry.Delete, "cn=old")
	refused.Refused, refused.Reason, withheld.Withheld, withheld.Reason = true, "too many", true, "because a row was bad"
	return build(t, added, member, call, change("File", report.Move, "a.csv"), marked, withheld, refused,
		change("People", entry.Delete, "id = 6", connector.Edit{Name: "mail", Old: entry.Texts("x", "y")}))
}

func list(t testing.TB, p *plan.Plan, filter plan.Filter) (all []plan.Change) {
	t.Helper()
	for c, err := range p.Changes(filter) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

func stored(t testing.TB, p *plan.Plan) []byte {
	t.Helper()
	var data bytes.Buffer
	if n, err := p.WriteTo(&data); err != nil || n != int64(data.Len()) {
		t.Fatalf("wrote %d of %d bytes: %v", n, data.Len(), err)
	}
	return data.Bytes()
}

func read(data []byte) (*plan.Plan, error) { return plan.Read(bytes.NewReader(data), int64(len(data))) }

func TestFormat1StillOpens(t *testing.T) {
	if *create {
		if err := everyKind(t).Save(fixture); err != nil {
			t.Fatal(err)
		}
	}
	p, err := plan.Open(fixture)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	var got strings.Builder
	changes := list(t, p, plan.Filter{})
	for _, c := range changes {
		line, _ := json.Marshal(c)
		fmt.Fprintln(&got, strings.Replace(string(line), `"source":"hr.csv:2",`, "", 1))
	}
	const want = `{"step":"People","operation":"delete","key":"id = 6","attributes":{"mail":{"old":["x","y"],"new":[]}}}
{"step":"People","operation":"delete","key":"id = 5","attributes":{},"refused":true,"reason":"too many"}
{"step":"Groups","operation":"delete","key":"cn=old","attributes":{},"withheld":true,"reason":"because a row was bad"}
{"step":"People","operation":"modify","key":"id = 4","attributes":{"title":{"old":["Clerk"],"new":[]}}}
{"step":"People","operation":"add","key":"known later","attributes":{"age":{"old":[],"new":[7]},"code":{"old":[],"new":["known later"]}},"knownLater":{"attributes":["code"],"key":true}}
{"step":"Groups","operation":"modify","key":"cn = \"all\"","attributes":{"member":{"old":["a"],"new":["b"]}},"abridged":["member"]}
{"step":"Tell","operation":"call","key":"","attributes":{},"params":{"path":{"old":[],"new":["known later"]}},"knownLater":{"params":["path"]}}
{"step":"File","operation":"move","key":"a.csv","attributes":{}}
`
	if got.String() != want {
		t.Fatalf("got\n%swant\n%s", &got, want)
	}
	if member := changes[5].Edits[0]; !changes[3].Marks || member.Added[0].String() != "b" || member.Removed[0].String() != "a" {
		t.Errorf("got %+v and %+v", changes[3], member)
	}
	people := p.Step("People")
	attributes := []plan.AttributeTotals{{Name: "age", Set: 1}, {Name: "code", Set: 1}, {Name: "title", Cleared: 1}}
	if p.Line != "hr" || p.Made.Year() != 2026 || people.Changes() != 3 || people.Marked != 1 || people.Refused != 1 || !slices.Equal(people.Attributes, attributes) {
		t.Errorf("the summary is %+v", p.Summary)
	}
}

func TestFiltersAndPagesOfAPlanThatOutgrowsMemory(t *testing.T) {
	const count = 6000
	changes, long := make([]plan.Change, count), connector.Edit{Name: "note", New: entry.Text(strings.Repeat("x", 1500))}
	for i := range changes {
		changes[i] = change("Step "+strconv.Itoa(i%2), []entry.Operation{entry.Add, entry.Add, entry.Delete}[i%3], strconv.Itoa(i), long)
	}
	built := build(t, changes...)
	path := filepath.Join(t.TempDir(), "new", "a.plan")
	if err := built.Save(path); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the plan: %v", err)
	}
	opened, err := plan.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	for _, p := range []*plan.Plan{built, opened} {
		keys := func(filter plan.Filter) (keys string) {
			for _, c := range list(t, p, filter) {
				keys += c.Key + " "
			}
			return keys
		}
		adds := plan.Filter{Step: "Step 1", Operation: entry.Add, Skip: 1998, Limit: 5}
		if got := keys(adds); got != "5995 5997 " || p.Count(adds) != 2000 {
			t.Errorf("the last page of %d adds has %s", p.Count(adds), got)
		}
		lastDelete := list(t, p, plan.Filter{Skip: 1999, Limit: 1})[0]
		if got := keys(plan.Filter{From: lastDelete.Position, Limit: 3}); got != "5999 0 1 " {
			t.Errorf("from the last delete on come %s", got)
		}
		if got := len(list(t, p, plan.Filter{})); got != count || p.Count(plan.Filter{}) != count {
			t.Errorf("it has %d changes", got)
		}
	}
}

func TestAPlanThatIsNotWholeIsRefused(t *testing.T) {
	whole := stored(t, everyKind(t))
	if _, err := read(whole); err != nil {
		t.Fatal(err)
	}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for name, data := range map[string][]byte{"cut": whole[:i], "changed": flipped, "lengthened": slices.Insert(slices.Clone(whole), i+1, '\n')} {
			if _, err := read(data); err == nil {
				t.Fatalf("a plan that is %s at byte %d opens", name, i)
			}
		}
	}
	if _, err := read(bytes.Replace(whole, []byte("plan 1"), []byte("plan 2"), 1)); err == nil || !strings.Contains(err.Error(), "later Loopline") {
		t.Errorf("a later version gives %v", err)
	}
	if _, err := read([]byte("id,title\n")); !errors.Is(err, plan.ErrNotPlan) {
		t.Errorf("a CSV file gives %v", err)
	}
}

// FuzzRead gives each input the right checksum, so that it gets past that.
func FuzzRead(f *testing.F) {
	whole := stored(f, everyKind(f))
	f.Add(whole[:len(whole)-sha256.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		sum := sha256.Sum256(data)
		p, err := read(slices.Concat(data, sum[:]))
		if err != nil {
			return
		}
		last := int64(-1)
		for c, err := range p.Changes(plan.Filter{}) {
			if err == nil && c.Position <= last {
				t.Fatalf("position %d comes after %d", c.Position, last)
			}
			last = c.Position
		}
	})
}

func TestApplyRefusesASourceThatItsDryRunWouldUseUp(t *testing.T) {
	upload := fileconn.Config{Reader: bytes.NewBufferString("id\n1\n"), Parser: csvparser.Config{}}
	line := &assemblyline.Line{Name: "hr", Feed: []assemblyline.Iterator{{Connector: upload}}}
	if result, err := line.Apply(t.Context(), build(t), assemblyline.Options{}); result != nil || !strings.Contains(err.Error(), "is a stream") {
		t.Errorf("got %v and %v", result, err)
	}
}

func TestApplyRefusesAPlanThatIsNilOrClosed(t *testing.T) {
	closed := build(t)
	closed.Close()
	for want, planned := range map[string]*plan.Plan{"nil": nil, "closed": closed} {
		if result, err := (&assemblyline.Line{Name: "hr"}).Apply(t.Context(), planned, assemblyline.Options{}); result != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v", result, err)
		}
	}
}

func TestASequenceThatADryRunHasUsedUpFailsTheRun(t *testing.T) {
	for _, once := range []bool{false, true} {
		for _, delta := range []*assemblyline.Snapshot{nil, {Key: []string{"id"}, NoDeletes: true}} {
			left := []*entry.Entry{entry.New().SetString("id", "1")}
			source := memconn.From(func(yield func(*entry.Entry) bool) {
				slices.Values(left)(yield)
				if once {
					left = nil
				}
			})
			line := &assemblyline.Line{
				Name: "hr", Dir: t.TempDir(), State: sqlite.File("state.db"),
				Feed: []assemblyline.Iterator{{Name: "People", Connector: source, Delta: delta}},
				Flow: []assemblyline.Step{&assemblyline.Update{Connector: memconn.Config{Table: &memconn.Table{}}, Link: assemblyline.On("id")}},
			}
			planned, _, err := line.Plan(t.Context(), assemblyline.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for range 2 { // the second has nothing left to do
				if result, err := line.Apply(t.Context(), planned, assemblyline.Options{}); (err != nil) != once || (result.Status == report.Failed) != once {
					t.Errorf("once is %t, and delta %v: got %s and %v", once, delta, result.Status, err)
				}
			}
			planned.Close()
		}
	}
}

func TestAnUploadIsPreviewedPlannedAndAppliedWhole(t *testing.T) {
	const rows = 100
	upload := strings.NewReader("#id\n" + strings.Repeat(strings.Repeat("x", 2000)+"\n", rows))
	if _, err := upload.ReadByte(); err != nil {
		t.Fatal(err)
	}
	out := &memconn.Table{}
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: fileconn.Config{Reader: upload, Parser: csvparser.Config{}}}},
		Flow: []assemblyline.Step{&assemblyline.Add{Connector: memconn.Config{Table: out}, Map: assemblyline.Map{assemblyline.Field("id")}}},
	}
	if _, err := line.Run(t.Context(), assemblyline.Options{Preview: true}); err != nil {
		t.Fatal(err)
	}
	planned, _, err := line.Plan(t.Context(), assemblyline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer planned.Close()
	if _, err := line.Apply(t.Context(), planned, assemblyline.Options{}); err != nil || len(out.Entries()) != rows {
		t.Errorf("got %d entries and %v", len(out.Entries()), err)
	}
}

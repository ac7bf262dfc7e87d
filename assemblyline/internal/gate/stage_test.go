package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/stage"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/fileconn"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/csvparser"
)

func toFile(appends bool) *program.Step {
	return on(program.Add, fileconn.Config{FilePath: "out.csv", Parser: csvparser.Config{}, Append: &appends})
}

// written ends the run well, and returns the uids in its file.
func (r *rig) written() string {
	r.t.Helper()
	ok(r.t, r.Commit(), r.Unit.Publish())
	data, err := os.ReadFile(filepath.Join(r.Line.Root.Home.Dir, "out.csv"))
	if !errors.Is(err, os.ErrNotExist) {
		ok(r.t, err)
	}
	var uids string
	for row := range strings.Lines(string(data)) {
		if uid, _, _ := strings.Cut(row, ","); uid != "uid" {
			uids += uid
		}
	}
	return uids
}

func TestWhichRowsOfACycleStayInAFile(t *testing.T) {
	fail := func(r *rig, part unit.Part) error { return r.Parts.Fail(ctx, part) }
	for name, c := range map[string]struct {
		end  func(*rig, unit.Part) error
		want string
	}{
		"kept":    {(*rig).keep, "abc"},
		"skipped": {func(r *rig, part unit.Part) error { return r.Parts.Skip(ctx, part) }, "abc"},
		"failed":  {fail, "ac"},
		"failed after a change with undo": {func(r *rig, part unit.Part) error {
			return errors.Join(r.add(r.c[1], "x", "1"), fail(r, part))
		}, "ac"},
		"failed after a change that is committed": {func(r *rig, part unit.Part) error {
			return errors.Join(r.add(r.c[1], "x", "1"), r.CommitNow(ctx, func() {}), r.add(r.c[0], "d", "1"), fail(r, part))
		}, "abdc"},
		"failed after a refusal": {func(r *rig, part unit.Part) error {
			same(r.t, "refused", r.add(r.c[2], "x", "bad"), errBoom)
			return fail(r, part)
		}, "ac"},
		"failed after a write in doubt": {func(r *rig, part unit.Part) error {
			same(r.t, "in doubt", errs.Is[*connector.InDoubt](r.add(r.c[2], "x", "doubt")), true)
			return fail(r, part)
		}, "abc"},
		"failed after a change without undo": {func(r *rig, part unit.Part) error {
			return errors.Join(r.add(r.c[2], "x", "1"), fail(r, part))
		}, "abc"},
		"failed, with a row of an error hook": {func(r *rig, part unit.Part) error {
			r.c[0].Step.InErrorHook = true
			return errors.Join(r.add(r.c[0], "e", "1"), fail(r, part))
		}, "aec"},
		"an iteration failed": {func(r *rig, part unit.Part) error {
			inner := r.Parts.Begin()
			return errors.Join(r.add(r.c[0], "d", "1"), fail(r, inner), r.add(r.c[0], "e", "1"), r.Parts.Keep(part))
		}, "abec"},
	} {
		for _, appends := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, append %t", name, appends), func(t *testing.T) {
				r := start(t, t.TempDir(), realRun, toFile(appends), on(program.Add, memconn.Config{Name: "m"}), on(program.Add, newDirectory()))
				for _, uid := range []string{"a", "b", "c"} {
					part, end := r.beginCycle(), (*rig).keep
					if uid == "b" {
						end = c.end
					}
					ok(t, r.add(r.c[0], uid, "1"), end(r, part))
				}
				same(t, "rows", r.written(), c.want)
				same(t, "counted", r.tally.Steps[1].Added, len(c.want))
				r.tally.Publish(false)
				same(t, "counted, had the run failed", r.tally.Steps[1].Added, map[bool]int{true: len(c.want)}[appends])
			})
		}
	}
}

func TestRowsKeepTheirOrderAndValuesThroughTheSpool(t *testing.T) {
	r := start(t, t.TempDir(), realRun, toFile(true), on(program.Add, newDirectory()))
	change := addOf("", strings.Repeat("x", stage.MemoryBytes/3))
	for _, uid := range strings.Split("abcdefgh", "") {
		part := r.beginCycle()
		change.Entry.Set("uid", entry.Text(uid)) // a cycle may go on to change the entry that it wrote
		ok(t, r.apply(r.c[0], change))
		if uid == "b" || uid == "g" {
			ok(t, r.Parts.Fail(ctx, part))
		} else {
			ok(t, r.Parts.Keep(part))
		}
	}
	ok(t, r.Commit(), r.add(r.c[0], "i", "1"))
	same(t, "rows", r.written(), "acdefhi")
}

func TestADryRunCountsRowsAndMakesNoFile(t *testing.T) {
	dir := t.TempDir()
	r := start(t, dir, dryRun, toFile(false), on(program.Add, newDirectory()))
	ok(t, r.add(r.c[0], "a", "1"))
	part := r.beginCycle()
	ok(t, r.add(r.c[0], "b", "1"), r.Parts.Fail(ctx, part), r.Commit(), r.Unit.Publish())
	files, err := os.ReadDir(dir)
	ok(t, err)
	same(t, "files", len(files), 0)
	same(t, "counted", r.counted(), "1/0/0")
	same(t, "reported", r.reported(), `add uid = "a"`)
}

func TestTheWorkOfAParallelLoopGoesWithItsCycle(t *testing.T) {
	for _, fails := range []bool{false, true} {
		r := start(t, t.TempDir(), realRun, on(program.Update, memconn.Config{Name: "m"}), toFile(true))
		helper := r.fiber(r.Unit.Transactions())
		cycle := r.beginCycle()
		ok(t, r.add(r.c[0], "a", "1"), r.add(r.c[1], "a", "1"), r.Fork(ctx, []*Gate{helper.Gate}))
		element := helper.Parts.Begin()
		ok(t, helper.add(helper.c[1], "b", "1"), helper.add(helper.c[0], "b", "1"), helper.Parts.Keep(element))
		same(t, "a commit in the loop", helper.CommitNow(ctx, nil), program.ErrCommitInParallel)
		helper.Unit.EndTurn()
		r.tally.Add(helper.tally)
		ok(t, r.Join(helper.Gate))
		want := "ab, a=1 b=1, 4/0/0"
		if fails {
			want = ", , 0/0/0"
			ok(t, r.Parts.Fail(ctx, cycle))
		} else {
			ok(t, r.Parts.Keep(cycle))
		}
		same(t, "the file, the table and the counts", r.written()+", "+r.held(r.c[0])+", "+r.counted(), want)
	}
}

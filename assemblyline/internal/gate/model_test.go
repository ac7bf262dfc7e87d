package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
)

// The fields are exported for the sake of a failure's report.
type drawnCycle struct {
	Writes []drawnWrite
	End    string
}

// drawnWrite makes a step add or modify an entry, or with no mail delete it.
type drawnWrite struct {
	Step      int
	UID, Mail string
}

var uids = comers{"a", "b", "c", "d"}

var drawCycle = rapid.Custom(func(t *rapid.T) drawnCycle {
	write := rapid.Custom(func(t *rapid.T) drawnWrite {
		mails := []string{"1", "2", "3", "", "1", "2", "3", "", "bad"}
		return drawnWrite{rapid.IntRange(0, 1).Draw(t, "step"), rapid.SampledFrom(uids).Draw(t, "uid"), rapid.SampledFrom(mails).Draw(t, "mail")}
	})
	return drawnCycle{rapid.SliceOfN(write, 1, 3).Draw(t, "writes"), rapid.SampledFrom([]string{"keep", "keep", "keep", "skip", "fail"}).Draw(t, "end")}
})

// expect returns what the table holds after the cycles, and the changes that it took.
func expect(cycles []drawnCycle) (held, counted, reported string) {
	table := map[string]string{"a": "0"}
	var changes []string
	for _, cycle := range cycles {
		if cycle.End != "keep" || slices.ContainsFunc(cycle.Writes, func(w drawnWrite) bool { return w.Mail == "bad" }) {
			continue
		}
		for _, w := range cycle.Writes {
			operation := map[[2]bool]string{{false, true}: "add", {true, true}: "modify", {true, false}: "delete"}[[2]bool{table[w.UID] != "", w.Mail != ""}]
			if operation != "" {
				changes = append(changes, fmt.Sprintf("%s uid = %q", operation, w.UID))
			}
			table[w.UID] = w.Mail
		}
	}
	for _, uid := range uids {
		if table[uid] != "" {
			held += " " + uid + "=" + table[uid]
		}
	}
	reported = strings.Join(changes, ", ")
	counted = fmt.Sprintf("%d/%d/%d", strings.Count(reported, "add"), strings.Count(reported, "modify"), strings.Count(reported, "delete"))
	return strings.TrimSpace(held), counted, reported
}

func (r *rig) write(w drawnWrite) error {
	c := r.c[w.Step]
	found, err := r.Find(ctx, c, where("uid", w.UID))
	switch {
	case err != nil:
		return err
	case w.Mail == "bad" && r.Env.DryRun:
		return errBoom // only the database knows that it would refuse
	case len(found) > 0:
		return r.set(c, found[0], "mail", w.Mail)
	case w.Mail != "":
		return r.add(c, w.UID, w.Mail)
	default:
		return nil
	}
}

func (r *rig) runCycle(cycle drawnCycle) (err error) {
	part := r.beginCycle()
	for i := 0; err == nil && i < len(cycle.Writes); i++ {
		err = r.write(cycle.Writes[i])
	}
	switch {
	case errors.Is(err, ErrReplay):
		return err
	case err != nil || cycle.End == "fail":
		err = r.Parts.Fail(ctx, part)
	case cycle.End == "skip":
		err = r.Parts.Skip(ctx, part)
	default:
		err = r.Parts.Keep(part)
	}
	return errs.First(err, r.Parts.Settle())
}

// runWindow runs cycles for as long as the window is live, and returns how many that was.
func (r *rig) runWindow(cycles []drawnCycle) (n int) {
	r.Window.Open(true)
	var err error
	for ; err == nil && n < len(cycles) && r.Window.IsLive(); n++ {
		err = r.runCycle(cycles[n])
	}
	if err == nil {
		err = r.Window.Close()
	}
	if !errors.Is(err, ErrReplay) {
		ok(r.t, err)
		return n
	}
	ok(r.t, r.Window.StartReplay())
	defer r.Window.EndReplay()
	for _, cycle := range cycles[:n] {
		ok(r.t, r.runCycle(cycle))
	}
	return n
}

func TestBatchesAndDryRunsEqualOneWriteAtATime(t *testing.T) {
	dir := withPeople(t)
	rapid.Check(t, func(t *rapid.T) {
		cycles := rapid.SliceOfN(drawCycle, 3, 12).Draw(t, "cycles")
		held, counted, reported := expect(cycles)
		try := func(name string, dry runKind, batches bool) {
			r := open(t, dir, dry, on(program.Delta, distantPeople()), on(program.Delta, distantPeople()))
			defer r.close()
			r.Alone, r.Lookups.Forecast = batches, &uids
			same(t, name+": wants a window", r.Window.IsWanted(), batches && dry == realRun)
			for rest := cycles; len(rest) > 0; {
				n := 1
				if r.Window.IsWanted() {
					n = r.runWindow(rest)
				} else {
					ok(t, r.runCycle(rest[0]))
				}
				rest = rest[n:]
			}
			var found []connector.Record
			for _, uid := range uids {
				found = append(found, r.find(r.c[0], where("uid", uid))...)
			}
			same(t, name+": found", list(found), held)
			same(t, name+": held", r.held(r.c[0]), map[runKind]string{realRun: held, dryRun: "a=0"}[dry])
			same(t, name+": counted", r.counted(), counted)
			same(t, name+": reported", r.reported(), reported)
		}
		try("one by one", realRun, false)
		try("in batches", realRun, true)
		try("dry", dryRun, true)
	})
}

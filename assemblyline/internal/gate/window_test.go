package gate

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

func TestWhatSendsTheBufferedWrites(t *testing.T) {
	for name, c := range map[string]struct {
		do         func(*rig) error
		sent, live bool
	}{
		"pure code":                 {func(r *rig) error { return r.Admit(ctx, 0) }, false, true},
		"a lookup elsewhere":        {func(r *rig) error { r.find(r.c[3], where("uid", "b")); return nil }, false, true},
		"a lookup in the same base": {func(r *rig) error { r.find(r.c[1], where("uid", "b")); return nil }, true, true},
		"impure code":               {func(r *rig) error { return r.Admit(ctx, code.Impure) }, true, false},
		"a variable, with no copy":  {func(r *rig) error { return r.Admit(ctx, code.ChangesVars) }, true, false},
		"a write without undo":      {func(r *rig) error { return r.add(r.c[2], "x", "1") }, true, false},
		"a failure":                 {func(r *rig) error { return r.Parts.Fail(ctx, r.Parts.Begin()) }, true, false},
		"a commit step":             {func(r *rig) error { return r.CommitNow(ctx, func() {}) }, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, withPeople(t), realRun, on(program.Update, distantPeople()), on(program.Lookup, distantPeople()), on(program.Update, newDirectory()),
				on(program.Lookup, memconn.Config{Name: "m"}))
			r.Window.noUndo = false // as before the directory is first opened
			r.Window.Open(false)
			r.beginCycle()
			ok(t, r.add(r.c[0], "b", "1"), c.do(r))
			same(t, "sent", r.held(r.c[0]) == "a=0 b=1", c.sent)
			same(t, "live", r.Window.IsLive(), c.live)
		})
	}
}

func TestAFullBufferIsSent(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Add, distantPeople()), on(program.Lookup, distantPeople()))
	r.Window.Open(true)
	r.beginCycle()
	for i := range maxBuffered + 1 {
		ok(t, r.add(r.c[0], strconv.Itoa(i), "1"))
	}
	same(t, "rows", strings.Count(r.held(r.c[1]), "=1"), maxBuffered)
}

func TestAReplaySendsNothingTwiceToASystemWithoutUndo(t *testing.T) {
	d := newDirectory()
	r := start(t, "", realRun, on(program.Update, d))
	cycles := []drawnCycle{{[]drawnWrite{{0, "a", "1"}}, "keep"}, {[]drawnWrite{{0, "b", "bad"}}, "keep"}, {[]drawnWrite{{0, "c", "1"}}, "keep"}}
	r.Window.Open(true)
	for _, cycle := range cycles {
		part := r.beginCycle()
		ok(t, r.add(r.c[0], cycle.Writes[0].UID, cycle.Writes[0].Mail), r.Parts.Keep(part))
	}
	same(t, "writes before the window closes", d.writes, 0)
	same(t, "closing", r.Window.Close(), error(ErrReplay))
	ok(t, r.Window.StartReplay())
	r.tally.Reset() // the driver goes back to its copy
	for _, cycle := range cycles {
		part, w := r.beginCycle(), cycle.Writes[0]
		same(t, w.UID+" is refused", errors.Is(r.add(r.c[0], w.UID, w.Mail), errBoom), w.Mail == "bad")
		ok(t, r.Parts.Keep(part), r.Parts.Settle())
	}
	r.Window.EndReplay()
	same(t, "writes", d.writes, 3)
	same(t, "held", list(d.records), "a=1 c=1")
	same(t, "counted", r.counted(), "2/0/0")
	same(t, "reported", r.reported(), `add uid = "a", add uid = "c"`)
}

func TestAReplayGetsTheAnswersThatItsCyclesFirstGot(t *testing.T) {
	d := newDirectory()
	r := start(t, "", realRun, on(program.Update, d))
	r.Window.Open(true)
	r.beginCycle()
	same(t, "at first", list(r.find(r.c[0], where("uid", "a"))), "")
	ok(t, r.add(r.c[0], "a", "1"), r.Admit(ctx, code.Impure), r.Window.StartReplay())
	r.beginCycle()
	same(t, "in the replay", list(r.find(r.c[0], where("uid", "a"))), "")
	r.Window.EndReplay()
	same(t, "afterwards", list(r.find(r.c[0], where("uid", "a"))), "a=1")
}

func TestWritesThatLandedAreCountedThoughTheReplayIsCutShort(t *testing.T) {
	r := start(t, "", realRun, on(program.Add, newDirectory()))
	r.Window.Open(true)
	for _, mail := range []string{"1", "bad", "2"} {
		part := r.beginCycle()
		ok(t, r.add(r.c[0], mail, mail), r.Parts.Keep(part))
	}
	same(t, "closing", r.Window.Close(), error(ErrReplay))
	ok(t, r.Window.StartReplay())
	r.tally.Reset()
	r.Window.EndReplay()
	same(t, "counted", r.counted(), "1/0/0")
}

func TestAReplayedCycleLogsOnce(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Add, distantPeople()))
	var log bytes.Buffer
	logger := slog.New(r.Window.Handler(slog.NewTextHandler(&log, nil))).With("a", 1).WithGroup("g")
	r.Window.Open(true)
	logger.Info("dropped")
	ok(t, r.Window.StartReplay())
	r.Window.EndReplay()
	r.Window.Open(true)
	logger.Info("kept")
	same(t, "while the window is live", log.String(), "")
	ok(t, r.Window.Close())
	_, logged, _ := strings.Cut(log.String(), "msg=")
	same(t, "logged", logged, "kept a=1\n")
}

func TestWhatOutdatesALookupMadeAhead(t *testing.T) {
	for name, c := range map[string]struct {
		do    func(*rig) error
		fresh bool
	}{
		"nothing":                               {func(*rig) error { return nil }, false},
		"an add of another key":                 {func(r *rig) error { return r.add(r.c[0], "c", "1") }, false},
		"a modify of another key":               {func(r *rig) error { return r.set(r.c[0], r.find(r.c[0], where("uid", "a"))[0], "mail", "1") }, false},
		"a change of key":                       {func(r *rig) error { return r.set(r.c[0], r.find(r.c[0], where("uid", "a"))[0], "uid", "z") }, true},
		"another step's write of another entry": {func(r *rig) error { return r.add(r.c[1], "c", "1") }, false},
		"another step's change of key":          {func(r *rig) error { return r.set(r.c[1], r.find(r.c[1], where("uid", "a"))[0], "uid", "z") }, true},
		"an undo": {func(r *rig) error {
			part := r.Parts.Begin()
			return errors.Join(r.add(r.c[0], "c", "1"), r.Parts.Skip(ctx, part))
		}, true},
		"code that may do much": {func(r *rig) error { return r.Admit(ctx, code.Opaque) }, true},
		"waiting for the feed":  {func(r *rig) error { r.Lookups.Forget(); return nil }, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, withPeople(t), realRun, on(program.Update, distantPeople()), on(program.Update, distantPeople()))
			r.Lookups.Forecast = &uids
			same(t, "the first lookup", list(r.find(r.c[0], where("uid", "a"))), "a=0")
			// Only a lookup that reaches the database finds these.
			_, err := r.c[0].conn.(connector.BatchApplier).ApplyAll(ctx, []connector.Change{addOf("b", "1"), addOf("unforeseen", "1")})
			ok(t, err, c.do(r))
			same(t, "asked anew", len(r.find(r.c[0], where("uid", "b"))) == 1, c.fresh)
			same(t, "a link that was not guessed", list(r.find(r.c[0], where("uid", "unforeseen"))), "unforeseen=1")
		})
	}
}

func TestAStepFindsItsOwnWritesThoughItLookedAhead(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Delta, distantPeople()))
	r.Lookups.Forecast = &uids
	r.Window.Open(true)
	c := r.c[0]
	ok(t, r.set(c, r.find(c, where("uid", "a"))[0], "mail", "1"), r.add(c, "b", "1"))
	same(t, "added", list(r.find(c, where("uid", "b"))), "b=1")
	same(t, "modified", list(r.find(c, where("uid", "a"))), "a=1")
}

func TestAMergedEntryIsNotReadAgain(t *testing.T) {
	r := start(t, withPeople(t), realRun, on(program.Delta, distantPeople()))
	r.Lookups.Forecast = &uids
	r.Window.Open(true)
	c, link, members := r.c[0], where("uid", "a"), entry.Texts("0", "1")
	edit := connector.Edit{Name: "mail", Old: entry.Text("0"), New: members, Added: []entry.Value{entry.Text("1")}}
	ok(t, r.apply(c, connector.Change{Operation: entry.Modify, Target: r.find(c, link)[0], Link: link, Edits: []connector.Edit{edit}}))
	same(t, "has both values", r.find(c, link)[0].Entry.Get("mail").Equal(members), true)
	same(t, "held while the write is buffered", r.held(c), "a=0")
}

func TestLookingAheadShrinksWhileItsGuessesMiss(t *testing.T) {
	found := map[string][]connector.Record{}
	for i := range 160 {
		found[strconv.Itoa(i)] = nil
	}
	for _, c := range []struct{ size, hits, want int }{{0, 0, 250}, {200, 10, 800}, {800, 160, 1000}, {200, 9, 50}, {5, 1, 4}} {
		same(t, fmt.Sprint(c), (&lookAhead{found: found, size: c.size, hits: c.hits}).nextSize(), c.want)
	}
}

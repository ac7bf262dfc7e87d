//go:build unix

package crashtest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

type scenario struct {
	method, target string
	// variant is "plain", "threads", or "state-in-target".
	variant string
}

func scenarios() (all []scenario) {
	for _, method := range []string{"resume", "delta", "prune"} {
		for _, target := range []string{"sqlite", "postgres", "ldap", "file"} {
			if method == "prune" && target == "file" {
				continue
			}
			all = append(all, scenario{method, target, "plain"}, scenario{method, target, "threads"})
			if method != "prune" && (target == "sqlite" || target == "postgres") {
				all = append(all, scenario{method, target, "state-in-target"})
			}
		}
	}
	return all
}

func (s scenario) line(to target) string {
	var line strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&line, format+"\n", args...) }
	add("commit: {every: 25}")
	if s.variant == "state-in-target" {
		add("state: %q", to.url)
	}

	add("feed:\n  name: Source\n  iterate: {type: file, filePath: source.csv}")
	verb, key := "update", "id"
	switch s.method {
	case "resume":
		add("  resume: true")
	case "delta":
		add("  delta: {key: id, maxDeletes: 100%%}")
		verb = "delta"
	}

	add("flow:")
	if s.variant == "threads" {
		add("  - flowControl: {threads: 4, batch: 5}")
	}
	if s.target == "ldap" {
		key = "uid"
	}
	if s.target == "file" {
		add("  - add: %s\n    map: %s", to.connector, to.mapping)
	} else {
		add("  - %s: %s\n    link: {%s: work.id}\n    map: %s", verb, to.connector, key, to.mapping)
	}
	if s.method == "prune" {
		add("    prune: {maxDeletes: 100%%}")
	}
	if s.variant == "state-in-target" {
		add("  - add: {type: sql, url: %q, table: journal}\n    map: %s", to.url, journalMapping)
	}
	return line.String() + announce
}

// tally counts the kills that cut a run short, and those among them that left the target part written.
type tally struct{ kills, partWritten int }

// play kills runs until it has made enough kills, one at least with the target part written.
func (s scenario) play(t *testing.T, random *rand.Rand, kills int) (made tally) {
	dir := t.TempDir()
	from := &source{path: filepath.Join(dir, "source.csv"), onlyGrows: s.method == "resume", random: random}
	// See "A limit of delta" in docs/crashes.md.
	from.neverBack = s.method == "delta" && s.target == "file"
	to := newTarget(t, s.target, dir)
	line := filepath.Join(dir, "line.yaml")
	must(t, os.WriteFile(line, []byte(s.line(to)), 0o600))
	verify := func() {
		from.settled = from.now
		same(t, "the target", to.read(true), from.now)
		if s.variant == "state-in-target" {
			same(t, "the journal", replayJournal(t, to.db), from.now)
		}
	}

	// span follows how long a run takes on this machine, so that the moments cover all of one.
	span := 20 * time.Millisecond
	for round := 0; made.kills < kills || made.partWritten == 0; round++ {
		if round > 100+10*kills {
			t.Fatalf("the kills do not land in the middle of runs: %+v in %d rounds", made, round)
		}
		before := to.read(false)
		from.change(t)
		cut, lasted := runLine(t, line, time.Duration(random.Float64()*float64(span)))
		if !cut {
			verify()
			span = lasted
			continue
		}
		made.kills++
		switch after := to.read(false); {
		case len(differences(after, before)) == 0:
			span += span / 2
		case len(differences(after, from.now)) > 0:
			made.partWritten++
			span += span / 4
		}
	}
	from.change(t)
	runLine(t, line, never)
	verify()
	return made
}

func same(t *testing.T, what string, got, want content) {
	t.Helper()
	wrong := differences(got, want)
	for _, id := range wrong[:min(len(wrong), 5)] {
		t.Errorf("%s: %s has %q, and the source %q", id, what, got[id], want[id])
	}
	if len(wrong) > 0 {
		t.Fatalf("after a whole run, %d entries differ from the source's %d", len(wrong), len(want))
	}
}

func setting(t *testing.T, variable, byDefault string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), byDefault))
	if err != nil || n < 1 {
		t.Fatalf("%s must be a positive number", variable)
	}
	return n
}

func TestKilledRunsLoseNothing(t *testing.T) {
	kills, seed := setting(t, "LOOPLINE_CRASH_KILLS", "30"), setting(t, "LOOPLINE_CRASH_SEED", "1")
	all := scenarios()
	var total tally
	for i, s := range all {
		t.Run(s.method+"/"+s.target+"/"+s.variant, func(t *testing.T) {
			share := (kills + i) / len(all)
			made := s.play(t, rand.New(rand.NewPCG(uint64(seed), uint64(i))), share)
			total = tally{total.kills + made.kills, total.partWritten + made.partWritten}
		})
	}
	t.Logf("seed %d: %d kills cut a run short, and %d of them left the target part written", seed, total.kills, total.partWritten)
}

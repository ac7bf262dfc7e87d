package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/internal/testservers"
)

func TestEveryRowGivesTheRightResult(t *testing.T) {
	for _, program := range []string{"postgres", "mariadbd", "slapd", "ldapsearch"} {
		testservers.Need(t, program)
	}
	var ids []string
	for _, r := range allRows() {
		if r.canRun() {
			ids = append(ids, r.id)
		}
	}
	var table strings.Builder
	o := options{only: regexp.MustCompile("^(" + strings.Join(ids, "|") + ")$"), runs: 1, scale: 0.0012}
	if err := run(t.Context(), o, &table, t.Output()); err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		if !strings.Contains(table.String(), "| `"+id+"` |") {
			t.Errorf("the table lacks %s", id)
		}
	}
}

func TestAWrongResultFailsItsRow(t *testing.T) {
	for name, check := range map[string]func(*site){
		"a byte":  func(s *site) { s.write("a", "x"); s.write("b", "y"); s.sameFiles("a", "b")() },
		"no file": func(s *site) { s.sameFiles("a", "b")() },
		"a record": func(s *site) {
			s.expect("", digestOf(s.people()), digestOf(records(s.size, func(int) []string { return person(0) })))
		},
		"no record": func(s *site) { s.expect("", digest{}, digest{}) },
	} {
		b := &bench{options: options{runs: 1}, dir: t.TempDir(), log: io.Discard}
		_, err := b.measure(row{setUp: func(s *site) contest {
			return contest{loopline: side{run: func() usage { return usage{} }}, check: func() { check(s) }}
		}})
		if err == nil {
			t.Errorf("%s: the row passed", name)
		}
	}
}

func TestTheBaselineTakesTurnsInAFolderOfItsOwn(t *testing.T) {
	b := &bench{options: options{runs: 3, loopline: "new", baseline: "old"}, dir: t.TempDir(), log: io.Discard}
	var err error
	b.rival, err = b.newRival()
	testservers.Check(t, err)
	var order []string
	folders := map[string]bool{}
	lines, err := b.measure(row{id: "x", setUp: func(s *site) contest {
		binary := filepath.Base(s.bench.loopline)
		folders[s.dir] = true
		return contest{loopline: side{run: func() usage {
			order = append(order, binary)
			return usage{wall: map[string]time.Duration{"new": 3 * time.Second, "old": 2 * time.Second}[binary]}
		}}}
	}})
	testservers.Check(t, err)
	if got := strings.Join(order, " "); got != "new old old new new old" || len(folders) != 2 {
		t.Errorf("ran %s in %d folders", got, len(folders))
	}
	if table := baselineTable(lines); !strings.Contains(table, "| `x` | 3.00 s | 2.00 s | 1.50× |") {
		t.Errorf("got %s", table)
	}
}

func TestVerdicts(t *testing.T) {
	ours, theirs := usage{wall: 2 * time.Second, peak: 50 << 20, roundTrips: 10}, usage{wall: 8 * time.Second}
	for i, c := range []struct {
		row  row
		want string
	}{
		{row{beside: "x", atMost: 0.25, memoryMiB: 50}, "2.00 s, 0.25× x|50||≤0.25×, ≤50 MiB"},
		{row{beside: "x", atMost: 0.24, memoryMiB: 49}, "2.00 s, 0.25× x|50||≤0.24×, ≤49 MiB **missed: time, memory**"},
		{row{beside: "x", speedUp: 4}, "2.00 s, 4.0× as fast as x|50||≥4×"},
		{row{beside: "x", speedUp: 4.1}, "2.00 s, 4.0× as fast as x|50||≥4.1× **missed: time**"},
		{row{entriesATrip: 19}, "2.00 s, 20 entries a round trip|50||>19"},
		{row{entriesATrip: 20}, "2.00 s, 20 entries a round trip|50||>20 **missed: round trips**"},
		{row{beside: "x"}, "2.00 s, x 8.00 s|50||"},
		{row{}, "2.00 s|50||"},
	} {
		if got := strings.Join(c.row.judge(200, ours, theirs).cells()[2:], "|"); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
	for wall, want := range map[time.Duration]string{1900 * time.Millisecond: "yes", 1800 * time.Millisecond: "**no: time**"} {
		if cells := (row{}).judgeBaseline(ours, usage{wall: wall}); cells[len(cells)-1] != want {
			t.Errorf("beside a baseline of %v: got %q", wall, cells)
		}
	}
	for allowed, want := range map[growth]string{
		timeGrows:         "20.0×, 2.00×|**missed: time growth, memory growth**",
		timeAndMemoryGrow: "20.0×, 2.00×†|**missed: time growth**",
	} {
		var line tableLine
		line.judgeGrowth(allowed, ours, usage{wall: time.Second / 10, peak: 25 << 20})
		if got := strings.Join(line.cells()[4:], "|"); got != want {
			t.Errorf("growth: got %q, want %q", got, want)
		}
	}
}

func TestReplaceTableKeepsTheRestOfThePage(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	around := func(table string) string { return "before\n" + tableStart + "\n" + table + tableEnd + "\nafter\n" }
	if err := os.WriteFile(page, []byte(around("old\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := replaceTable(page, "new\n"); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(page); string(got) != around("new\n") {
		t.Errorf("got %q", got)
	}
}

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
	for _, program := range []string{"postgres", "slapd", "ldapsearch"} {
		testservers.Need(t, program)
	}
	var ids []string
	for _, r := range allRows() {
		// Only make bench installs Miller.
		if _, err := testservers.Find("mlr"); err == nil || r.beside != "Miller" {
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

func TestVerdicts(t *testing.T) {
	ours, theirs := usage{wall: 2 * time.Second, peak: 50 << 20, roundTrips: 10}, usage{wall: 8 * time.Second}
	for i, c := range []struct {
		row  row
		want string
	}{
		{row{atMost: 0.25, memoryMiB: 50}, "yes"},
		{row{atMost: 0.24, memoryMiB: 49}, "**no: time, memory**"},
		{row{speedUp: 4}, "yes"},
		{row{speedUp: 4.1}, "**no: time**"},
		{row{entriesATrip: 19}, "yes"},
		{row{entriesATrip: 20}, "**no: round trips**"},
		{row{}, ""},
	} {
		if cells := c.row.judge(200, ours, theirs).main; cells[len(cells)-1] != c.want {
			t.Errorf("case %d: got %q, want %q", i, cells, c.want)
		}
	}
	cells := row{tenth: timeGrows}.judgeGrowth(200, ours, usage{wall: time.Second / 10, peak: 25 << 20})
	if cells[len(cells)-1] != "**no: time, memory**" {
		t.Errorf("growth: got %q", cells)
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

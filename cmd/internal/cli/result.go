package cli

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/loopline/loopline/assemblyline/report"
)

// printResult shows the closing table and the outcome. They count as a log line, of a level that fits the outcome.
func (m *messages) printResult(result *report.Result) {
	level, look := slog.LevelWarn, yellow
	switch result.Status {
	case report.Succeeded:
		level, look = slog.LevelInfo, green
	case report.Failed:
		level, look = slog.LevelError, red
	}
	if m.json {
		m.logger.Log(context.Background(), level, "run ended", "summary", result)
		return
	}
	if level < m.level {
		return
	}
	s := m.stream
	if rows := countRows(result.Steps); len(rows) > 1 {
		s.printf("\n%s\n", table(s, rows, 1))
	}
	parts := []string{counted(result.Cycles, "cycle")}
	if result.Skipped > 0 {
		parts = append(parts, grouped(result.Skipped)+" skipped")
	}
	if result.Failed > 0 {
		parts = append(parts, grouped(result.Failed)+" failed")
	}
	changes := counted(result.Changes(), "change")
	if result.DryRun {
		changes += " to make (dry run: nothing was written)"
	}
	s.printf("%s: %s in %s: %s\n", printable(result.Line), s.paint(look, string(result.Status)), roughly(result.Duration),
		strings.Join(append(parts, changes), ", "))
}

func roughly(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(100 * time.Millisecond)
}

// countRows returns a header and a row for each step that counted something, less the columns that are all zero.
func countRows(all []report.Step) [][]string {
	names := []string{"read", "found", "iterations", "added", "modified", "unchanged", "deleted", "called", "moved", "errors"}
	counts := func(s report.Step) []int {
		return []int{s.Read, s.Found, s.Iterations, s.Added, s.Modified, s.Unchanged, s.Deleted, s.Called, s.Moved, s.Errors}
	}
	rows := [][]string{{"step"}}
	var steps []report.Step
	var enclosing []int
	for _, step := range all {
		enclosing = slices.DeleteFunc(enclosing, func(depth int) bool { return depth >= step.Depth })
		if step.Counts == (report.Counts{}) {
			continue
		}
		steps = append(steps, step)
		rows = append(rows, []string{strings.Repeat("  ", len(enclosing)) + printable(step.Name)})
		enclosing = append(enclosing, step.Depth)
	}
	for column, name := range names {
		if !slices.ContainsFunc(steps, func(s report.Step) bool { return counts(s)[column] != 0 }) {
			continue
		}
		rows[0] = append(rows[0], name)
		for i, step := range steps {
			cell := "-"
			if n := counts(step)[column]; n != 0 {
				cell = grouped(n)
			}
			rows[i+1] = append(rows[i+1], cell)
		}
	}
	return rows
}

// table lines up a header and its rows: the first columns to the left, and the others to the right.
func table(s *stream, rows [][]string, leftColumns int) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for number, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			cells[i] = padding + cell
			if i < leftColumns {
				cells[i] = cell + padding
			}
		}
		line := strings.TrimRight(strings.Join(cells, "  "), " ")
		if number == 0 {
			line = s.paint(bold, line)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

package cli

import (
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// tracer returns the function that shows each step and hook, whatever the log level is.
func (m *messages) tracer() func(report.Trace) {
	if m.json {
		logger := m.newLogger(slog.LevelInfo)
		return func(t report.Trace) { logTrace(logger, t) }
	}
	s := m.stream
	var cycle, fiber int
	return func(t report.Trace) {
		var text strings.Builder
		if t.Cycle != cycle || t.Fiber != fiber {
			text.WriteString(s.paint(bold, traceHeading(t, fiber)) + "\n")
			cycle, fiber = t.Cycle, t.Fiber
		}
		indent := strings.Repeat("  ", t.Depth+1)
		parts := []string{s.paint(cyan, printable(t.Step)), s.paint(faint, t.Hook)}
		text.WriteString(indent + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " "))
		if t.Note != "" {
			text.WriteString(": " + printable(t.Note))
		}
		for _, edit := range t.Edits {
			text.WriteString("\n" + indent + "    " + traceEdit(s, edit))
		}
		s.printf("%s\n", text.String())
	}
}

func traceHeading(t report.Trace, lastFiber int) string {
	heading := "outside any cycle"
	if t.Cycle > 0 {
		heading = "cycle " + strconv.Itoa(t.Cycle)
	}
	if t.Fiber > 0 || lastFiber > 0 {
		heading += ", fiber " + strconv.Itoa(t.Fiber)
	}
	return heading
}

func traceEdit(s *stream, edit connector.Edit) string {
	const most = 200
	short := func(value entry.Value) string { return shortened(shownValue(value), most) }
	name := printable(edit.Name)
	switch {
	case edit.Old.IsNull():
		return s.paint(green, "+ ") + name + ": " + short(edit.New)
	case edit.New.IsNull():
		return s.paint(red, "- ") + name
	default:
		return s.paint(yellow, "~ ") + name + ": " + short(edit.Old) + " -> " + short(edit.New)
	}
}

func logTrace(logger *slog.Logger, t report.Trace) {
	type edit struct {
		Name string      `json:"name"`
		Old  entry.Value `json:"old"`
		New  entry.Value `json:"new"`
	}
	edits := make([]edit, len(t.Edits))
	for i, e := range t.Edits {
		edits[i] = edit{e.Name, e.Old, e.New}
	}
	logger.Info("trace", "cycle", t.Cycle, "fiber", t.Fiber, "depth", t.Depth, "step", t.Step, "hook", t.Hook, "note", t.Note, "edits", edits)
}

package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// printChange shows one change of a dry run: a line that names it, and a line for each attribute.
func printChange(out *stream, change report.Change) {
	sign, look := "~", yellow
	switch change.Operation {
	case entry.Add:
		sign, look = "+", green
	case entry.Delete:
		sign, look = "-", red
	case report.Call:
		sign, look = "!", cyan
	case report.Move:
		sign, look = ">", cyan
		change.Key = "" // its edit has both paths
	}
	var text strings.Builder
	text.WriteString(heading(out, look, sign, change.Step, change.Key))
	for _, edit := range change.Edits {
		var values string
		switch {
		case sign == "~" || sign == ">":
			values = describeEdit(out, edit)
		case sign == "-" && !edit.Old.IsNull():
			values = shownValue(edit.Old)
		case sign != "-" && !edit.New.IsNull():
			values = shownValue(edit.New)
		default:
			continue
		}
		text.WriteString("\n    " + printable(edit.Name) + ": " + values)
	}
	out.printf("%s\n", text.String())
}

func heading(s *stream, look style, sign, step, key string) string {
	text := s.paint(look, sign+" "+printable(step))
	if key != "" {
		text += "  " + s.paint(bold, printable(key))
	}
	return text
}

// withheldPrinter returns the function that lists the deletes which a dry run would not make. A reason stands once, above
// the step's rows that share it.
func withheldPrinter(out *stream) func(report.WithheldDelete) {
	reasons := map[string]string{}
	return func(w report.WithheldDelete) {
		reason := "withheld " + w.Reason
		if w.Refused {
			reason = "refused: " + w.Reason
		}
		if reasons[w.Step] != reason {
			reasons[w.Step] = reason
			out.printf("%s\n", out.paint(faint, "# "+printable(w.Step)+": deletes "+printable(reason)))
		}
		out.printf("%s\n", heading(out, yellow, "?", w.Step, w.Key))
	}
}

// describeEdit shows an old and a new value or, of an attribute with several, only those that differ.
func describeEdit(s *stream, edit connector.Edit) string {
	if max(edit.Old.Len(), edit.New.Len()) <= 1 || len(edit.Added)+len(edit.Removed) == 0 {
		return s.paint(red, shownValue(edit.Old)) + " -> " + s.paint(green, shownValue(edit.New))
	}
	return describeRemovedAndAdded(s, counted(edit.Old.Len(), "value")+" -> "+grouped(edit.New.Len()), edit.Removed, edit.Added)
}

func describeRemovedAndAdded(s *stream, title string, removed, added []entry.Value) string {
	parts := []string{s.paint(faint, title)}
	for _, value := range removed {
		parts = append(parts, s.paint(red, "- "+shownValue(value)))
	}
	for _, value := range added {
		parts = append(parts, s.paint(green, "+ "+shownValue(value)))
	}
	return strings.Join(parts, "\n      ")
}

// shownValue quotes text, so that a stray space shows and "7" differs from 7.
func shownValue(value entry.Value) string {
	const mostBytes = 32
	switch kind := value.Kind(); {
	case value.IsNull() && !value.IsArray():
		return "(none)"
	case kind == entry.KindList && value.Len() == 1 && !value.IsArray():
		return shownValue(value.At(0))
	case kind == entry.KindList:
		items := make([]string, 0, value.Len())
		for item := range value.Values() {
			items = append(items, shownValue(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case kind == entry.KindText:
		return strconv.Quote(value.String())
	case kind == entry.KindBytes && len(value.Bytes()) > mostBytes:
		return "(" + counted(len(value.Bytes()), "byte") + ")"
	case kind == entry.KindBytes:
		return fmt.Sprintf("0x%x", value.Bytes())
	default:
		return printable(value.String())
	}
}

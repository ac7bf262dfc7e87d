package server

import (
	"fmt"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
)

// What is shown of one entry.
const (
	keptAttributes = 100
	keptValues     = 20
	keptText       = 2000
)

// display turns what a run reports into what may be kept and shown: cut to size, and without the server's secrets.
type display struct{ secrets *redact.Secrets }

func (d display) change(c report.Change) history.Change {
	shown := history.Change{Step: c.Step, Operation: string(c.Operation), Key: d.text(c.Key), Source: d.text(c.Source)}
	for _, edit := range c.Edits {
		if len(shown.Edits) < keptAttributes && edit.Old.Len()+edit.New.Len() > 0 {
			shown.Edits = append(shown.Edits, d.edit(edit))
		}
	}
	return shown
}

func (d display) planned(c plan.Change) history.Change {
	shown := d.change(c.Change)
	shown.Refused, shown.Withheld, shown.Reason = c.Refused, c.Withheld, d.text(c.Reason)
	return shown
}

func (d display) recorded(c report.RecordedChange) history.Change {
	shown := d.change(c.WithDifferences())
	shown.Run, shown.Time, shown.InDoubt = c.Run, c.Time.Truncate(time.Millisecond), c.InDoubt
	return shown
}

func (d display) edit(edit connector.Edit) history.Edit {
	before, after, same := edit.Old, edit.New, 0
	if max(before.Len(), after.Len()) > 1 && len(edit.Added)+len(edit.Removed) > 0 {
		before, after, same = entry.List(edit.Removed...), entry.List(edit.Added...), before.Len()-len(edit.Removed)
	}
	return history.Edit{Name: cut(edit.Name), Old: d.texts(before), New: d.texts(after), Kept: same}
}

// texts returns the first of an attribute's values as text.
func (d display) texts(values entry.Value) []string {
	texts := []string{}
	for value := range values.Values() {
		if len(texts) == keptValues {
			return append(texts, fmt.Sprintf("… and %d more", values.Len()-keptValues))
		}
		texts = append(texts, d.text(value.String()))
	}
	return texts
}

// text returns text as it may be kept. The engine hides a line's own secrets; this hides the server's.
func (d display) text(text string) string { return cut(d.secrets.Text(text)) }

func cut(text string) string {
	if len(text) <= keptText {
		return text
	}
	return strings.ToValidUTF8(text[:keptText], "") + "…"
}

func showTotals(totals plan.Totals) history.PlanStep {
	shown := history.PlanStep{Step: totals.Step, Operations: map[string]int{}, Refused: totals.Refused, Withheld: totals.Withheld}
	for operation, n := range totals.Operations {
		shown.Operations[string(operation)] = n
	}
	for _, counts := range totals.Attributes[:min(len(totals.Attributes), keptAttributes)] {
		shown.Attributes = append(shown.Attributes, history.AttributeCount{Name: cut(counts.Name), Set: counts.Set, Changed: counts.Changed, Cleared: counts.Cleared})
	}
	return shown
}

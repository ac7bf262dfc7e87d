package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
)

func (a *app) showCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "show PLAN",
		Short: "Show a plan's totals and changes",
		Long:  "Show a plan: the totals for each step and attribute, then its deletes, and then its other changes.",
		Example: `  loopline show tonight.plan
  loopline show tonight.plan --json | jq 'select(.attributes.title)'`,
		Args: argumentCount(1, 1, "show takes one plan"),
		RunE: func(_ *cobra.Command, args []string) error {
			planned, err := plan.Open(args[0])
			if err != nil {
				return exit{exitUsage, err}
			}
			defer planned.Close()
			if asJSON {
				return failed(showJSON(a.console.out, planned))
			}
			printTotals(a.console.out, planned.Summary)
			return failed(showChanges(a.console.out, planned))
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "write a line of JSON for each change, and no totals")
	return command
}

func showJSON(out *stream, planned *plan.Plan) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for change, err := range planned.Changes(plan.Filter{}) {
		if err == nil {
			err = encoder.Encode(change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printTotals(out *stream, summary plan.Summary) {
	out.printf("%s\n", out.paint(bold, "Plan for "+printable(summary.Line)+", made "+summary.Made.Format(time.RFC3339)))
	for _, passed := range summary.Passed {
		out.printf("%s %s\n", out.paint(yellow, "Over its guard:"), printable(passed))
	}
	if summary.Failed > 0 {
		out.printf("%s failed in the dry run\n", counted(summary.Failed, "cycle"))
	}
	if len(summary.Steps) == 0 {
		out.printf("No changes\n")
	}
	for _, step := range summary.Steps {
		out.printf("\n%s: %s\n", out.paint(bold, printable(step.Step)), listCounts(
			[]int{step.Deleted, step.Marked, step.Added, step.Modified, step.Called, step.Moved, step.Refused, step.Withheld},
			"to delete", "to mark as gone", "to add", "to modify", "to call", "to move", "refused", "withheld"))
		for _, attribute := range step.Attributes {
			out.printf("    %s: %s\n", printable(attribute.Name), listCounts([]int{attribute.Cleared, attribute.Changed, attribute.Set}, "cleared", "changed", "set"))
		}
	}
}

// listCounts joins each count that is not 0 with its words, as in "2 to add, 1 to delete".
func listCounts(counts []int, words ...string) string {
	var parts []string
	for i, n := range counts {
		if n > 0 {
			parts = append(parts, grouped(n)+" "+words[i])
		}
	}
	return strings.Join(parts, ", ")
}

// showChanges sets the refused and the withheld changes apart, under their reasons.
func showChanges(out *stream, planned *plan.Plan) error {
	last := ""
	for change, err := range planned.Changes(plan.Filter{}) {
		if err != nil || out.console.outputError() != nil {
			return err
		}
		title := "Changes"
		if change.Refused {
			title = "Refused, and made only by apply --allow-deletes: " + strings.Join(planned.Refusals, "; ")
		} else if change.Withheld {
			title = fmt.Sprintf("%s: deletes withheld %s", change.Step, change.Reason)
		}
		if title != last {
			out.printf("\n%s\n", out.paint(faint, "# "+printable(title)))
			last = title
		}
		printPlanned(out, change)
	}
	return nil
}

func printPlanned(out *stream, change plan.Change) {
	if change.Withheld {
		out.printf("%s\n", heading(out, yellow, "?", change.Step, change.Key))
		return
	}
	shown := change.Change
	for _, param := range change.Params {
		shown.Key = strings.TrimSpace(shown.Key + "  " + param.Name + ": " + param.New.String())
	}
	var notes strings.Builder
	shown.Edits = slices.DeleteFunc(slices.Clone(change.Edits), func(edit connector.Edit) bool {
		note := describePartialEdit(out, change, edit)
		if note != "" {
			notes.WriteString("    " + printable(edit.Name) + ": " + note + "\n")
		}
		return note != ""
	})
	if change.Operation == report.Move && notes.Len() > 0 {
		out.printf("%s\n", heading(out, cyan, ">", change.Step, change.Key))
	} else {
		printChange(out, shown)
	}
	out.printf("%s", notes.String())
}

// describePartialEdit describes an edit whose values are not all there, and returns "" for any other.
func describePartialEdit(s *stream, change plan.Change, edit connector.Edit) string {
	switch later := slices.Contains(change.Later.Attributes, edit.Name); {
	case later && len(edit.Added) > 0:
		return describeRemovedAndAdded(s, "("+plan.KnownLater+" in part)", edit.Removed, edit.Added)
	case later && edit.Old.IsNull():
		return s.paint(faint, "("+plan.KnownLater+")")
	case later:
		return s.paint(red, shownValue(edit.Old)) + " -> " + s.paint(faint, "("+plan.KnownLater+")")
	case !slices.Contains(change.Abridged, edit.Name):
		return ""
	}
	return describeRemovedAndAdded(s, "of its many values", slices.Collect(edit.Old.Values()), slices.Collect(edit.New.Values()))
}

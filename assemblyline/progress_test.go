package assemblyline_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func TestProgressCountsEachStepOnce(t *testing.T) {
	nothing := func(name string) []assemblyline.Step {
		return []assemblyline.Step{assemblyline.Func(name, func(context.Context, *hooks.Scope) error { return nil })}
	}
	three := hooks.Literal(entry.List(entry.Int(1), entry.Int(2), entry.Int(3)))
	for _, threads := range []int{1, 3} {
		line := &assemblyline.Line{
			Name: "progress",
			Feed: []assemblyline.Iterator{{Name: "Feed", Connector: memconn.Config{Entries: []*entry.Entry{entry.New(), entry.New(), entry.New(), entry.New()}}}},
			Flow: []assemblyline.Step{
				&assemblyline.FlowControl{Name: "Split", Threads: threads},
				&assemblyline.ParallelForEach{Name: "Outer", Items: three, Do: []assemblyline.Step{&assemblyline.ForEach{Name: "Inner", Items: three, Do: nothing("Body")}}},
				&assemblyline.If{Name: "If", Condition: hooks.Literal(entry.Bool(true)), Then: nothing("Yes"), Else: nothing("No")},
			},
		}
		var last report.Progress
		if _, err := line.Run(t.Context(), assemblyline.Options{Watch: report.Watch{Progress: func(p report.Progress) { last = p }}}); err != nil {
			t.Fatal(err)
		}
		got := map[string][3]any{}
		for _, step := range last.Steps {
			if step.Counts != (report.Counts{}) || step.Branch != "" {
				got[step.Name] = [3]any{step.Read + step.Iterations, len(step.Last), step.Branch}
			}
		}
		want := map[string][3]any{"Feed": {4, 0, ""}, "Outer": {12, 5, ""}, "Inner": {36, 5, ""}, "Yes": {0, 0, "then"}, "No": {0, 0, "else"}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%d threads: -want +got:\n%s", threads, diff)
		}
	}
}

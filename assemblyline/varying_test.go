package assemblyline_test

import (
	"context"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

func TestAPlanTakesWhatVariesInGoAsKnownLater(t *testing.T) {
	stamp := hooks.Varying(func(_ context.Context, s *hooks.Scope) error {
		s.Work.SetString("stamp", "now")
		return nil
	}, "stamp")
	token := hooks.VaryingExpr(func(context.Context, *hooks.Scope) (entry.Value, error) { return entry.Text("random"), nil })
	line := &assemblyline.Line{
		Feed: []assemblyline.Iterator{{Connector: memconn.Config{Entries: []*entry.Entry{entry.New().SetString("id", "1")}}}},
		Flow: []assemblyline.Step{
			&assemblyline.Script{Hook: stamp},
			&assemblyline.Add{
				Connector: memconn.Config{Name: "target"},
				Map:       assemblyline.Map{assemblyline.Field("id"), assemblyline.Field("stamp"), {To: "token", From: token}},
			},
		},
	}
	planned, _, err := line.Plan(t.Context(), assemblyline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer planned.Close()
	var later []string
	for change, err := range planned.Changes(plan.Filter{}) {
		if err != nil {
			t.Fatal(err)
		}
		later = append(later, change.Later.Attributes...)
	}
	same(t, strings.Join(later, " "), "stamp token")
}

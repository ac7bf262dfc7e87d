package server

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/internal/redact"
)

func TestWithheldDeletesAreKeptByReasonAndBounded(t *testing.T) {
	r := &recorder{display: display{&redact.Secrets{}}}
	r.withheld(report.WithheldDelete{Step: "Save", Key: "ada", Reason: "a bad record"})
	r.withheld(report.WithheldDelete{Step: "Copy", Key: "0", Reason: "too many", Refused: true})
	r.withheld(report.WithheldDelete{Step: "Save", Key: "bo", Reason: "a bad record"})
	early := r.snapshot()
	for i := range keptWithheld {
		r.withheld(report.WithheldDelete{Step: "Copy", Key: strconv.Itoa(i + 1), Reason: "too many", Refused: true})
	}

	want := []history.WithheldDeletes{
		{Step: "Save", Reason: "a bad record", Keys: []string{"ada", "bo"}},
		{Step: "Copy", Reason: "too many", Refused: true, Keys: []string{"0"}},
	}
	if diff := cmp.Diff(want, early.WithheldDeletes); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if run := r.snapshot(); len(run.WithheldDeletes[1].Keys) != keptWithheld-2 || run.Omitted.WithheldDeletes != 3 {
		t.Errorf("kept %d keys, and omitted %d", len(run.WithheldDeletes[1].Keys), run.Omitted.WithheldDeletes)
	}
}

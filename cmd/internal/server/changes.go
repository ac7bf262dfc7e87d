package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/suggest"
)

// errNotRecorded means that this server cannot see a run in its line's journal.
var errNotRecorded = errors.New("the journal lacks the run")

// changePage is one page of the changes that a filter takes.
type changePage struct {
	Changes []history.Change `json:"changes"`
	// Total counts those on all the pages.
	Total int `json:"total"`
	// Omitted counts the run's changes that are not kept, whatever their step and operation.
	Omitted int    `json:"omitted,omitempty"`
	Next    string `json:"next,omitempty"`

	filter plan.Filter
}

func newChangePage(p *parameters) *changePage {
	filter := plan.Filter{
		Step: p.values.Get("step"), Operation: entry.Operation(p.values.Get("operation")),
		Skip: int(p.number("skip", 0, 1<<31-1)), Limit: cmp.Or(int(p.number("limit", 1, greatestPage)), defaultPage),
	}
	if known := []string{"add", "modify", "delete", "call", "move"}; filter.Operation != "" && !slices.Contains(known, string(filter.Operation)) {
		p.fail("unknown operation; %s", suggest.Hint(cut(string(filter.Operation)), known))
	}
	return &changePage{Changes: []history.Change{}, filter: filter}
}

// count counts a change if the filter takes it, and reports whether it is on the page.
func (p *changePage) count(step string, operation entry.Operation) bool {
	f := p.filter
	if !takes(f, step, operation) {
		return false
	}
	p.Total++
	return p.Total > f.Skip && len(p.Changes) < f.Limit
}

// changesAPI pages through what runs have changed, or would change.
type changesAPI struct {
	io      httpIO
	folder  *folder
	runner  *runner
	plans   *planCache
	logger  *slog.Logger
	display display
}

func (api *changesAPI) sendChanges(w http.ResponseWriter, r *http.Request, p *parameters, page *changePage) error {
	if end := page.filter.Skip + page.filter.Limit; end < page.Total {
		p.values.Set("skip", strconv.Itoa(end))
		page.Next = linkNext(w, r, p)
	}
	return api.io.sendJSON(w, http.StatusOK, page)
}

// getChanges takes a run's changes from its plan or its line's journal, or else gives those that the history has kept.
func (api *changesAPI) getChanges(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r, "step", "operation", "skip", "limit")
	page := newChangePage(p)
	run, err := api.runner.runAt(r)
	if err = cmp.Or(p.err, err); err != nil {
		return err
	}
	if run.Journal != "" {
		err = api.pageOfJournal(r.Context(), run, page)
	} else {
		err = api.pageOfPlan(r.Context(), run, page)
	}
	if errors.Is(err, history.ErrNoPlan) || errors.Is(err, errNotRecorded) {
		page, err = newChangePage(p), nil
		page.Omitted = run.Omitted.Changes
		for _, change := range run.Changes {
			if page.count(change.Step, entry.Operation(change.Operation)) {
				page.Changes = append(page.Changes, change)
			}
		}
	}
	if err != nil {
		return err
	}
	return api.sendChanges(w, r, p, page)
}

func (api *changesAPI) pageOfPlan(ctx context.Context, run *history.Run, page *changePage) error {
	planned, err := api.plans.of(ctx, run)
	if err != nil {
		return err
	}
	page.Total = planned.Count(page.filter)
	for change, err := range planned.Changes(page.filter) {
		if err != nil {
			return err
		}
		page.Changes = append(page.Changes, api.display.planned(change))
	}
	return nil
}

func (api *changesAPI) pageOfJournal(ctx context.Context, run *history.Run, page *changePage) error {
	l := api.folder.catalog.Load().byName[run.Line]
	if l == nil || l.file == nil {
		return errNotRecorded
	}
	// Another server's journal, or one that was begun anew, has other runs under the same IDs.
	const leeway = 2 * time.Second
	first, last := run.Started.Add(-leeway), run.Started.Add(time.Duration(run.Seconds*float64(time.Second))+leeway)
	found := false
	for change, err := range l.file.Line.RecordedChanges(ctx, assemblyline.ChangeQuery{Run: run.Journal}) {
		switch {
		case errors.Is(err, assemblyline.ErrNoRun) || err == nil && !found && (change.Time.Before(first) || change.Time.After(last)):
			return errNotRecorded
		case err != nil:
			return api.journalIsDown(l, err)
		case page.count(change.Step, change.Operation):
			page.Changes = append(page.Changes, api.display.recorded(change))
		case page.Total > page.filter.Skip+page.filter.Limit:
			page.Total = max(page.Total, counted(run, page.filter)) // the rest need not be read
			return nil
		}
		found = true
	}
	if !found {
		return errNotRecorded
	}
	return nil
}

// counted returns how many changes of a filter's step and operation a run has counted.
func counted(run *history.Run, filter plan.Filter) (total int) {
	for name, step := range run.Steps {
		counts := map[entry.Operation]int{entry.Add: step.Added, entry.Modify: step.Modified, entry.Delete: step.Deleted, report.Call: step.Called, report.Move: step.Moved}
		for operation, n := range counts {
			if takes(filter, name, operation) {
				total += n
			}
		}
	}
	return total
}

func (api *changesAPI) journalIsDown(l *line, cause error) error {
	api.logger.Error(secretsOf(l).Text(cause.Error()), "line", l.name)
	return refuse(http.StatusServiceUnavailable, "the journal of %s cannot be read; the server's log says why", l.name)
}

// getEntryChanges searches a line's journal. The latest change comes first.
func (api *changesAPI) getEntryChanges(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r, "entry", "step", "operation", "skip", "limit")
	page, query := newChangePage(p), assemblyline.ChangeQuery{Entry: p.values.Get("entry")}
	if strings.TrimSpace(query.Entry) == "" {
		p.fail("entry must be the value of a link's attribute, a key or a DN")
	}
	l, err := api.folder.lineNamed(r.PathValue("name"))
	err = cmp.Or(p.err, err)
	switch {
	case err != nil:
		return err
	case l.file == nil || l.file.Line.Journal == nil:
		return refuse(http.StatusUnprocessableEntity, "the line keeps no journal; add journal: true to its file")
	}
	var latest []history.Change
	for change, err := range l.file.Line.RecordedChanges(r.Context(), query) {
		if err != nil {
			return api.journalIsDown(l, err)
		}
		if takes(page.filter, change.Step, change.Operation) {
			page.Total++
			latest = append(latest, api.display.recorded(change))
			latest = latest[max(0, len(latest)-page.filter.Skip-page.filter.Limit):]
		}
	}
	slices.Reverse(latest)
	page.Changes = append(page.Changes, latest[min(page.filter.Skip, len(latest)):]...)
	return api.sendChanges(w, r, p, page)
}

func takes(f plan.Filter, step string, operation entry.Operation) bool {
	return cmp.Or(f.Step, step) == step && cmp.Or(f.Operation, operation) == operation
}

func secretsOf(l *line) *redact.Secrets {
	secrets := &redact.Secrets{}
	secrets.Add(slices.Concat(l.file.Line.Secrets, l.file.Line.State.Secrets())...)
	return secrets
}

package server

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/internal/redact"
)

// Dry runs have places of their own among a line's recent runs, so that they push out no real one.
const recentRuns, recentDryRuns = 30, 5

// lineView is a line as the API shows it.
type lineView struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Gone means that no file has that name any more.
	Gone        bool         `json:"gone,omitempty"`
	Description string       `json:"description,omitempty"`
	Faults      []string     `json:"faults,omitempty"`
	Schedule    string       `json:"schedule,omitempty"`
	NextRun     time.Time    `json:"nextRun,omitzero"`
	LastSuccess time.Time    `json:"lastSuccess,omitzero"`
	Inputs      []inputView  `json:"inputs,omitempty"`
	Request     *requestView `json:"request,omitempty"`
	Journal     bool         `json:"journal,omitempty"`
	// Held has the held runs that wait for a person, the latest first.
	Held []history.Brief `json:"held,omitempty"`
	// Recent leaves out the skipped ticks.
	Recent []history.Brief `json:"recent"`

	// shadowed means that the runs under its name are another file's.
	shadowed bool
}

// inputView has no default, since that may come from a secret.
type inputView struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Secret bool   `json:"secret,omitempty"`
}

type requestView struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Count  int64  `json:"count"`
	Failed int64  `json:"failed"`
}

// linesAPI shows the lines with their latest runs, as JSON and as metrics.
type linesAPI struct {
	io      httpIO
	tokens  tokens
	folder  *folder
	history *history.History
	counts  *requestCounts
	metrics *metrics
}

// viewLines gives the lines of the folder, and those that have left it while a run of theirs is under way.
func (api *linesAPI) viewLines(ctx context.Context) ([]lineView, error) {
	c := api.folder.catalog.Load()
	stored, err := api.lineStates(ctx)
	if err != nil {
		return nil, err
	}
	running, err := api.history.Runs(ctx, history.Query{Status: history.Running, Limit: greatestPage})
	if err != nil {
		return nil, err
	}
	views := []lineView{}
	for _, l := range c.lines {
		if c.byName[l.name] == l {
			views = append(views, api.describe(l, stored[l.name]))
		} else {
			views = append(views, lineView{Name: l.name, File: filepath.Base(l.path), Faults: l.faults, Recent: []history.Brief{}, shadowed: true})
		}
	}
	for _, run := range running {
		if c.byName[run.Line] == nil {
			views = append(views, lineView{Name: run.Line, Gone: true, LastSuccess: stored[run.Line].Success})
		}
	}
	slices.SortStableFunc(views, func(a, b lineView) int { return strings.Compare(a.Name, b.Name) })
	for i := 0; i < len(views) && err == nil; i++ {
		if !views[i].shadowed {
			err = api.addRuns(ctx, &views[i])
		}
	}
	return views, err
}

func (api *linesAPI) describe(l *line, state history.Line) lineView {
	view := lineView{Name: l.name, File: filepath.Base(l.path), Faults: l.faults, NextRun: nextTick(l), LastSuccess: state.Success}
	if l.file == nil {
		return view
	}
	view.Description, view.Schedule, view.Journal = l.file.Description, l.file.Schedule, l.file.Line.Journal != nil
	for _, name := range l.file.Inputs {
		preset := l.file.Line.Vars[name]
		secret := redact.IsSecret(name) || !preset.IsEmpty() && slices.Contains(l.file.Line.Secrets, preset.String())
		view.Inputs = append(view.Inputs, inputView{name, strings.Replace(preset.Kind().String(), "null", "text", 1), secret})
	}
	if request := l.request(); request != nil {
		view.Request = &requestView{request.Method, api.folder.secrets.Text(request.Path), state.Requests, state.Failed}
	}
	return view
}

func (api *linesAPI) addRuns(ctx context.Context, view *lineView) (err error) {
	view.Recent = []history.Brief{}
	for dry, most := range map[bool]int{false: recentRuns, true: recentDryRuns} {
		runs, err := api.history.Runs(ctx, history.Query{Line: view.Name, Not: history.Skipped, Dry: &dry, Limit: most})
		if err != nil {
			return err
		}
		view.Recent = append(view.Recent, runs...)
	}
	slices.SortFunc(view.Recent, func(a, b history.Brief) int { return cmp.Compare(b.ID, a.ID) })
	view.Held, err = api.history.Runs(ctx, history.Query{Line: view.Name, Status: history.Held, Review: history.Waiting, Limit: greatestPage})
	return err
}

// lineStates returns what the history knows of the lines, with this server's latest requests.
func (api *linesAPI) lineStates(ctx context.Context) (map[string]history.Line, error) {
	if err := api.counts.save(); err != nil {
		return nil, err
	}
	return api.history.Lines(ctx)
}

func (api *linesAPI) getLines(w http.ResponseWriter, r *http.Request) error {
	views, err := api.viewLines(r.Context())
	if err != nil {
		return err
	}
	return api.io.sendJSON(w, http.StatusOK, struct {
		Lines    []lineView `json:"lines"`
		ReadOnly bool       `json:"readOnly"`
	}{views, api.tokens.accessOf(bearer(r)) < operator})
}

// getLine also gives a line whose file has gone, as long as the history has runs of it.
func (api *linesAPI) getLine(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	l, unknown := api.folder.lineNamed(name)
	if !isText(name) {
		return unknown
	}
	stored, err := api.lineStates(r.Context())
	if err != nil {
		return err
	}
	view := lineView{Name: name, Gone: true, LastSuccess: stored[name].Success}
	if l != nil {
		view = api.describe(l, stored[name])
	}
	if err := api.addRuns(r.Context(), &view); err != nil {
		return err
	}
	if view.Gone && len(view.Recent) == 0 {
		return unknown
	}
	return api.io.sendJSON(w, http.StatusOK, view)
}

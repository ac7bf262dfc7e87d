package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/loopline/loopline/cmd/internal/history"
)

// runsAPI lists, starts and stops runs, and applies their plans.
type runsAPI struct {
	io      httpIO
	folder  *folder
	runner  *runner
	history *history.History
	counts  *requestCounts
	plans   *planCache
	sealer  *sealer
	logger  *slog.Logger
}

func (api *runsAPI) getRuns(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r, "status", "before", "limit")
	limit := cmp.Or(int(p.number("limit", 1, greatestPage)), defaultPage)
	query := history.Query{Line: r.PathValue("name"), Status: history.Status(p.values.Get("status")), Before: p.number("before", 1, 1<<53), Limit: limit + 1}
	statuses := []string{"running", "succeeded", "partial", "failed", "interrupted", "held", "skipped"}
	if query.Status != "" && !slices.Contains(statuses, string(query.Status)) {
		p.fail("status must be one of %s", strings.Join(statuses, ", "))
	}
	if !isText(query.Line) {
		p.fail("the line's name is not text")
	}
	if err := cmp.Or(p.err, api.counts.save()); err != nil {
		return err
	}
	var page struct {
		Runs []history.Brief `json:"runs"`
		Next string          `json:"next,omitempty"`
	}
	var err error
	if page.Runs, err = api.history.Runs(r.Context(), query); err != nil {
		return err
	}
	// A line whose file has gone still has its runs.
	if len(page.Runs) == 0 && query.Line != "" && query.Before == 0 && query.Status == "" {
		if _, err := api.folder.lineNamed(query.Line); err != nil {
			return err
		}
	}
	if len(page.Runs) > limit {
		page.Runs = page.Runs[:limit]
		p.values.Set("before", strconv.FormatInt(page.Runs[limit-1].ID, 10))
		page.Next = linkNext(w, r, p)
	}
	return api.io.sendJSON(w, http.StatusOK, page)
}

// isText reports whether any database would take a name.
func isText(name string) bool { return utf8.ValidString(name) && !strings.ContainsRune(name, 0) }

func (api *runsAPI) postRun(w http.ResponseWriter, r *http.Request) error {
	p := parametersOf(r, "wait", "dryRun")
	wait, dryRun := p.flag("wait"), p.flag("dryRun")
	if p.err != nil {
		return p.err
	}
	body, err := api.io.readBody(w, r)
	if err != nil {
		return err
	}
	o, err := parseOrder(body)
	if err != nil {
		return refuse(http.StatusBadRequest, `the body must be JSON such as {"vars": {"day": "2026-01-31"}, "dryRun": true}: %s`, strings.TrimPrefix(err.Error(), "json: "))
	}
	o.dryRun = o.dryRun || dryRun
	return api.startAndAnswer(w, r, r.PathValue("name"), o, wait)
}

func (api *runsAPI) startAndAnswer(w http.ResponseWriter, r *http.Request, line string, o order, wait bool) error {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	o.caller = "a caller at " + host
	a, err := api.runner.start(line, o)
	if err != nil {
		return err
	}
	run := a.snapshot()
	w.Header().Set("Location", "/api/runs/"+strconv.FormatInt(run.ID, 10))
	if wait {
		select {
		case <-a.done:
			return api.io.sendJSON(w, http.StatusOK, a.snapshot())
		case <-r.Context().Done(): // the run goes on without its caller
		}
	}
	return api.io.sendJSON(w, http.StatusAccepted, run)
}

func parseOrder(body []byte) (order, error) {
	var asked struct {
		Vars   map[string]json.RawMessage `json:"vars"`
		DryRun bool                       `json:"dryRun"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&asked)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return order{}, errors.New(cmp.Or(wrong.Field, "it") + " cannot be a JSON " + wrong.Value)
	} else if err != nil && err != io.EOF {
		return order{}, err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return order{}, errors.New("more follows its end")
	}
	o := order{trigger: history.ByHand, dryRun: asked.DryRun, inputs: map[string]string{}}
	for name, raw := range asked.Vars {
		// A line file reads any other JSON value from its spelling.
		text := string(raw)
		if text == "null" {
			return order{}, errors.New(name + " is null; leave it out to keep its default")
		} else if raw[0] == '"' {
			if err := json.Unmarshal(raw, &text); err != nil {
				return order{}, err
			}
		}
		o.inputs[name] = text
	}
	return o, nil
}

func (api *runsAPI) getRun(w http.ResponseWriter, r *http.Request) error {
	run, err := api.runner.runAt(r)
	if err != nil {
		return err
	}
	return api.io.sendJSON(w, http.StatusOK, run)
}

func (api *runsAPI) postStop(w http.ResponseWriter, r *http.Request) error {
	p, how := parametersOf(r, "now"), history.AfterCycle
	if p.flag("now") {
		how = history.AtOnce
	}
	run, err := api.runner.runAt(r)
	if err = cmp.Or(p.err, err); err != nil {
		return err
	}
	underWay, err := api.history.AskToStop(r.Context(), run.ID, how)
	if a := api.runner.activeRun(run.ID); a != nil && run.Status == history.Running {
		a.stop(how, history.ByPerson) // even if the history is down
	} else if err != nil {
		return err
	} else if !underWay {
		return refuse(http.StatusConflict, "the run has already ended")
	}
	run.Stopping = true
	return api.io.sendJSON(w, http.StatusAccepted, run.Brief)
}

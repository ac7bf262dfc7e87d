package main

import (
	"database/sql"
	_ "embed"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
)

const (
	maxUploadSize   = 64 << 20
	maxShownChanges = 200
)

//go:embed index.html
var page string

// event is one line of an answer. One of its fields is set.
type event struct {
	Progress *progress `json:"progress,omitempty"`
	Change   *change   `json:"change,omitempty"`
	Failure  *failure  `json:"failure,omitempty"`
	Done     *outcome  `json:"done,omitempty"`
}

type progress struct {
	Rows     int     `json:"rows"`
	Fraction float64 `json:"fraction"`
}

type change struct {
	Operation entry.Operation `json:"operation"`
	Key       string          `json:"key"`
	Edits     []edit          `json:"edits"`
}

type edit struct {
	Name string `json:"name"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

type failure struct {
	Line  int    `json:"line"`
	Cause string `json:"cause"`
}

type outcome struct {
	Status    report.Status `json:"status"`
	Added     int           `json:"added"`
	Modified  int           `json:"modified"`
	Unchanged int           `json:"unchanged"`
	Failed    int           `json:"failed"`
	Error     string        `json:"error,omitempty"`
}

func newHandler(db *sql.DB) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	mux.Handle("POST /preview", importer{db: db, dryRun: true})
	mux.Handle("POST /apply", importer{db: db})
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxUploadSize))
}

// importer runs the line on the form's file, and answers with one JSON event a line. A client that hangs up cancels it.
type importer struct {
	db     *sql.DB
	dryRun bool
}

func (i importer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	upload, header, err := r.FormFile("file")
	if err != nil {
		http.Error(w, "send a CSV file of at most 64 MiB as the form's field file: "+err.Error(), http.StatusBadRequest)
		return
	}
	defer upload.Close()

	w.Header().Set("Content-Type", "application/x-ndjson")
	send := func(e event) { // a failed write means that the client has gone, which ends the request's context
		_ = json.NewEncoder(w).Encode(e)
		_ = http.NewResponseController(w).Flush()
	}
	line := importLine(i.db, header.Filename, upload)
	result, err := line.Run(r.Context(), assemblyline.Options{DryRun: i.dryRun, Watch: watch(send)})
	if result == nil { // the line itself is wrong, and nothing ran
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	saved := result.Step(saveStep)
	slog.Info("import", "file", header.Filename, "dryRun", i.dryRun, "status", result.Status, "changes", result.Changes())
	send(event{Done: &outcome{
		Status: result.Status, Added: saved.Added, Modified: saved.Modified, Unchanged: saved.Unchanged,
		Failed: result.Failed, Error: result.Error,
	}})
}

// watch needs no lock, as a run calls these functions one at a time.
func watch(send func(event)) report.Watch {
	shown := 0
	return report.Watch{
		Progress: func(p report.Progress) {
			send(event{Progress: &progress{Rows: p.Cycles, Fraction: p.Fraction}})
		},
		Failure: func(f report.Failure) {
			send(event{Failure: &failure{Line: f.Error.Place().Line, Cause: f.Error.Err.Error()}})
		},
		Change: func(c report.Change) {
			if shown++; shown <= maxShownChanges {
				send(event{Change: describe(c)})
			}
		},
	}
}

func describe(c report.Change) *change {
	described := &change{Operation: c.Operation, Key: c.Key}
	for _, e := range c.Edits {
		described.Edits = append(described.Edits, edit{Name: e.Name, Old: e.Old.String(), New: e.New.String()})
	}
	return described
}

package server

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// maxOwnRequests bounds the calls of the server's own API at once. Busy request lines never use it up.
const maxOwnRequests = 256

var (
	errNoToken  = refusal{http.StatusUnauthorized, "send a valid token, as Authorization: Bearer TOKEN"}
	errReadOnly = refusal{http.StatusForbidden, "this token can look but not run"}
	errNoRoute  = refusal{http.StatusNotFound, "nothing is served at this path"}
	errTooMany  = refusal{http.StatusTooManyRequests, "too many requests at once; try again shortly"}
)

// isOwnPath reports whether a path is kept for the server, so that no line may have it.
func isOwnPath(path string) bool {
	return path == "/" || slices.ContainsFunc([]string{"/healthz", "/metrics", "/ui", "/api/lines", "/api/runs", "/api/openapi.json"},
		func(own string) bool {
			rest, ok := strings.CutPrefix(path, own)
			return ok && (rest == "" || rest[0] == '/')
		})
}

// route is one operation of the server's own API. Its handler's error is sent as the answer.
type route struct {
	method, path string
	needs        access
	handle       func(http.ResponseWriter, *http.Request) error
}

func (s *server) api() []route {
	return []route{
		{http.MethodGet, "/healthz", nobody, s.getHealth},
		{http.MethodGet, "/metrics", reader, s.lines.getMetrics},
		{http.MethodGet, "/api/openapi.json", reader, s.getOpenAPI},
		{http.MethodGet, "/api/lines", reader, s.lines.getLines},
		{http.MethodGet, "/api/lines/{name}", reader, s.lines.getLine},
		{http.MethodGet, "/api/lines/{name}/runs", reader, s.runs.getRuns},
		{http.MethodPost, "/api/lines/{name}/runs", operator, s.runs.postRun},
		{http.MethodGet, "/api/lines/{name}/changes", reader, s.changes.getEntryChanges},
		{http.MethodGet, "/api/runs", reader, s.runs.getRuns},
		{http.MethodGet, "/api/runs/{id}", reader, s.runs.getRun},
		{http.MethodPost, "/api/runs/{id}/stop", operator, s.runs.postStop},
		{http.MethodGet, "/api/runs/{id}/changes", reader, s.changes.getChanges},
		{http.MethodPost, "/api/runs/{id}/apply", operator, s.runs.postApply},
		{http.MethodPost, "/api/runs/{id}/discard", operator, s.runs.postDiscard},
		{http.MethodPost, "/api/runs/{id}/plan", operator, s.runs.postPlan},
	}
}

func (s *server) ownRoutes() http.Handler {
	byPath := map[string][]route{}
	for _, r := range append(s.api(), route{http.MethodGet, "/{$}", nobody, s.getPage}, route{http.MethodGet, "/ui/{file}", nobody, s.getPage}) {
		byPath[r.path] = append(byPath[r.path], r)
	}
	// Callers with no token have slots of their own, so that they cannot crowd out those with one.
	slots := map[bool]chan struct{}{false: make(chan struct{}, maxOwnRequests), true: make(chan struct{}, maxOwnRequests)}
	sites := http.NewCrossOriginProtection()
	answer := func(w http.ResponseWriter, r *http.Request, routes []route) error {
		has := s.tokens.accessOf(bearer(r))
		at := slices.IndexFunc(routes, func(route route) bool { return answers(route.method, r) })
		switch {
		case has == nobody && (at < 0 || routes[at].needs != nobody):
			return errNoToken
		case routes == nil:
			return errNoRoute
		case at < 0:
			return wrongMethod(w, routes, func(r route) string { return r.method })
		case has < routes[at].needs:
			return errReadOnly
		case sites.Check(r) != nil:
			return refuse(http.StatusForbidden, "another site's page may not do this")
		}
		select {
		case slots[has == nobody] <- struct{}{}:
			defer func() { <-slots[has == nobody] }()
			return routes[at].handle(w, r)
		default:
			return errTooMany
		}
	}
	mux := http.NewServeMux()
	byPath["/"] = nil
	for path, routes := range byPath {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			if err := answer(w, r, routes); err != nil {
				s.io.sendError(w, r, err)
			}
		})
	}
	return mux
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()["X-Content-Type-Options"] = []string{"nosniff"}
	for {
		lines := s.folder.catalog.Load().byPath[r.URL.Path]
		if lines == nil {
			s.routes.ServeHTTP(w, r)
			return
		}
		if err := s.requests.serveLines(w, r, lines); !errors.Is(err, errReloaded) {
			if err != nil {
				s.io.sendError(w, r, err)
			}
			return
		}
	}
}

func answers(method string, r *http.Request) bool {
	return method == r.Method || method == http.MethodGet && r.Method == http.MethodHead
}

func wrongMethod[T any](w http.ResponseWriter, routes []T, methodOf func(T) string) error {
	var methods []string
	for _, route := range routes {
		methods = append(methods, methodOf(route))
		if methodOf(route) == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
	}
	slices.Sort(methods)
	w.Header().Set("Allow", strings.Join(methods, ", "))
	return refuse(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(methods, ", "))
}

func (s *server) getHealth(w http.ResponseWriter, r *http.Request) error {
	if s.life.stopping.Err() != nil {
		return errStopping
	}
	if s.history.Ping(r.Context()) != nil {
		return refuse(http.StatusServiceUnavailable, "the history cannot be reached")
	}
	return s.io.sendJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

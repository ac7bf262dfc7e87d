package server

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/loopline/loopline/internal/suggest"
)

const defaultPage, greatestPage = 50, 500

// parameters reads a query, and keeps the first fault in it.
type parameters struct {
	values url.Values
	err    error
}

// parametersOf refuses unknown names, so that a misspelt dryRun cannot start a real run.
func parametersOf(r *http.Request, known ...string) *parameters {
	values, err := parseQuery(r.URL.RawQuery, "query")
	p := &parameters{values, err}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			p.fail("unknown parameter %q; %s", name, suggest.Hint(cut(name), known))
		} else if len(values[name]) > 1 {
			p.fail("%s is given twice", name)
		}
	}
	return p
}

func (p *parameters) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, refuse(http.StatusBadRequest, format, args...))
}

func (p *parameters) flag(name string) bool {
	on, err := strconv.ParseBool(cmp.Or(p.values.Get(name), strconv.FormatBool(p.values.Has(name))))
	if err != nil {
		p.fail("%s must be true or false", name)
	}
	return on
}

func (p *parameters) number(name string, least, greatest int64) int64 {
	n, err := strconv.ParseInt(p.values.Get(name), 10, 64)
	if p.values.Has(name) && (err != nil || n < least || n > greatest) {
		p.fail("%s must be a number from %d to %d", name, least, greatest)
	}
	return n
}

// linkNext returns the path of the page with those parameters, and sets it as the Link header.
func linkNext(w http.ResponseWriter, r *http.Request, p *parameters) string {
	next := r.URL.EscapedPath() + "?" + p.values.Encode()
	w.Header().Set("Link", "<"+next+`>; rel="next"`)
	return next
}

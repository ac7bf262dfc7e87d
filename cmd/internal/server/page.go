package server

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

// The page's files are the same for everyone and hold no data: until it is given a token, all it can show is its sign-in.
//
//go:embed web/*.html web/*.css web/*.js web/*.svg
var pageFiles embed.FS

//go:embed openapi.json
var openAPI []byte

// pagePolicy lets the page load only its own files, and never turn text into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (s *server) getPage(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(r.PathValue("file"), "index.html")
	data, err := pageFiles.ReadFile("web/" + name)
	if err != nil {
		return errNoRoute
	}
	// The system's own table of types can be wrong about scripts.
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Referrer-Policy", "same-origin")
	s.io.send(w, http.StatusOK, data)
	return nil
}

func (s *server) getOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", jsonType)
	s.io.send(w, http.StatusOK, openAPI)
	return nil
}

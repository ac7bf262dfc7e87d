package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/suggest"
)

// folder reads the line files, and knows what they were when last read.
type folder struct {
	dir      string
	registry linefile.Registry
	secrets  *redact.Secrets
	// token and url are how a line calls this server.
	token, url string
	catalog    atomic.Pointer[catalog]
}

func (f *folder) load(path string, inputs map[string]string) (*linefile.File, error) {
	return f.registry.Load(path, linefile.Options{Inputs: inputs, LookupEnv: f.lookupEnv})
}

func (f *folder) lookupEnv(name string) (string, bool) {
	switch value, set := os.LookupEnv(name); {
	case name == TokenVariable:
		return f.token, true
	case name == urlVariable && value == "":
		return f.url, true
	default:
		return value, set
	}
}

// read loads a file. One that has broken keeps the name, the schedule and the route that it had, so that its failing shows.
func (f *folder) read(path string, old *line) *line {
	base := filepath.Base(path)
	l := &line{name: cmp.Or(writtenName(path), strings.ToValidUTF8(strings.TrimSuffix(base, filepath.Ext(base)), "?")), path: path}
	paths := []string{path}
	if old != nil && old.file != nil {
		l.name, l.file, paths = old.name, old.file, old.file.Paths
	}
	before := stampOf(paths)
	file, err := f.load(path, nil)
	if err == nil && file.Request != nil {
		// The server itself shows such a line's path, and its failed requests.
		f.secrets.Add(file.Line.Secrets...)
		f.secrets.Add(file.Request.Token)
	}
	if err == nil {
		err = servable(base, file)
	}
	if err != nil {
		l.faults = f.faultsOf(err)
		return l
	}
	l.name, l.file = file.Line.Name, file
	// A file that changed while it was read gets no stamp, and so is read again.
	if stamp := stampOf(file.Paths); stampOf(paths) == before {
		l.stamp = stamp
	}
	return l
}

func stampOf(paths []string) string {
	var stamp strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			target, _ := filepath.EvalSymlinks(path)
			fmt.Fprintln(&stamp, target, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

var nameKey = regexp.MustCompile(`(?m)^\x{FEFF}?["']?name["']? *:.*$`)

// writtenName returns the name that a file gives its line, or "". It looks at that key alone, as the rest may not even be YAML.
func writtenName(path string) string {
	var top struct{ Name string }
	text, _ := os.ReadFile(path) // loading reports the fault
	if yaml.Unmarshal(nameKey.Find(text), &top) != nil || !fitsInURL(top.Name) {
		return ""
	}
	return top.Name
}

func fitsInURL(name string) bool {
	return name != "." && name != ".." && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (f *folder) faultsOf(err error) (shown []string) {
	faults, ok := errors.AsType[report.Faults](err)
	if !ok {
		return []string{f.secrets.Text(err.Error())}
	}
	for _, fault := range faults {
		if inFolder, err := filepath.Rel(f.dir, fault.File); err == nil && filepath.IsLocal(inFolder) {
			fault.File = inFolder
		}
		shown = append(shown, f.secrets.Text(fault.String()))
	}
	return shown
}

// servable reports what is wrong with a line only under a server.
func servable(at string, file *linefile.File) error {
	switch name, request := file.Line.Name, file.Request; {
	case !fitsInURL(name):
		return fmt.Errorf("%s: the name %q cannot be part of a URL; set another with name", at, name)
	case request == nil:
		return nil
	case file.Schedule != "":
		return fmt.Errorf("%s: a line that requests feed takes no schedule; give the schedule to a line that calls it", at)
	case isOwnPath(request.Path):
		return fmt.Errorf("%s: the path %s is the server's own; choose another", at, request.Path)
	case strings.ContainsAny(request.Path, "?#{}*") || strings.TrimSuffix(request.Path, "/") != path.Clean(request.Path):
		return fmt.Errorf("%s: the path %s must be a plain one such as /orders; take values from work.query", at, request.Path)
	}
	return nil
}

func (f *folder) lineNamed(name string) (*line, error) {
	lines := f.catalog.Load().byName
	if l := lines[name]; l != nil {
		return l, nil
	}
	if nearest := suggest.Nearest(cut(name), slices.Sorted(maps.Keys(lines))); nearest != "" {
		return nil, refuse(http.StatusNotFound, "there is no line %q; did you mean %q?", name, nearest)
	}
	return nil, refuse(http.StatusNotFound, "there is no line %q", name)
}

// prepare reads a line's file anew, so that the caller's inputs reach the settings that use them.
func (f *folder) prepare(name string, inputs map[string]string) (*linefile.File, error) {
	l, err := f.lineNamed(name)
	if err != nil {
		return nil, err
	}
	broken := func(faults []string) error {
		return refuse(http.StatusUnprocessableEntity, "the line file has faults:\n%s", strings.Join(faults, "\n"))
	}
	if l.faults != nil {
		return nil, broken(l.faults)
	}
	file, err := f.load(l.path, nil)
	switch {
	case err != nil:
		return nil, broken(f.faultsOf(err))
	case file.Request != nil:
		return nil, refuse(http.StatusUnprocessableEntity, "requests feed this line; send one to %s %s", file.Request.Method, f.secrets.Text(file.Request.Path))
	case file.Line.Name != name:
		return nil, refuse(http.StatusNotFound, "the line has just been renamed %q", file.Line.Name)
	case len(inputs) == 0:
		return file, nil
	}
	for _, input := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.Contains(file.Inputs, input) {
			return nil, refuse(http.StatusBadRequest, "%q cannot be set, as the line does not list it under inputs; it lists: %s",
				input, cmp.Or(strings.Join(file.Inputs, ", "), "none"))
		}
	}
	if file, err = f.load(l.path, inputs); err != nil {
		return nil, refuse(http.StatusBadRequest, "%s", strings.Join(f.faultsOf(err), "\n"))
	}
	return file, nil
}

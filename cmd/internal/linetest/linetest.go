// Package linetest runs the cases that are written in YAML beside a line, with given entries in place of its connectors.
package linetest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
)

// caseTimeout ends a script that never would.
const caseTimeout = time.Minute

const infix = ".test"

// IsLineFile reports whether a file's name is that of a line.
func IsLineFile(path string) bool { return isYAML(path) && !isCaseFile(path) }

// LineFilesIn returns the paths of the line files in a folder, but for hidden ones.
func LineFilesIn(dir string) (paths []string, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if !file.IsDir() && !strings.HasPrefix(file.Name(), ".") && IsLineFile(file.Name()) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths, nil
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

func isCaseFile(path string) bool { return isYAML(path) && strings.HasSuffix(stem(path), infix) }

// Find returns the files of cases that a path stands for: itself, that of a line, or all in and below a folder.
func Find(path string) (found []string, err error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	case !info.IsDir() && isCaseFile(path):
		return []string{path}, nil
	case !info.IsDir():
		return []string{stem(path) + infix + filepath.Ext(path)}, nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, file fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case file.IsDir() && name != "." && strings.HasPrefix(file.Name(), "."):
			return fs.SkipDir
		case !file.IsDir() && isCaseFile(name):
			found = append(found, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && found == nil {
		err = fmt.Errorf("there is no *.test.yaml in or below %s; the cases for line.yaml go in line.test.yaml", path)
	}
	return found, err
}

// Case is one case, with a line of its own to run once.
type Case struct {
	Name string
	// Line is where it starts in its file.
	Line int

	written  testCase
	file     *linefile.File
	journal  *journal
	registry linefile.Registry
}

// Load reads a file of cases, and the line beside it. A wrong file gives [report.Faults].
func Load(registry linefile.Registry, path string) ([]*Case, error) {
	r := &reader{path: path}
	root, err := r.parse()
	if err != nil {
		return nil, err
	}
	written := r.cases(root)
	if r.faults != nil {
		return nil, r.faults
	}
	linePath := strings.TrimSuffix(stem(path), infix) + filepath.Ext(path)
	load := func(c testCase) (*linefile.File, error) {
		return registry.Load(linePath, linefile.Options{Set: c.vars, Placeholders: true, LookupEnv: func(name string) (string, bool) {
			value, ok := c.env[name]
			return value, ok
		}})
	}
	if _, err := load(testCase{}); err != nil {
		return nil, err
	}
	var cases []*Case
	var faults report.Faults
	for _, c := range written {
		r := &reader{path: path}
		if file, err := load(c); err != nil {
			r.fault(c.at, "with this case's vars and env: %v", err)
		} else {
			cases = append(cases, &Case{Name: c.name, Line: c.at.Line, written: c, file: file, journal: r.isolate(file, c), registry: registry})
		}
		faults = append(faults, r.faults...)
	}
	if faults != nil {
		return nil, faults
	}
	return cases, nil
}

// Run runs the case, and lists how the outcome differs from what it expects.
func (c *Case) Run(ctx context.Context, logger *slog.Logger) (misses []string, err error) {
	// A snapshot needs somewhere to go.
	scratch, err := os.MkdirTemp("", "loopline-test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if c.registry.State != nil {
		if c.file.Line.State, err = c.registry.State("sqlite:state.db", scratch); err != nil {
			return nil, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, caseTimeout)
	defer cancel()

	var failures []string
	response, result, err := c.start(limited, assemblyline.Options{Logger: logger, Watch: report.Watch{
		Failure: func(failure report.Failure) { failures = append(failures, failure.Error.Error()) },
	}})
	switch {
	case result == nil:
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return []string{"the line was still running after " + caseTimeout.String()}, nil
	case err != nil && !slices.Contains(failures, err.Error()):
		failures = append(failures, err.Error())
	}
	return slices.Concat(c.compareFailures(append(failures, result.Withheld...)), c.compareWrites(), c.compareResponse(response)), nil
}

func (c *Case) start(ctx context.Context, options assemblyline.Options) (*entry.Entry, *report.Result, error) {
	if c.file.Request == nil {
		result, err := c.file.Line.Run(ctx, options)
		return nil, result, err
	}
	service, err := c.file.Line.Serve(options)
	if err != nil {
		return nil, nil, err
	}
	defer service.Close()
	// As a server gives them, these are there even if they are empty.
	request := entry.New().Set("query", entry.Nested(entry.New())).Set("headers", entry.Nested(entry.New()))
	for name, value := range c.written.request.All() {
		request.Set(name, value)
	}
	return service.Handle(ctx, request)
}

func (c *Case) compareFailures(failures []string) (misses []string) {
	if want := c.written.failure; want != "" {
		if slices.ContainsFunc(failures, func(failure string) bool { return strings.Contains(failure, want) }) {
			return nil
		}
		if failures == nil {
			failures = []string{"no error"}
		}
		return []string{fmt.Sprintf("want an error with %q, got:\n%s", want, strings.Join(failures, "\n"))}
	}
	for _, failure := range failures {
		misses = append(misses, "unexpected error: "+failure)
	}
	return misses
}

func (c *Case) compareWrites() (misses []string) {
	if !c.written.checksWrites {
		return nil
	}
	var names []string
	want, got := map[string][]write{}, map[string][]write{}
	for _, listed := range c.written.writes {
		names, want[listed.key.Value] = append(names, listed.key.Value), listed.items
	}
	for _, noted := range c.journal.writes[:c.journal.committed] {
		got[noted.name] = append(got[noted.name], noted.write)
		if !slices.Contains(names, noted.name) {
			names = append(names, noted.name)
		}
	}
	for _, name := range names {
		misses = append(misses, compareWrites(name, want[name], got[name])...)
	}
	return misses
}

func (c *Case) compareResponse(answer *entry.Entry) []string {
	if c.written.response == nil {
		return nil
	}
	// A respond step names the parts of a map as body.id.
	response := entry.New()
	for name, value := range answer.All() {
		if part, inner, dotted := strings.Cut(name, "."); dotted {
			if response.Get(part).IsNull() {
				response.Set(part, entry.Nested(entry.New()))
			}
			response.Get(part).Entry().Set(inner, value)
		} else {
			response.Set(name, value)
		}
	}
	if found := differences(c.written.response, response, true); found != nil {
		return []string{"the response differs:\n" + strings.Join(found, "\n")}
	}
	return nil
}

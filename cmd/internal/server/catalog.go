package server

import (
	"fmt"
	"path/filepath"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/internal/redact"
)

// line is one file of the folder, as it was last read. It does not change once its catalog is published.
type line struct {
	name, path string
	// stamp changes when any file that the line was read from does.
	stamp string
	// file is the latest version that had no faults, or nil.
	file *linefile.File
	// faults says why the line cannot run.
	faults []string
	// endpoint is nil unless the line serves requests now.
	endpoint *endpoint
}

func (l *line) request() *linefile.Request {
	if l.file == nil {
		return nil
	}
	return l.file.Request
}

// catalog is the folder at one moment.
type catalog struct {
	lines []*line
	// byName and byPath leave out a line whose name or route another holds.
	byName map[string]*line
	byPath map[string][]*line
}

// enter adds a line, as a broken one if another has its name or its route.
func (c *catalog) enter(l *line, secrets *redact.Secrets) {
	c.lines = append(c.lines, l)
	if holder := c.byName[l.name]; holder != nil {
		l.faults = append(l.faults, fmt.Sprintf("%s: the name %q is taken by %s; set another with name", filepath.Base(l.path), l.name, filepath.Base(holder.path)))
		return
	}
	c.byName[l.name] = l
	request := l.request()
	if request == nil {
		return
	}
	for _, holder := range c.byPath[request.Path] {
		if holder.request().Method == request.Method {
			l.faults = append(l.faults, fmt.Sprintf("%s: %s %s is taken by %s", filepath.Base(l.path), request.Method, secrets.Text(request.Path), filepath.Base(holder.path)))
			return
		}
	}
	c.byPath[request.Path] = append(c.byPath[request.Path], l)
}

package report

import (
	"strconv"
	"strings"

	"github.com/loopline/loopline/connector"
)

// StepError is the error of one step on one entry.
type StepError struct {
	Step string
	// Places locates the entry, from the feed's record to that of the innermost loop.
	Places []connector.Place
	Err    error
}

// Error names the step, the entry's place and the cause.
func (e *StepError) Error() string {
	if source := e.Source(); source != "" {
		return e.Step + ": " + source + ": " + e.Err.Error()
	}
	return e.Step + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *StepError) Unwrap() error { return e.Err }

// Place returns the innermost of the places, or the zero Place.
func (e *StepError) Place() connector.Place {
	if len(e.Places) == 0 {
		return connector.Place{}
	}
	return e.Places[len(e.Places)-1]
}

// Source returns the places as text, less those that the next one repeats: "inbox/a.csv:3, line 2".
func (e *StepError) Source() string {
	var parts []string
	for i, place := range e.Places {
		repeated := place.Line == 0 && i+1 < len(e.Places) &&
			(e.Places[i+1].Source == place.Source || strings.HasPrefix(e.Places[i+1].Source, place.Source+"["))
		if text := place.String(); text != "" && !repeated {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ", ")
}

// Faults is the error of a wrong line: all that is wrong with it. Nothing has run.
type Faults []Fault

// Error lists the faults, one a line.
func (f Faults) Error() string {
	lines := make([]string, len(f))
	for i, fault := range f {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}

// Fault is one thing that is wrong with a line.
type Fault struct {
	// Path leads to it by the keys and list indexes of a line file: flow, 0, do, 2, link. The lines that "line" steps
	// run are reached through their step: flow, 0, line, flow, 1.
	Path []string
	// File, Line and Column are set if the line came from a file.
	File         string
	Line, Column int
	Message      string
}

// String returns "file:line:column: message", or without a file "path: message".
func (f Fault) String() string {
	switch {
	case f.File != "":
		return f.File + ":" + strconv.Itoa(f.Line) + ":" + strconv.Itoa(f.Column) + ": " + f.Message
	case len(f.Path) > 0:
		return strings.Join(f.Path, ".") + ": " + f.Message
	default:
		return f.Message
	}
}

package linetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/suggest"
	"github.com/loopline/loopline/internal/yamlvalue"
)

const (
	maxFileSize = 16 << 20
	maxValues   = 500_000
	maxNesting  = 200
)

var yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// reader reads one file of cases, and gathers its faults.
type reader struct {
	path   string
	faults report.Faults
	values int
	// marked says how long ago the line marked a given entry.
	marked map[*entry.Entry]time.Duration
}

func (r *reader) fault(at *yaml.Node, format string, args ...any) {
	fault := report.Fault{File: r.path, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)}
	if last := len(r.faults) - 1; last < 0 || r.faults[last].String() != fault.String() {
		r.faults = append(r.faults, fault)
	}
}

// parse returns the file's one document, with its aliases resolved.
func (r *reader) parse() (*yaml.Node, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.path, errors.Unwrap(err))
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("cannot read %s: it is larger than %d MiB", r.path, maxFileSize>>20)
	}
	var document, second yaml.Node
	decoder, start := yaml.NewDecoder(bytes.NewReader(data)), &yaml.Node{Line: 1, Column: 1}
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		r.fault(start, "the file is empty; it needs cases")
	case err != nil:
		if match := yamlErrorLine.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
			start.Line, _ = strconv.Atoi(match[1])
		}
		r.fault(start, "not valid YAML: %s", yamlErrorLine.ReplaceAllString(err.Error(), ""))
	case !errors.Is(decoder.Decode(&second), io.EOF):
		r.fault(start, "the file has a second YAML document; list all cases in one")
	case !r.resolve(&document, 0):
		r.fault(start, "with its anchors the file has over %d values, or nests them more than %d deep", maxValues, maxNesting)
	default:
		return document.Content[0], nil
	}
	return nil, r.faults
}

// resolve replaces each alias by its value, and reports whether the result is within the limits.
func (r *reader) resolve(n *yaml.Node, depth int) bool {
	r.values++
	if r.values > maxValues || depth > maxNesting {
		return false
	}
	for i := range n.Content {
		if n.Content[i].Kind == yaml.AliasNode {
			n.Content[i] = n.Content[i].Alias
		}
		if !r.resolve(n.Content[i], depth+1) {
			return false
		}
	}
	return true
}

type pair struct{ key, value *yaml.Node }

// pairs returns a map's keys and values, and after them those that "<<" brings in.
func (r *reader) pairs(n *yaml.Node, what string) []pair {
	if n.Kind != yaml.MappingNode {
		r.fault(n, "%s must be a map", what)
		return nil
	}
	var own, merged []pair
	seen := map[string]bool{}
	for both := range slices.Chunk(n.Content, 2) {
		switch key, value := both[0], both[1]; {
		case key.ShortTag() == "!!merge":
			merged = append(merged, r.pairs(value, "the value of <<")...)
		case key.Kind != yaml.ScalarNode:
			r.fault(key, "a key must be a name")
		case seen[key.Value]:
			r.fault(key, "%q is given twice", key.Value)
		default:
			own, seen[key.Value] = append(own, pair{key, value}), true
		}
	}
	return append(own, slices.DeleteFunc(merged, func(p pair) bool { return seen[p.key.Value] })...)
}

// keys returns the values of a map that may have only those keys.
func (r *reader) keys(n *yaml.Node, what string, names ...string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, p := range r.pairs(n, what) {
		values[p.key.Value] = p.value
		if !slices.Contains(names, p.key.Value) {
			r.fault(p.key, "unknown key %q in %s; %s", p.key.Value, what, suggest.Hint(p.key.Value, names))
		}
	}
	return values
}

func (r *reader) list(n *yaml.Node, what string) []*yaml.Node {
	if n.Kind != yaml.SequenceNode {
		r.fault(n, "%s must be a list; write [] for none", what)
		return nil
	}
	return n.Content
}

func (r *reader) text(n *yaml.Node, what string) string {
	if n.Kind != yaml.ScalarNode || n.Value == "" {
		r.fault(n, "%s must be text", what)
	}
	return n.Value
}

// texts reads a map whose values are wanted as text: a list or a map among them as JSON.
func (r *reader) texts(n *yaml.Node, what string) map[string]string {
	texts := map[string]string{}
	if n != nil {
		for _, p := range r.pairs(n, what) {
			texts[p.key.Value] = r.value(p.value).String()
		}
	}
	return texts
}

func (r *reader) entry(n *yaml.Node, what string) *entry.Entry {
	if n == nil {
		return nil
	}
	e := entry.New()
	for _, p := range r.pairs(n, what) {
		if _, twice := e.Lookup(p.key.Value); twice {
			r.fault(p.key, "%q is given twice, as names ignore letter case", p.key.Value)
		}
		e.Set(p.key.Value, r.value(p.value))
	}
	return e
}

func (r *reader) value(n *yaml.Node) entry.Value {
	switch n.Kind {
	case yaml.MappingNode:
		return entry.Nested(r.entry(n, "a value"))
	case yaml.SequenceNode:
		values := make([]entry.Value, len(n.Content))
		for i, item := range n.Content {
			values[i] = r.value(item)
		}
		return entry.Array(values...)
	}
	value, err := yamlvalue.Scalar(n.ShortTag(), n.Value)
	if err != nil {
		r.fault(n, "%v", err)
	}
	return value
}

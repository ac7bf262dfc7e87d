package linetest

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/duration"
)

// The words that have a meaning of their own in a case.
const (
	operationKey = "$operation"
	whenKey      = "$when"
	markedKey    = "$marked"
	anyValue     = "$any"
)

// testCase is one case as it is written.
type testCase struct {
	at        *yaml.Node
	name      string
	vars, env map[string]string
	given     []named[*entry.Entry]
	marked    map[*entry.Entry]time.Duration
	request   *entry.Entry

	// writes counts only if checksWrites is set, since an empty one expects none.
	writes       []named[write]
	checksWrites bool
	response     *entry.Entry
	failure      string
}

// named is what a case lists under the name of a step or of a connector.
type named[T any] struct {
	key   *yaml.Node
	items []T
}

func find[T any](lists []named[T], name string) *named[T] {
	if i := slices.IndexFunc(lists, func(n named[T]) bool { return n.key.Value == name }); i >= 0 && name != "" {
		return &lists[i]
	}
	return nil
}

func (r *reader) cases(root *yaml.Node) []testCase {
	list := r.keys(root, "a file of cases", "cases")["cases"]
	if list == nil || list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		if r.faults == nil {
			r.fault(root, "the file needs cases: a list of one or more")
		}
		return nil
	}
	cases := make([]testCase, len(list.Content))
	for i, n := range list.Content {
		cases[i] = r.testCase(n)
	}
	return cases
}

func (r *reader) testCase(n *yaml.Node) testCase {
	before := len(r.faults)
	keys := r.keys(n, "a case", "name", "vars", "env", "given", "request", "writes", "response", "error")
	switch {
	case len(r.faults) > before: // what is missing may only be misspelt
	case keys["name"] == nil:
		r.fault(n, "a case needs a name")
	case keys["writes"] == nil && keys["error"] == nil && keys["response"] == nil:
		r.fault(n, "this case expects nothing; give it writes, error or response, or writes: {} to expect no write")
	}
	r.marked = map[*entry.Entry]time.Duration{}
	c := testCase{
		at: n, marked: r.marked, vars: r.texts(keys["vars"], "vars"), env: r.texts(keys["env"], "env"),
		request: r.entry(keys["request"], "request"), response: r.entry(keys["response"], "response"),
		given:  readNamed(r, keys["given"], "given", r.givenEntry),
		writes: readNamed(r, keys["writes"], "writes", r.write), checksWrites: keys["writes"] != nil,
	}
	if keys["name"] != nil {
		c.name = r.text(keys["name"], "name")
	}
	if keys["error"] != nil {
		c.failure = r.text(keys["error"], "error")
	}
	return c
}

func readNamed[T any](r *reader, n *yaml.Node, what string, read func(*yaml.Node) T) (lists []named[T]) {
	if n == nil {
		return nil
	}
	for _, p := range r.pairs(n, what) {
		list := named[T]{key: p.key}
		for _, item := range r.list(p.value, what+": "+p.key.Value) {
			list.items = append(list.items, read(item))
		}
		lists = append(lists, list)
	}
	return lists
}

func (r *reader) givenEntry(n *yaml.Node) *entry.Entry {
	e := r.entry(n, "an entry")
	e.Operation = entry.Operation(e.String(operationKey))
	e.Remove(operationKey)
	if !slices.Contains([]entry.Operation{"", entry.Add, entry.Modify, entry.Delete}, e.Operation) {
		r.fault(n, "%s must be add, modify or delete", operationKey)
	}
	if when, ok := e.Lookup(whenKey); ok && when.Kind() != entry.KindNested {
		r.fault(n, "%s must be a map, such as {filePath: a.csv}", whenKey)
	}
	if text, ok := e.Lookup(markedKey); ok {
		age, err := duration.Parse(text.String())
		if err != nil || age < 0 {
			r.fault(n, "%s says how long ago the line marked the entry, such as 91d", markedKey)
		}
		e.Remove(markedKey)
		r.marked[e] = age
	}
	return e
}

func (r *reader) write(n *yaml.Node) (w write) {
	before := len(r.faults)
	keys := r.keys(n, "a write", "add", "modify", "delete", "call", "move", "where")
	where := r.entry(keys["where"], "where")
	delete(keys, "where")
	if len(keys) != 1 && len(r.faults) == before {
		r.fault(n, "a write has one of add, modify, delete, call and move")
	}
	if len(r.faults) > before {
		return w
	}
	for verb, values := range keys {
		w = write{verb: verb, values: r.entry(values, verb), target: where}
	}
	switch {
	case where != nil && w.verb != "modify":
		r.fault(n, "where goes with modify alone")
	case w.verb == "delete":
		w.values, w.target = nil, w.values
	}
	return w
}

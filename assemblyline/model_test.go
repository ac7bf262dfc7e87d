package assemblyline_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
)

// check runs a property on a fixed seed, unless the flags give another.
func check(t *testing.T, checks int, property func(*rapid.T)) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
			defer f.Value.Set(f.DefValue) //nolint:errcheck // the default is valid
		}
	}
	rapid.Check(t, property)
}

// node is a step of a random line: a loop, a branch, a write, or an action that is taken on every few of its visits.
type node struct {
	kind, name string
	times      int
	tolerant   bool
	action     string
	argument   string
	body       []*node
}

func drawNodes(t *rapid.T, outer []*node, count *int) []*node {
	nodes := make([]*node, rapid.IntRange(1, 3).Draw(t, "steps"))
	kinds := []string{"write", "write", "action", "action", "if", "loop", "forEach", "while", "doWhile", "pages", "parallel"}
	if len(outer) == 3 {
		kinds = kinds[:4]
	}
	for i := range nodes {
		*count++
		n := &node{kind: rapid.SampledFrom(kinds).Draw(t, "kind"), name: fmt.Sprint("S", *count), times: rapid.IntRange(1, 3).Draw(t, "times")}
		if nodes[i] = n; n.kind != "write" && n.kind != "action" {
			n.tolerant = rapid.Bool().Draw(t, "tolerant")
			n.body = drawNodes(t, append(slices.Clip(outer), n), count)
		} else if n.kind == "action" {
			choices := [][2]string{{"fail"}, {"exitFlow"}, {"skipEntry"}, {"ignoreEntry"}, {"exitBranch"}, {"exitBranch", "Cycle"}, {"exitBranch", "AssemblyLine"}}
			if !slices.ContainsFunc(outer, func(n *node) bool { return n.kind == "parallel" }) {
				choices = append(choices, [2]string{"commit"})
			}
			for _, around := range outer {
				choices = append(choices, [2]string{"exitBranch", around.name}, [2]string{"exitBranch", around.class()})
				if around.kind != "if" {
					choices = append(choices, [2]string{"continueLoop"}, [2]string{"continueLoop", around.name})
				}
			}
			choice := rapid.SampledFrom(choices).Draw(t, "action")
			n.action, n.argument = choice[0], choice[1]
		}
	}
	return nodes
}

func (n *node) class() string {
	if n.kind == "if" {
		return "Branch"
	}
	return "Loop"
}

// visits is what the model and the engine both count, so that an action is taken at the same moments.
type visits struct {
	count map[*node]int
	order []string
}

func (v *visits) due(n *node) bool {
	v.count[n]++
	v.order = append(v.order, n.name)
	return v.count[n]%n.times == 0
}

// model is flow control and commits, written as plainly as they are described.
type model struct {
	visits
	written   []string
	committed int
}

// run returns the action that leaves the nodes, if any.
func (m *model) run(nodes []*node) *node {
	for _, n := range nodes {
		var action *node
		switch n.kind {
		case "write":
			m.due(n)
			m.written = append(m.written, n.name)
		case "action":
			if due := m.due(n); due && n.action == "commit" {
				m.committed = len(m.written)
			} else if due && n.action != "ignoreEntry" {
				action = n
			}
		default:
			action = m.container(n)
		}
		if action != nil {
			return action
		}
	}
	return nil
}

func (m *model) container(n *node) *node {
	iterations := n.times
	switch n.kind {
	case "if":
		iterations = 1
	case "pages":
		iterations++ // a full last page is followed by an empty one
	}
	for range iterations {
		before := len(m.written)
		action := m.run(n.body)
		if action == nil {
			continue
		}
		meant := action.argument == "" || action.argument == n.name || action.argument == n.class()
		switch {
		case action.action == "exitBranch" && meant:
			return nil
		case action.action == "continueLoop" && meant && n.kind != "if":
		case action.action == "fail" && n.tolerant && n.kind != "if":
			m.written = m.written[:max(before, m.committed)]
		default:
			return action
		}
	}
	return nil
}

func numbered(count int) (entries []*entry.Entry) {
	for i := range count {
		entries = append(entries, entry.New().Set("n", entry.Int(int64(i))))
	}
	return entries
}

func steps(nodes []*node, seen *visits, table *memconn.Table) (all []assemblyline.Step) {
	for _, n := range nodes {
		body, options := steps(n.body, seen, table), assemblyline.LoopOptions{ContinueOnError: n.tolerant}
		source, list := memconn.Config{Entries: numbered(n.times)}, hooks.Literal(entry.List(make([]entry.Value, n.times)...))
		more := hooks.ExprFunc(func(_ context.Context, s *hooks.Scope) (entry.Value, error) {
			return entry.Bool(s.Loop.Times < n.times), nil
		})
		all = append(all, map[string]assemblyline.Step{
			"write": &assemblyline.Add{Name: n.name, Connector: memconn.Config{Table: table}, Map: assemblyline.Map{{
				To: "by", From: hooks.ExprFunc(func(context.Context, *hooks.Scope) (entry.Value, error) { seen.due(n); return entry.Text(n.name), nil }),
			}}},
			"action": assemblyline.Func(n.name, func(ctx context.Context, s *hooks.Scope) error {
				switch {
				case !seen.due(n):
					return nil
				case n.action == "commit":
					return s.Commit(ctx)
				case n.action == "fail":
					return errors.New("no")
				}
				return hooks.Signal{Call: n.action, Argument: n.argument}
			}),
			"if":       &assemblyline.If{Name: n.name, Condition: hooks.Literal(entry.Bool(true)), Then: body},
			"loop":     &assemblyline.Loop{Name: n.name, Connector: source, LoopOptions: options, Do: body},
			"forEach":  &assemblyline.ForEach{Name: n.name, Items: list, LoopOptions: options, Do: body},
			"while":    &assemblyline.While{Name: n.name, Condition: more, LoopOptions: options, Do: body},
			"doWhile":  &assemblyline.While{Name: n.name, Condition: more, TestAfter: true, LoopOptions: options, Do: body},
			"pages":    &assemblyline.Pages{Name: n.name, Connector: source, Size: 1, LoopOptions: options, Do: body},
			"parallel": &assemblyline.ParallelForEach{Name: n.name, Items: list, MaxConcurrency: 1, LoopOptions: options, Do: body},
		}[n.kind])
	}
	return all
}

func TestNestedLoopsAndSignalsAgreeWithAModel(t *testing.T) {
	check(t, 2000, func(t *rapid.T) {
		const entries = 4
		nodes := drawNodes(t, nil, new(int))
		m := &model{visits: visits{count: map[*node]int{}}}
		var cycles, skipped, failed int
		for range entries {
			cycles++
			action := m.run(nodes)
			switch {
			case action == nil:
			case action.action == "skipEntry":
				skipped, m.written = skipped+1, m.written[:m.committed]
			case action.action == "fail":
				failed, m.written = failed+1, m.written[:m.committed]
			}
			if m.committed = len(m.written); action != nil && action.argument == "AssemblyLine" {
				break
			}
		}

		seen, table := &visits{count: map[*node]int{}}, &memconn.Table{}
		line := &assemblyline.Line{
			Feed: []assemblyline.Iterator{{Connector: memconn.Config{Entries: numbered(entries)}}},
			Flow: steps(nodes, seen, table), Errors: assemblyline.Errors{Max: -1},
		}
		result, err := line.Run(context.Background(), assemblyline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var written []string
		for _, e := range table.Entries() {
			written = append(written, e.String("by"))
		}
		same(t, fmt.Sprint(seen.order), fmt.Sprint(m.order))
		same(t, fmt.Sprint(written), fmt.Sprint(m.written))
		same(t, [4]int{result.Cycles, result.Skipped, result.Failed, result.Changes()}, [4]int{cycles, skipped, failed, len(m.written)})
	})
}

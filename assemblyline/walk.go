package assemblyline

import (
	"iter"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/hooks"
)

// Node is a step of any kind in one shape, for a program that looks at a line or changes it before it runs.
type Node struct {
	// Step is the step itself, without the wrapper that [Disabled] puts around it.
	Step     Step
	Disabled bool
	// Verb is the step's key in a line file.
	Verb, Name string
	// Connector and Params point at the step's own fields, and are nil for a kind that has none.
	Connector *connector.Connector
	Params    *Map
	// Hooks may hold further steps: see [StepsOf].
	Hooks hooks.Set
	// Branches are all the lists of steps that it has, even the empty ones.
	Branches []Branch
}

// Branch is a list of steps within a step: "do", "then", "else", a case's value, "default", or a called line's name.
type Branch struct {
	Label string
	Steps []Step
}

// Walk gives each step of a list that is not nil, with its index. To go deeper, walk the node's branches and hooks.
func Walk(steps []Step) iter.Seq2[int, Node] {
	return func(yield func(int, Node) bool) {
		for i, step := range steps {
			node, ok := nodeOf(step)
			if ok && !yield(i, node) {
				return
			}
		}
	}
}

// StepsOf returns the steps of a hook that [Steps] made, and nil for any other hook.
func StepsOf(hook hooks.Hook) []Step {
	steps, _ := hook.(stepList)
	return steps
}

func nodeOf(step Step) (Node, bool) {
	switch step := step.(type) {
	case nil:
		return Node{}, false
	case disabled:
		node, ok := nodeOf(step.Step)
		node.Disabled = true
		return node, ok
	default:
		node := step.node()
		node.Step = step
		return node, true
	}
}

func doBranch(steps []Step) []Branch { return []Branch{{"do", steps}} }

func (l *Lookup) node() Node {
	return Node{Verb: "lookup", Name: l.Name, Connector: &l.Connector, Params: &l.Params, Hooks: l.Hooks}
}

func (a *Add) node() Node {
	return Node{Verb: "add", Name: a.Name, Connector: &a.Connector, Params: &a.Params, Hooks: a.Hooks}
}

func (u *Update) node() Node {
	return Node{Verb: "update", Name: u.Name, Connector: &u.Connector, Params: &u.Params, Hooks: u.Hooks}
}

func (d *Delete) node() Node {
	return Node{Verb: "delete", Name: d.Name, Connector: &d.Connector, Params: &d.Params, Hooks: d.Hooks}
}

func (d *Delta) node() Node {
	return Node{Verb: "delta", Name: d.Name, Connector: &d.Connector, Params: &d.Params, Hooks: d.Hooks}
}

func (c *Call) node() Node {
	return Node{Verb: "call", Name: c.Name, Connector: &c.Connector, Params: &c.Params, Hooks: c.Hooks}
}

func (s *Set) node() Node { return Node{Verb: "set", Name: s.Name} }

func (s *Script) node() Node {
	if signal, ok := s.Hook.(hooks.Signal); ok {
		return Node{Verb: signal.Call, Name: s.Name}
	}
	return Node{Verb: "script", Name: s.Name}
}

func (i *If) node() Node {
	return Node{Verb: "if", Name: i.Name, Branches: []Branch{{"then", i.Then}, {"else", i.Else}}}
}

func (w *Switch) node() Node {
	var branches []Branch
	for _, c := range w.Cases {
		branches = append(branches, Branch{c.Value, c.Do})
	}
	return Node{Verb: "switch", Name: w.Name, Branches: append(branches, Branch{"default", w.Default})}
}

func (c *Subline) node() Node {
	node := Node{Verb: "line", Name: c.Name}
	if c.Line != nil {
		node.Hooks, node.Branches = c.Line.Hooks, []Branch{{c.Line.Name, c.Line.Flow}}
	}
	return node
}

func (c *Commit) node() Node { return Node{Verb: "commit", Name: c.Name} }

func (f *FlowControl) node() Node { return Node{Verb: "flowControl", Name: f.Name} }

func (r *Respond) node() Node { return Node{Verb: "respond", Name: r.Name} }

func (m *Move) node() Node { return Node{Verb: "move", Name: m.Name} }

func (l *Loop) node() Node {
	return Node{Verb: "loop", Name: l.Name, Connector: &l.Connector, Params: &l.Params, Hooks: l.Hooks, Branches: doBranch(l.Do)}
}

func (f *ForEach) node() Node { return Node{Verb: "forEach", Name: f.Name, Branches: doBranch(f.Do)} }

func (p *ParallelForEach) node() Node {
	return Node{Verb: "parallelForEach", Name: p.Name, Branches: doBranch(p.Do)}
}

func (w *While) node() Node {
	if w.TestAfter {
		return Node{Verb: "doWhile", Name: w.Name, Branches: doBranch(w.Do)}
	}
	return Node{Verb: "while", Name: w.Name, Branches: doBranch(w.Do)}
}

func (p *Pages) node() Node {
	return Node{Verb: "pages", Name: p.Name, Connector: &p.Connector, Params: &p.Params, Hooks: p.Hooks, Branches: doBranch(p.Do)}
}

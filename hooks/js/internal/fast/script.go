package fast

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/rawvars"
)

// Script is assignments to attributes and variables, ifs, returns and signals.
type Script struct {
	compiler compiler
	steps    []step
}

// LongText is the length beyond which the interpreter keeps a variable's text, since it can add to it without copying it.
const LongText = 4096

type action int

const (
	setAttribute action = iota
	setVariable
	jump
	jumpUnless
	stop
)

// step is an instruction. They form a flat list, so that one loop can run them with its undo log on the stack.
type step struct {
	action action
	value  Expr
	root   hooks.Root
	name   string
	target int
	// A stop has an error to return, or a signal to make from its value, or neither.
	err    error
	signal func(argument string) hooks.Signal
}

// CompileScript returns nil for a script that is not simple.
func CompileScript(body ast.Statement) *Script {
	if c := new(Script); c.statement(body) {
		return c
	}
	return nil
}

func (c *Script) add(s step) int {
	c.steps = append(c.steps, s)
	return len(c.steps) - 1
}

func (c *Script) statement(node ast.Statement) bool {
	switch n := node.(type) {
	case nil, *ast.EmptyStatement:
		return true
	case *ast.BlockStatement:
		return !slices.ContainsFunc(n.List, func(s ast.Statement) bool { return !c.statement(s) })
	case *ast.ReturnStatement:
		c.add(step{action: stop})
		return n.Argument == nil
	case *ast.IfStatement:
		test := c.add(step{action: jumpUnless, value: c.compiler.truth(n.Test)})
		ok := c.steps[test].value != nil && c.statement(n.Consequent)
		skip := c.add(step{action: jump})
		ok = ok && c.statement(n.Alternate)
		c.steps[test].target, c.steps[skip].target = skip+1, len(c.steps)
		return ok
	case *ast.ExpressionStatement:
		return c.effect(n.Expression)
	default:
		return false
	}
}

func (c *Script) effect(node ast.Expression) bool {
	switch n := node.(type) {
	case *ast.AssignExpression:
		if n.Operator == token.ASSIGN {
			return c.assignment(n.Left, c.compiler.expr(n.Right))
		}
		return binaryOperator(n.Operator) != nil && c.assignment(n.Left, c.compiler.compileBinary(n.Operator, n.Left, n.Right))
	case *ast.UnaryExpression:
		by := map[token.Token]float64{token.INCREMENT: 1, token.DECREMENT: -1}[n.Operator]
		return by != 0 && c.assignment(n.Operand, c.compiler.unary(n.Operand, func(v entry.Value) (entry.Value, bool) {
			f, ok := toOperand(v)
			return computed(f+by, ok)
		}))
	case *ast.CallExpression:
		return c.signal(n)
	default:
		return false
	}
}

func (c *Script) assignment(target ast.Expression, value Expr) bool {
	path := syntax.Path(target)
	switch {
	case value == nil || len(path) != 2:
		return false
	case path[0] == "vars":
		c.add(step{action: setVariable, name: path[1], value: value})
		return path[1] != "__proto__"
	default:
		c.add(step{action: setAttribute, root: hooks.Root(path[0]), name: path[1], value: value})
		return syntax.IsRoot(path[0]) && !syntax.IsMethod(path[1])
	}
}

func (c *Script) signal(call *ast.CallExpression) bool {
	object, name, _ := syntax.Member(call.Callee)
	signal := syntax.Signals()[name]
	if syntax.Name(object) != "system" || signal == nil || len(call.ArgumentList) > 1 {
		return false
	}
	if len(call.ArgumentList) == 0 {
		c.add(step{action: stop, err: signal("")})
		return true
	}
	argument := c.compiler.expr(call.ArgumentList[0])
	c.add(step{action: stop, signal: signal, value: argument})
	return argument != nil
}

// change is what an assignment replaced.
type change struct {
	step    *step
	old     scripting.Variable
	existed bool
}

// Run returns the script's signal, if any. If it is not done, it has taken back all that it changed.
func (c *Script) Run(s *hooks.Scope) (done bool, signal error) {
	changes := make([]change, 0, 4)
	for i := 0; i < len(c.steps); {
		next := &c.steps[i]
		i++
		value, ok := entry.Value{}, true
		if next.value != nil {
			value, ok = next.value(s)
		}
		switch {
		case !ok:
		case next.action == jump, next.action == jumpUnless && !value.Bool():
			i = next.target
		case next.action == stop && next.signal == nil:
			return true, next.err
		case next.action == stop:
			var argument string
			argument, ok = plainText(value)
			if ok {
				return true, next.signal(argument)
			}
		case next.action != jumpUnless:
			var made change
			made, ok = next.assign(s, value)
			if ok {
				changes = append(changes, made)
			}
		}
		if !ok {
			for j := len(changes) - 1; j >= 0; j-- {
				changes[j].undo(s)
			}
			return false, nil
		}
	}
	return true, nil
}

func (st *step) assign(s *hooks.Scope, value entry.Value) (change, bool) {
	made := change{step: st}
	if st.action == setVariable {
		if s.Vars == nil || value.Kind() == entry.KindText && len(value.String()) > LongText {
			return made, false
		}
		made.old, made.existed = rawvars.Of(s.Vars).Load(st.name)
		s.Vars.Set(st.name, value)
		return made, true
	}
	e := s.Entry(st.root)
	if e == nil {
		return made, false
	}
	made.old.Value, made.existed = e.Lookup(st.name)
	if value.IsNull() && !value.IsJSONNull() {
		e.Remove(st.name)
	} else {
		e.Set(st.name, value)
	}
	return made, true
}

func (c change) undo(s *hooks.Scope) {
	switch name := c.step.name; {
	case c.step.action == setVariable && c.existed:
		rawvars.Of(s.Vars).Store(name, c.old)
	case c.step.action == setVariable:
		s.Vars.Delete(name)
	case c.existed:
		s.Entry(c.step.root).Set(name, c.old.Value)
	default:
		s.Entry(c.step.root).Remove(name)
	}
}

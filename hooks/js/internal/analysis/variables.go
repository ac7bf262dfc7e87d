package analysis

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// Uses has the sorted names of the variables and globals that code reads before it has set them, and of those that it may change.
type Uses struct {
	VarsRead, VarsSet, GlobalsRead, GlobalsSet []string
	// ReadsOtherVars and SetsOtherVars mean that it may also reach a variable by a computed name.
	ReadsOtherVars, SetsOtherVars bool
}

// Into adds the uses to an analysis.
func (u Uses) Into(a *scripting.Analysis) {
	a.VarsRead, a.VarsSet = slices.Clone(u.VarsRead), slices.Clone(u.VarsSet)
	a.GlobalsRead, a.GlobalsSet = slices.Clone(u.GlobalsRead), slices.Clone(u.GlobalsSet)
	a.ReadsOtherVars, a.SetsOtherVars = u.ReadsOtherVars, u.SetsOtherVars
}

// globalPrefix starts the names under which globals are tracked as if they were variables. Alone, it stands for globalThis.
const globalPrefix = "\x00"

// anyVariable is what code reads when it takes vars whole, or by a computed name.
const anyVariable = ""

// Variables returns the uses of a function's body. It follows calls into the script files.
func Variables(function *ast.FunctionLiteral, files *Files) Uses {
	return summarize(function, files.names()).names()
}

// Variables returns the uses of the files' own top-level statements.
func (f *Files) Variables() Uses {
	t := newTracker(f.names())
	for _, s := range f.statements {
		t.statement(s.node)
	}
	return t.names()
}

// names returns the scope that the files make. It is made anew, since a walk adds to its bindings.
func (f *Files) names() *names {
	top := &names{bound: map[string]*binding{}}
	for _, s := range f.statements {
		eachDeclared(s.node, func(name string, code ast.Expression) { top.bound[name] = &binding{code: code, in: top} })
	}
	return top
}

// origin is the variable or the parameter that a value may be, or be a part of. The zero origin is vars itself.
type origin struct {
	variable  string
	parameter *ast.Binding
	// copied means that the value is a new array or object, and that only what it holds is the origin's.
	copied bool
}

// names is a lexical scope.
type names struct {
	outer      *names
	bound      map[string]*binding
	isFunction bool
}

func (n *names) find(name string) *binding {
	for ; n != nil; n = n.outer {
		if b := n.bound[name]; b != nil {
			return b
		}
	}
	return nil
}

// binding is what a declared name holds.
type binding struct {
	origins []origin
	// code is the function that it names, or else what a script file initialises it with. It counts where the name is used.
	code    ast.Expression
	in      *names
	summary *summary
}

// isGlobal reports whether a script file declares the name.
func (b *binding) isGlobal() bool { return b.in != nil && b.in.outer == nil }

func (b *binding) summarize() *summary {
	if b.summary == nil {
		b.summary = &summary{} // which is all that a recursive call adds
		b.summary = summarize(b.code, b.in)
	}
	return b.summary
}

// summary is what running some code does to the variables.
type summary struct {
	parameters []*ast.Binding
	read       map[string]bool
	changed    map[origin]bool
	// assigned has the variables that are set on every path that returns.
	assigned map[string]bool
	returns  []origin
}

func (s *summary) names() (uses Uses) {
	set := map[string]bool{}
	for o := range s.changed {
		set[o.variable] = true
	}
	uses.VarsRead, uses.GlobalsRead = splitGlobals(s.read)
	uses.VarsSet, uses.GlobalsSet = splitGlobals(set)
	uses.ReadsOtherVars, uses.SetsOtherVars = s.read[anyVariable], s.changed[origin{}]
	return uses
}

func splitGlobals(names map[string]bool) (variables, globals []string) {
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch global, isGlobal := strings.CutPrefix(name, globalPrefix); {
		case global == "":
		case isGlobal:
			globals = append(globals, global)
		default:
			variables = append(variables, name)
		}
	}
	return variables, globals
}

// path is what is certain at one point in the code.
type path struct {
	assigned map[string]bool
	// ended means that the point is never reached.
	ended bool
}

func (p path) fork() path { return path{maps.Clone(p.assigned), p.ended} }

// join returns what is certain after either path.
func (p path) join(other path) path {
	switch {
	case p.ended:
		return other.fork()
	case other.ended:
		return p.fork()
	}
	both := p.fork()
	maps.DeleteFunc(both.assigned, func(name string, _ bool) bool { return !other.assigned[name] })
	return both
}

// tracker walks one function in the order in which it runs.
type tracker struct {
	summary
	scope *names
	// here is the point that the walk has come to, and exits joins the returns so far.
	here, exits path
}

func newTracker(outer *names) *tracker {
	return &tracker{
		summary: summary{read: map[string]bool{}, changed: map[origin]bool{}},
		scope:   &names{outer: outer, bound: map[string]*binding{}, isFunction: true},
		here:    path{assigned: map[string]bool{}},
		exits:   path{assigned: map[string]bool{}, ended: true},
	}
}

// summarize sums up a call of a function, or the evaluation of any other expression.
func summarize(code ast.Expression, in *names) *summary {
	t := newTracker(in)
	switch n := code.(type) {
	case *ast.FunctionLiteral:
		t.function(n.ParameterList, n.Body)
		if n.Async || n.Generator {
			t.assigned = nil
		}
	case *ast.ArrowFunctionLiteral:
		t.function(n.ParameterList, n.Body)
		if n.Async {
			t.assigned = nil
		}
	default:
		t.value(code)
	}
	return &t.summary
}

func (t *tracker) function(parameters *ast.ParameterList, body ast.Node) {
	t.parameters = parameters.List
	for _, p := range parameters.List {
		t.maybe(func() { t.value(p.Initializer) })
		t.declare(t.scope, p.Target, []origin{{parameter: p}})
	}
	t.declare(t.scope, parameters.Rest, nil)
	if concise, ok := body.(*ast.ExpressionBody); ok {
		t.returns = t.value(concise.Expression)
	} else {
		t.statement(body)
	}
	t.assigned = t.exits.join(t.here).assigned
}

// branch walks code that may not run, and returns the path at its end.
func (t *tracker) branch(walk func()) path {
	before := t.here
	t.here = before.fork()
	walk()
	after := t.here
	t.here = before
	return after
}

func (t *tracker) maybe(walk func()) { t.branch(walk) }

func (t *tracker) either(first, second func()) { t.here = t.branch(first).join(t.branch(second)) }

func (t *tracker) scoped(walk func()) {
	t.scope = &names{outer: t.scope, bound: map[string]*binding{}}
	walk()
	t.scope = t.scope.outer
}

func (t *tracker) statements(list []ast.Statement) {
	for _, statement := range list {
		if n, ok := statement.(*ast.FunctionDeclaration); ok {
			t.scope.bound[syntax.Name(n.Function.Name)] = &binding{code: n.Function, in: t.scope}
		}
	}
	for _, statement := range list {
		t.statement(statement)
	}
}

func (t *tracker) statement(node ast.Node) {
	switch n := node.(type) {
	case nil, *ast.FunctionDeclaration:
	case ast.Expression:
		t.value(n)
	case *ast.BlockStatement:
		t.scoped(func() { t.statements(n.List) })
	case *ast.LexicalDeclaration:
		t.bindings(t.scope, n.List)
	case *ast.ForLoopInitializerLexicalDecl:
		t.bindings(t.scope, n.LexicalDeclaration.List)
	case *ast.VariableStatement:
		t.bindings(t.functionScope(), n.List)
	case *ast.ForLoopInitializerVarDeclList:
		t.bindings(t.functionScope(), n.List)
	case *ast.IfStatement:
		t.value(n.Test)
		t.either(func() { t.statement(n.Consequent) }, func() { t.statement(n.Alternate) })
	case *ast.SwitchStatement:
		t.value(n.Discriminant)
		t.scoped(func() {
			for _, c := range n.Body {
				t.maybe(func() { t.value(c.Test) })
				t.maybe(func() { t.statements(c.Consequent) })
			}
		})
	case *ast.TryStatement:
		t.try(n)
	case *ast.ForStatement:
		t.scoped(func() {
			t.statement(n.Initializer)
			t.value(n.Test)
			t.maybe(func() { t.statement(n.Body) })
			t.maybe(func() { t.value(n.Update) })
		})
	case *ast.ForInStatement:
		t.value(n.Source)
		t.loop(n.Into, nil, n.Body)
	case *ast.ForOfStatement:
		t.loop(n.Into, parts(t.value(n.Source)), n.Body)
	case *ast.WhileStatement:
		t.value(n.Test)
		t.maybe(func() { t.statement(n.Body) })
	case *ast.DoWhileStatement:
		t.maybe(func() { t.statement(n.Body) })
		t.maybe(func() { t.value(n.Test) })
	case *ast.LabelledStatement:
		t.maybe(func() { t.statement(n.Statement) })
	case *ast.ReturnStatement:
		t.returns = union(t.returns, t.value(n.Argument))
		t.exits = t.exits.join(t.here)
		t.here.ended = true
	case *ast.ThrowStatement:
		t.value(n.Argument)
		t.here.ended = true
	case *ast.BranchStatement:
		t.here.ended = true
	default:
		syntax.Children(n, t.statement)
	}
}

func (t *tracker) functionScope() *names {
	scope := t.scope
	for !scope.isFunction {
		scope = scope.outer
	}
	return scope
}

func (t *tracker) bindings(scope *names, list []*ast.Binding) {
	for _, b := range list {
		if name := syntax.Name(b.Target); name != "" && isFunctionLiteral(b.Initializer) {
			scope.bound[name] = &binding{code: b.Initializer, in: t.scope}
		} else {
			t.declare(scope, b.Target, t.value(b.Initializer))
		}
	}
}

func (t *tracker) declare(scope *names, pattern ast.Expression, origins []origin) {
	t.destructure(pattern, origins, func(target ast.Expression, origins []origin) {
		scope.bound[syntax.Name(target)] = &binding{origins: origins}
	})
}

func (t *tracker) try(n *ast.TryStatement) {
	after := t.branch(func() { t.statement(n.Body) })
	if n.Catch != nil {
		after = after.join(t.branch(func() {
			t.scoped(func() {
				t.declare(t.scope, n.Catch.Parameter, nil)
				t.statement(n.Catch.Body)
			})
		}))
	}
	if n.Finally != nil {
		t.statement(n.Finally)
		maps.Copy(after.assigned, t.here.assigned)
	}
	t.here = after
}

func (t *tracker) loop(into ast.ForInto, items []origin, body ast.Statement) {
	t.maybe(func() {
		t.scoped(func() {
			switch n := into.(type) {
			case *ast.ForDeclaration:
				t.declare(t.scope, n.Target, items)
			case *ast.ForIntoVar:
				t.declare(t.functionScope(), n.Binding.Target, items)
			case *ast.ForIntoExpression:
				t.destructure(n.Expression, items, t.assign)
			}
			t.statement(body)
		})
	})
}

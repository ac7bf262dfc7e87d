// Package analysis works out from a syntax tree what code may do. Whatever it does not recognise may do anything.
package analysis

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// Hazards are ways in which one piece of code can change what another one does.
type Hazards uint32

const (
	// MakesGlobals means that a name that looks like a loop's item may be a global variable.
	MakesGlobals Hazards = 1 << iota
	// LeaksFunctions means that using a variable may run code.
	LeaksFunctions
	// PatchesBuiltins means that no built-in function can be trusted.
	PatchesBuiltins
)

// Globals describes the names that an engine adds to JavaScript.
type Globals struct {
	// Functions says of each Go function, by its dotted name, whether it is pure.
	Functions map[string]bool
	// Constants holds the dotted names of the constants.
	Constants map[string]bool
	// Roots holds the first parts of all those names.
	Roots map[string]bool
	// Declared holds what the script files declare, and says whether each is a function.
	Declared map[string]bool
}

// Facts is what one piece of code shows by itself.
type Facts struct {
	// Causes lists the hazards that the code brings for others.
	Causes Hazards
	// Free holds the names that it uses and does not declare.
	Free map[string]bool

	fears                   Hazards
	reads                   []scripting.Attribute
	whole                   []hooks.Root
	impure, changes, opaque bool
	usesVars, matchesText   bool
}

// IsOpaque reports whether the code may do anything, beside other code that causes those hazards.
func (f *Facts) IsOpaque(hazards Hazards) bool {
	return f.opaque || hazards&(f.fears|PatchesBuiltins) != 0
}

// Given returns the analysis of the code beside other code that causes those hazards.
func (f *Facts) Given(hazards Hazards) scripting.Analysis {
	a := scripting.Analysis{Reads: slices.Clone(f.reads), Whole: slices.Clone(f.whole), UsesVars: f.usesVars}
	if f.IsOpaque(hazards) {
		a.Whole, a.UsesVars = []hooks.Root{hooks.RootWork, hooks.RootConn, hooks.RootCurrent}, true
		return a
	}
	a.Pure = !f.impure
	// A regular expression that is kept in a variable remembers where it last matched.
	a.ReadOnly = a.Pure && !f.changes && (!f.usesVars || !f.matchesText)
	return a
}

// Function analyses the body of a function.
func Function(function *ast.FunctionLiteral, globals *Globals) *Facts {
	w := newWalker(globals)
	w.function(function)
	return w.Facts
}

// File analyses a script file, and adds what it declares to globals.
func File(program *ast.Program, globals *Globals) *Facts {
	w := newWalker(globals)
	w.scopes = []scope{globals.Declared}
	w.hoist(program.DeclarationList)
	w.declare(program.Body)
	walkAll(w, program.Body)
	return w.Facts
}

// scope says of each name that is declared whether it is known to hold a function.
type scope = map[string]bool

type walker struct {
	*Facts
	globals *Globals
	scopes  []scope
}

func newWalker(globals *Globals) *walker {
	return &walker{Facts: &Facts{Free: map[string]bool{}}, globals: globals}
}

func (w *walker) local(name string) (isFunction, found bool) {
	for _, s := range slices.Backward(w.scopes) {
		isFunction, found = s[name]
		if found {
			return isFunction, true
		}
	}
	return false, false
}

// global returns the path of a chain of members that starts at a name that the code does not declare.
func (w *walker) global(node ast.Expression) []string {
	path := syntax.Path(node)
	if path == nil {
		return nil
	}
	if _, found := w.local(path[0]); found {
		return nil
	}
	w.Free[path[0]] = true
	return path
}

func (w *walker) scoped(walk func()) {
	w.scopes = append(w.scopes, scope{})
	walk()
	w.scopes = w.scopes[:len(w.scopes)-1]
}

func (w *walker) hoist(declarations []*ast.VariableDeclaration) {
	for _, declaration := range declarations {
		w.bindAll(declaration.List)
	}
}

func (w *walker) declare(statements []ast.Statement) {
	for _, statement := range statements {
		switch n := statement.(type) {
		case *ast.LexicalDeclaration:
			w.bindAll(n.List)
		case *ast.FunctionDeclaration:
			w.bind(n.Function.Name, true)
		case *ast.ClassDeclaration:
			w.bind(n.Class.Name, true)
		}
	}
}

func (w *walker) bindAll(bindings []*ast.Binding) {
	for _, binding := range bindings {
		w.bind(binding.Target, isFunctionLiteral(binding.Initializer))
	}
}

func (w *walker) bind(pattern ast.Expression, isFunction bool) {
	eachTarget(pattern, func(ast.Expression) {}, func(target ast.Expression) {
		s, name := w.scopes[len(w.scopes)-1], syntax.Name(target)
		s[name] = s[name] || isFunction
	})
}

// eachTarget calls assign with what a pattern assigns to, and evaluate with its defaults and computed keys.
func eachTarget(pattern ast.Expression, evaluate, assign func(ast.Expression)) {
	switch n := pattern.(type) {
	case nil:
	case *ast.ArrayPattern:
		for _, element := range n.Elements {
			eachTarget(element, evaluate, assign)
		}
		eachTarget(n.Rest, evaluate, assign)
	case *ast.ObjectPattern:
		for _, property := range n.Properties {
			eachTarget(property, evaluate, assign)
		}
		eachTarget(n.Rest, evaluate, assign)
	case *ast.PropertyShort:
		evaluate(n.Initializer)
		assign(&n.Name)
	case *ast.PropertyKeyed:
		evaluate(n.Key)
		eachTarget(n.Value, evaluate, assign)
	case *ast.AssignExpression:
		evaluate(n.Right)
		eachTarget(n.Left, evaluate, assign)
	default:
		assign(pattern)
	}
}

func isFunctionLiteral(node ast.Expression) bool {
	switch node.(type) {
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		return true
	}
	return false
}

func (w *walker) function(node ast.Expression) {
	switch n := node.(type) {
	case *ast.FunctionLiteral:
		w.opaque = w.opaque || n.Async
		w.scoped(func() {
			w.scopes[len(w.scopes)-1]["arguments"] = false
			if n.Name != nil {
				w.bind(n.Name, true)
			}
			w.body(n.ParameterList, n.DeclarationList, n.Body)
		})
	case *ast.ArrowFunctionLiteral:
		w.opaque = w.opaque || n.Async
		w.scoped(func() { w.body(n.ParameterList, n.DeclarationList, n.Body) })
	}
}

func (w *walker) body(parameters *ast.ParameterList, declarations []*ast.VariableDeclaration, body ast.Node) {
	w.bindAll(parameters.List)
	w.bind(parameters.Rest, false)
	walkAll(w, parameters.List)
	w.assign(parameters.Rest)
	w.hoist(declarations)
	w.walk(body)
}

func (w *walker) evaluate(node ast.Expression) { w.walk(node) }

func (w *walker) walk(node ast.Node) {
	if node == nil || reflect.ValueOf(node).IsNil() {
		return
	}
	switch n := node.(type) {
	case *ast.Identifier, *ast.DotExpression, *ast.BracketExpression:
		w.use(n.(ast.Expression))
	case *ast.CallExpression:
		w.call(n.Callee, n.ArgumentList, false)
	case *ast.NewExpression:
		w.call(n.Callee, n.ArgumentList, true)
	case *ast.TemplateLiteral:
		if n.Tag != nil {
			w.call(n.Tag, append([]ast.Expression{&ast.ArrayLiteral{}}, n.Expressions...), false)
		} else {
			walkAll(w, n.Expressions)
		}
	case *ast.AssignExpression:
		if n.Operator != token.ASSIGN {
			w.walk(n.Left)
		}
		w.assign(n.Left)
		w.walk(n.Right)
	case *ast.UnaryExpression:
		if n.Operator == token.INCREMENT || n.Operator == token.DECREMENT || n.Operator == token.DELETE {
			w.assign(n.Operand)
		}
		w.walk(n.Operand)
	case *ast.BinaryExpression:
		if name, named := syntax.String(n.Left); named && n.Operator == token.IN && len(w.global(n.Right)) == 1 && syntax.IsRoot(syntax.Name(n.Right)) {
			w.read(scripting.Attribute{Root: hooks.Root(syntax.Name(n.Right)), Name: name})
		} else {
			w.children(n)
		}
	case *ast.PropertyShort:
		w.walk(&n.Name)
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		w.Causes |= LeaksFunctions
		w.function(n.(ast.Expression))
	case *ast.ClassLiteral:
		w.Causes |= LeaksFunctions
		w.opaque = true
		walkAll(w, n.Body)
	case *ast.ThisExpression:
		w.Causes |= MakesGlobals
		w.opaque = true
	case *ast.WithStatement:
		w.Causes |= MakesGlobals | LeaksFunctions
		w.opaque = true
		w.children(n)
	default:
		w.statement(node)
	}
}

func (w *walker) statement(node ast.Node) {
	switch n := node.(type) {
	case *ast.Binding:
		w.assign(n.Target)
		if isFunctionLiteral(n.Initializer) {
			w.function(n.Initializer)
		} else {
			w.walk(n.Initializer)
		}
	case *ast.FunctionDeclaration:
		w.function(n.Function)
	case *ast.BlockStatement:
		w.scoped(func() { w.declare(n.List); walkAll(w, n.List) })
	case *ast.SwitchStatement:
		w.walk(n.Discriminant)
		w.scoped(func() {
			for _, c := range n.Body {
				w.declare(c.Consequent)
			}
			walkAll(w, n.Body)
		})
	case *ast.CatchStatement:
		w.scoped(func() { w.bind(n.Parameter, false); w.assign(n.Parameter); w.walk(n.Body) })
	case *ast.ForStatement, *ast.ForInStatement, *ast.ForOfStatement:
		w.scoped(func() { w.children(n) })
	case *ast.ForLoopInitializerLexicalDecl:
		w.bindAll(n.LexicalDeclaration.List)
		walkAll(w, n.LexicalDeclaration.List)
	case *ast.ForDeclaration:
		w.bind(n.Target, false)
		w.assign(n.Target)
	case *ast.ForIntoExpression:
		w.assign(n.Expression)
	case *ast.LabelledStatement:
		w.walk(n.Statement)
	case *ast.BranchStatement, *ast.MetaProperty, *ast.PrivateIdentifier:
	default:
		w.children(n)
	}
}

func (w *walker) children(parent ast.Node) { syntax.Children(parent, w.walk) }

func walkAll[Node ast.Node](w *walker, nodes []Node) {
	for _, node := range nodes {
		w.walk(node)
	}
}

package analysis

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// anyName stands for names that cannot be known.
const anyName = "*"

// Attributes is what code takes for granted in work and conn, and what it may bring into them.
type Attributes struct {
	needs                     []scripting.Need
	sets                      []scripting.Attribute
	retries, restarts, retags bool
	elements                  []scripting.ElementNeed
	// members has the names that the code sets in other objects.
	members []string
}

// Into adds the attributes to an analysis.
func (a Attributes) Into(analysis *scripting.Analysis) {
	analysis.Needs, analysis.Sets = slices.Clone(a.needs), slices.Clone(a.sets)
	analysis.ElementNeeds, analysis.MembersSet = slices.Clone(a.elements), slices.Clone(a.members)
	analysis.Retries, analysis.Restarts, analysis.Retags = a.retries, a.restarts, a.retags
}

// AttributesOf walks a function's body in the order in which it runs. What it calls in the script files may set names, but needs none.
func AttributesOf(function *ast.FunctionLiteral, files *Files, globals *Globals) Attributes {
	o := &order{files: files, globals: globals, entered: map[int]bool{}}
	o.walk(function.Body)
	for i := 0; i < len(o.later); i++ {
		o.walk(o.later[i])
	}
	o.needs = slices.DeleteFunc(o.needs, func(need scripting.Need) bool { return slices.Contains(o.shadowed, need.Root) })
	o.elements = elementNeeds(function)
	return o.Attributes
}

// order walks a function in the order in which it runs, and gathers its [Attributes].
type order struct {
	Attributes
	files   *Files
	globals *Globals

	// tested has the names that the code has asked for through a method, and so knows to be optional.
	tested []scripting.Attribute
	// escaped has the entries that the code may reach under another name. Each of members may then be set in them.
	escaped  []hooks.Root
	shadowed []hooks.Root
	// branched means that the walk has come to code that may not run, and setsOnly that reads are being passed over.
	branched, setsOnly bool
	// later has the bodies of functions that may be called at any time, and entered the script files' statements walked so far.
	later   []ast.Node
	entered map[int]bool
}

func rootOf(node ast.Expression) (hooks.Root, bool) {
	root := hooks.Root(syntax.Name(syntax.Unwrap(node)))
	return root, root == hooks.RootWork || root == hooks.RootConn
}

func covers(attributes []scripting.Attribute, root hooks.Root, name string) bool {
	return slices.ContainsFunc(attributes, func(a scripting.Attribute) bool {
		return a.Root == root && (a.Name == anyName || strings.EqualFold(a.Name, name))
	})
}

func (o *order) need(root hooks.Root, name string) {
	known := slices.ContainsFunc(o.needs, func(need scripting.Need) bool { return need.Root == root && strings.EqualFold(need.Name, name) })
	if !o.setsOnly && !known && !covers(o.sets, root, name) && !covers(o.tested, root, name) {
		o.needs = append(o.needs, scripting.Need{Attribute: scripting.Attribute{Root: root, Name: name}, Conditional: o.branched})
	}
}

func (o *order) set(root hooks.Root, name string) {
	if !covers(o.sets, root, name) {
		o.sets = append(o.sets, scripting.Attribute{Root: root, Name: name})
	}
}

// setIn notes that a member of some object is set.
func (o *order) setIn(object ast.Expression, name string) {
	if root, ok := rootOf(object); ok {
		o.set(root, name)
		return
	}
	if syntax.Name(object) != "vars" {
		o.members = append(o.members, name)
		for _, root := range o.escaped {
			o.set(root, name)
		}
	}
	o.walk(object)
}

func (o *order) escape(root hooks.Root) {
	o.escaped = append(o.escaped, root)
	for _, name := range o.members {
		o.set(root, name)
	}
}

func (o *order) setAnything() {
	o.set(hooks.RootWork, anyName)
	o.set(hooks.RootConn, anyName)
}

// ahead notes what code sets, before its turn has come.
func (o *order) ahead(node ast.Node) {
	setsOnly, branched := o.setsOnly, o.branched
	o.setsOnly = true
	syntax.Children(node, o.walk)
	o.setsOnly, o.branched = setsOnly, branched
}

// repeated walks code that may run several times, so that all of it may have run earlier.
func (o *order) repeated(node ast.Node) {
	if !o.setsOnly {
		o.ahead(node)
	}
	o.branched = true
	syntax.Children(node, o.walk)
}

// maybe walks a test, and then code that depends on it.
func (o *order) maybe(test ast.Node, rest ...ast.Node) {
	o.walk(test)
	o.branched = true
	for _, node := range rest {
		o.walk(node)
	}
}

func (o *order) walk(node ast.Node) {
	switch n := node.(type) {
	case nil:
	case *ast.Identifier:
		o.name(n.Name.String())
	case *ast.DotExpression, *ast.BracketExpression:
		o.member(n.(ast.Expression))
	case *ast.CallExpression:
		o.call(syntax.Unwrap(n.Callee), n.ArgumentList)
	case *ast.AssignExpression:
		if n.Operator != token.ASSIGN {
			o.walk(n.Left)
		}
		o.branched = o.branched || isLogical(n.Operator)
		o.assign(n.Left, n.Right)
	case *ast.Binding:
		eachTarget(n.Target, func(ast.Expression) {}, o.declare)
		o.assign(n.Target, n.Initializer)
	case *ast.UnaryExpression:
		if n.Operator != token.DELETE {
			o.walk(n.Operand)
		}
	case *ast.BinaryExpression:
		o.binary(n)
	case *ast.ConditionalExpression:
		o.maybe(n.Test, n.Consequent, n.Alternate)
	case *ast.IfStatement:
		o.maybe(n.Test, n.Consequent, n.Alternate)
	case *ast.SwitchStatement, *ast.TryStatement, *ast.OptionalChain:
		o.branched = true
		syntax.Children(n, o.walk)
	case *ast.ForOfStatement:
		o.walk(n.Source)
		o.repeated(n)
	case *ast.ForStatement, *ast.ForInStatement, *ast.WhileStatement, *ast.DoWhileStatement:
		o.repeated(n)
	case *ast.ForDeclaration:
		eachTarget(n.Target, o.evaluate, o.declare)
	case *ast.BlockStatement:
		o.block(n)
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		o.ahead(n)
		if !o.setsOnly {
			o.branched = true
			syntax.Children(n, func(part ast.Node) { o.later = append(o.later, part) })
		}
	case *ast.ThisExpression, *ast.WithStatement:
		o.setAnything()
	default:
		syntax.Children(n, o.walk)
	}
}

func (o *order) evaluate(node ast.Expression) { o.walk(node) }

func (o *order) declare(target ast.Expression) {
	if root, ok := rootOf(target); ok {
		o.shadowed = append(o.shadowed, root)
	}
}

func (o *order) block(n *ast.BlockStatement) {
	for _, statement := range n.List {
		if hoisted, ok := statement.(*ast.FunctionDeclaration); ok && !o.setsOnly {
			o.ahead(hoisted)
		}
	}
	syntax.Children(n, o.walk)
}

func (o *order) name(name string) {
	switch name {
	case string(hooks.RootWork), string(hooks.RootConn):
		o.escape(hooks.Root(name))
	case "globalThis", "eval", "Function", "Reflect":
		o.setAnything()
	}
	for _, i := range o.files.declaring[name] {
		if !o.entered[i] {
			o.entered[i] = true
			o.ahead(o.files.statements[i].node)
		}
	}
}

func (o *order) member(node ast.Expression) {
	object, name, named := syntax.Member(node)
	root, isRoot := rootOf(object)
	if !isRoot {
		o.walk(object)
	} else if named && !syntax.IsMethod(name) {
		o.need(root, name)
	}
	if n, ok := node.(*ast.BracketExpression); ok {
		o.walk(n.Member)
	}
}

func (o *order) binary(n *ast.BinaryExpression) {
	name, named := syntax.String(n.Left)
	switch root, isRoot := rootOf(n.Right); {
	case n.Operator == token.IN && isRoot && named:
		o.tested = append(o.tested, scripting.Attribute{Root: root, Name: name})
	case isLogical(n.Operator):
		o.maybe(n.Left, n.Right)
	default:
		o.walk(n.Left)
		o.walk(n.Right)
	}
}

// assign walks an assignment or a declaration. The value may be nil.
func (o *order) assign(pattern, value ast.Expression) {
	root, isRoot := rootOf(value)
	fields, takesApart := pattern.(*ast.ObjectPattern)
	if !isRoot || !takesApart {
		o.walk(value)
	} else {
		for _, property := range fields.Properties {
			if field, ok := property.(*ast.PropertyShort); ok && field.Initializer == nil {
				o.need(root, field.Name.Name.String())
			}
		}
	}
	eachTarget(pattern, o.evaluate, func(target ast.Expression) {
		target = syntax.Unwrap(target)
		object, name, named := syntax.Member(target)
		if replaced, ok := rootOf(target); ok && !slices.Contains(o.shadowed, replaced) {
			o.set(replaced, anyName)
		}
		if object == nil {
			return
		}
		if isRoot {
			o.set(root, anyName) // other code can now reach the entry
		}
		if !named {
			name = anyName
			o.walk(target.(*ast.BracketExpression).Member)
		}
		o.setIn(object, name)
	})
}

func (o *order) call(callee ast.Expression, args []ast.Expression) {
	object, method, isMember := syntax.Member(callee)
	path := strings.Join(syntax.Path(callee), ".")
	_, isGo := o.globals.Functions[path]
	o.retries = o.retries || path == "system.retryEntry"
	o.restarts = o.restarts || path == "system.restartEntry"
	o.retags = o.retags || isMember && method == "setOperation"
	o.walk(callee)
	name := anyName
	for i, arg := range args {
		if text, ok := syntax.String(arg); ok && i == 0 {
			name = text
		}
		root, isRoot := rootOf(arg)
		switch {
		case isFunctionLiteral(arg):
			o.repeated(arg)
		case isRoot && isGo:
			o.set(root, anyName)
		default:
			o.walk(arg)
		}
	}
	root, onRoot := rootOf(object)
	switch {
	case !isMember:
	case method == "setAttribute" || method == "addAttributeValue":
		o.setIn(object, name)
	case method == "merge":
		o.setIn(object, anyName)
	case (path == "Object.assign" || strings.HasPrefix(path, "Object.define")) && len(args) > 0:
		o.copyInto(args[0], args[1:])
	case onRoot && name != anyName && syntax.IsMethod(method):
		o.tested = append(o.tested, scripting.Attribute{Root: root, Name: name})
	}
}

// copyInto notes that the members of some objects are set in another.
func (o *order) copyInto(target ast.Expression, sources []ast.Expression) {
	for _, source := range sources {
		keys := literalKeys(source)
		if object, ok := source.(*ast.ObjectLiteral); !ok || len(keys) < len(object.Value) || slices.Contains(keys, "") {
			keys = []string{anyName}
		}
		for _, key := range keys {
			o.setIn(target, key)
		}
	}
}

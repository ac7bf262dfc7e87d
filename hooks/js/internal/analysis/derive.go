package analysis

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// Derivations says what a function's result, and each attribute, variable and global that it sets, is made of. It follows calls into
// the script files, and takes no notice of the order of statements. varies knows the Go functions that draw on the clock or on chance.
func Derivations(function *ast.FunctionLiteral, files *Files, varies func(function string) bool) []scripting.Derivation {
	d := &deriver{files: files, varies: varies, named: map[scripting.Attribute]*cell{}, fields: map[string]*cell{}, entered: map[int]bool{}}
	result := &cell{}
	d.function(function, result)
	for i := 0; i < len(d.pending); i++ {
		d.walk(files.statements[d.pending[i]].node)
	}
	d.resolveFields()
	all := []scripting.Derivation{result.derivation()}
	for _, c := range d.order {
		if c.isSet && !c.isFunction {
			all = append(all, c.derivation())
		}
	}
	return all
}

// deriver builds the graph of one piece of code.
type deriver struct {
	files  *Files
	varies func(string) bool

	// named has the cells that other code shares, and order lists them.
	named map[scripting.Attribute]*cell
	order []*cell
	// locals has a scope for each function around the walk, and returns is that of the innermost.
	locals  []map[string]*cell
	returns *cell
	// conditions are those under which the statement in hand runs.
	conditions []*cell

	// fields has one cell for the members of a name in all the code's own objects, and fieldReads the reads of such members.
	fields     map[string]*cell
	fieldReads []fieldRead
	// aliased has the entries that may be among those objects.
	aliased []hooks.Root

	// entered has the script files' statements that the code reaches, which wait in pending for their turn.
	entered map[int]bool
	pending []int
}

type fieldRead struct {
	object, value *cell
	name          string
}

func (d *deriver) shared(root hooks.Root, name string) *cell {
	key := scripting.Attribute{Root: root, Name: name}
	if d.named[key] == nil {
		d.named[key] = &cell{name: key}
		d.order = append(d.order, d.named[key])
	}
	return d.named[key]
}

func (d *deriver) field(name string) *cell {
	if d.fields[name] == nil {
		d.fields[name] = &cell{}
	}
	return d.fields[name]
}

func (d *deriver) resolveFields() {
	for _, read := range d.fieldReads {
		if field := d.fields[read.name]; field != nil {
			read.value.take([]*cell{field})
		} else {
			read.value.take([]*cell{read.object})
		}
		for _, root := range d.aliased {
			read.value.take([]*cell{d.shared(root, read.name)})
		}
	}
	for _, root := range d.aliased {
		for _, name := range slices.Sorted(maps.Keys(d.fields)) {
			d.shared(root, name).take([]*cell{d.fields[name]})
		}
	}
}

func (d *deriver) local(name string) *cell {
	for _, scope := range slices.Backward(d.locals) {
		if c := scope[name]; c != nil {
			return c
		}
	}
	return nil
}

// root reports whether a node is work, conn, current or vars.
func (d *deriver) root(node ast.Expression) (hooks.Root, bool) {
	name := syntax.Name(syntax.Unwrap(node))
	return hooks.Root(name), (syntax.IsRoot(name) || name == string(scripting.RootVars)) && d.local(name) == nil
}

func (d *deriver) variable(name string) *cell {
	if c := d.local(name); c != nil {
		return c
	}
	if name == "summary" || name == "error" {
		return &cell{varies: true} // they tell how long the run took, and what a target answered
	}
	if declaring := d.files.declaring[name]; declaring != nil {
		for _, i := range slices.Concat(declaring, d.files.loose) {
			if !d.entered[i] {
				d.entered[i], d.pending = true, append(d.pending, i)
			}
		}
	}
	return d.shared(scripting.RootGlobals, name)
}

// function walks a function, whose results go into a cell.
func (d *deriver) function(node ast.Node, returns *cell) {
	scope, outer := map[string]*cell{}, d.returns
	declare := func(pattern ast.Expression) {
		eachTarget(pattern, func(ast.Expression) {}, func(target ast.Expression) { scope[syntax.Name(target)] = &cell{} })
	}
	var hoist func(ast.Node)
	hoist = func(node ast.Node) {
		switch n := node.(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
			return
		case *ast.FunctionDeclaration:
			declare(n.Function.Name)
		case *ast.Binding:
			declare(n.Target)
		case *ast.ForDeclaration:
			declare(n.Target)
		case *ast.CatchStatement:
			declare(n.Parameter)
		}
		syntax.Children(node, hoist)
	}
	syntax.Children(node, hoist)
	returns.isFunction, d.returns, d.locals = true, returns, append(d.locals, scope)
	syntax.Children(node, func(child ast.Node) {
		switch n := child.(type) {
		case *ast.ParameterList:
			for _, parameter := range n.List {
				d.assign(parameter.Target, append(d.walk(parameter.Initializer), returns.passed()))
			}
		case *ast.ExpressionBody:
			returns.take(d.walk(n.Expression))
		case *ast.BlockStatement:
			d.walk(n)
		}
	})
	d.returns, d.locals = outer, d.locals[:len(d.locals)-1]
}

// walk returns the cells that a node's value is made of. The node may be nil.
func (d *deriver) walk(node ast.Node) (from []*cell) {
	switch n := node.(type) {
	case nil:
	case *ast.Identifier:
		if root, ok := d.root(n); ok {
			return []*cell{d.shared(root, anyName)}
		}
		return []*cell{d.variable(n.Name.String())}
	case *ast.DotExpression, *ast.BracketExpression:
		return d.member(n.(ast.Expression))
	case *ast.CallExpression:
		return d.call(syntax.Unwrap(n.Callee), n.ArgumentList, false)
	case *ast.NewExpression:
		return d.call(n.Callee, n.ArgumentList, true)
	case *ast.AssignExpression:
		return d.bind(n.Left, n.Right)
	case *ast.Binding:
		d.bind(n.Target, n.Initializer)
	case *ast.FunctionDeclaration:
		d.function(n.Function, d.variable(syntax.Name(n.Function.Name)))
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		from = []*cell{{}}
		d.function(n, from[0])
	case *ast.PropertyKeyed:
		from = d.walk(n.Value)
		if name, named := syntax.String(n.Key); named {
			d.field(name).take(from)
		}
	case *ast.MethodDefinition:
		if name, named := syntax.String(n.Key); named {
			d.field(name).take(d.walk(n.Body))
		}
	case *ast.PropertyShort:
		from = d.walk(&n.Name)
		d.field(n.Name.Name.String()).take(from)
	case *ast.ReturnStatement:
		d.returns.take(append(d.walk(n.Argument), d.conditions...))
	case *ast.IfStatement:
		d.under(n.Test, n.Consequent, n.Alternate)
	case *ast.WhileStatement:
		d.under(n.Test, n.Body)
	case *ast.SwitchStatement:
		for _, c := range n.Body {
			d.under(n.Discriminant, c)
		}
	case *ast.ForOfStatement:
		d.each(n.Into, n.Source, n.Body)
	case *ast.ForInStatement:
		d.each(n.Into, n.Source, n.Body)
	case *ast.UnaryExpression:
		from = d.walk(n.Operand)
		if n.Operator == token.INCREMENT || n.Operator == token.DECREMENT {
			d.assign(n.Operand, nil)
		}
	default:
		syntax.Children(n, func(child ast.Node) { from = append(from, d.walk(child)...) })
	}
	return from
}

// under walks statements that depend on a test.
func (d *deriver) under(test ast.Node, statements ...ast.Node) {
	outer := d.conditions
	d.conditions = slices.Concat(outer, d.walk(test))
	for _, statement := range statements {
		d.walk(statement)
	}
	d.conditions = outer
}

func (d *deriver) each(into ast.ForInto, list ast.Expression, body ast.Statement) {
	switch items := d.walk(list); n := into.(type) {
	case *ast.ForDeclaration:
		d.assign(n.Target, items)
	case *ast.ForIntoVar:
		d.assign(n.Binding.Target, items)
	case *ast.ForIntoExpression:
		d.assign(n.Expression, items)
	}
	d.walk(body)
}

func (d *deriver) member(node ast.Expression) []*cell {
	object, name, named := syntax.Member(node)
	if !named {
		return append(d.walk(object), d.walk(node.(*ast.BracketExpression).Member)...)
	}
	return d.memberNamed(object, name)
}

func (d *deriver) memberNamed(object ast.Expression, name string) []*cell {
	if root, ok := d.root(object); ok {
		return []*cell{d.shared(root, name)}
	}
	variable := syntax.Name(syntax.Unwrap(object))
	if d.local(variable) == nil && d.files.declaring[variable] == nil {
		return d.walk(object)
	}
	read := fieldRead{object: d.variable(variable), value: &cell{}, name: name}
	d.fieldReads = append(d.fieldReads, read)
	return []*cell{read.value}
}

// handOver is walk for a value that the code goes on with under another name. Of an entry, only the members that it uses then count.
func (d *deriver) handOver(value ast.Expression) []*cell {
	if root, ok := d.root(value); ok {
		d.aliased = append(d.aliased, root)
		return nil
	}
	return d.walk(value)
}

// bind walks an assignment or a declaration. The value may be nil.
func (d *deriver) bind(pattern, value ast.Expression) []*cell {
	if name := syntax.Name(pattern); name != "" && isFunctionLiteral(value) {
		d.function(value, d.variable(name))
		return nil
	}
	fields, takesApart := pattern.(*ast.ObjectPattern)
	if root, ok := d.root(value); ok && takesApart {
		for _, property := range fields.Properties {
			switch n := property.(type) {
			case *ast.PropertyShort:
				d.assign(&n.Name, []*cell{d.shared(root, n.Name.Name.String())})
			case *ast.PropertyKeyed:
				name, _ := syntax.String(n.Key)
				d.assign(n.Value, []*cell{d.shared(root, name)})
			}
		}
		return nil
	}
	from := d.handOver(value)
	d.assign(pattern, from)
	return from
}

func (d *deriver) assign(pattern ast.Expression, from []*cell) {
	from = slices.Concat(from, d.conditions)
	eachTarget(pattern, func(fallback ast.Expression) { from = append(from, d.walk(fallback)...) }, func(target ast.Expression) {
		target = syntax.Unwrap(target)
		if name := syntax.Name(target); name != "" {
			d.variable(name).take(from)
		} else if object, name, named := syntax.Member(target); object != nil {
			d.setMember(object, name, named, from)
		}
	})
}

func (d *deriver) setMember(object ast.Expression, name string, named bool, from []*cell) {
	root, isRoot := d.root(object)
	switch {
	case isRoot && named:
		d.shared(root, name).take(from)
	case named:
		d.field(name).take(from)
		d.assign(object, from)
	case !isRoot:
		d.assign(object, from)
	}
}

func (d *deriver) call(callee ast.Expression, args []ast.Expression, isNew bool) (from []*cell) {
	path := syntax.Path(callee)
	name := strings.Join(path, ".")
	if path != nil && d.local(path[0]) == nil && d.files.declaring[path[0]] == nil && (d.varies(name) || drawsOnChance(name, isNew, len(args))) {
		from = []*cell{{varies: true}}
	}
	object, method, isMethod := syntax.Member(callee)
	if name == "Object.assign" && len(args) > 0 {
		object, method, args = args[0], "merge", args[1:]
	}
	if isMethod {
		return append(from, d.method(object, method, args)...)
	}
	function := d.walk(callee)
	isOwn := d.local(name) != nil || d.files.declaring[name] != nil || isFunctionLiteral(callee)
	for _, arg := range args {
		if isOwn {
			from = append(from, d.handOver(arg)...)
		} else {
			from = append(from, d.walk(arg)...)
		}
	}
	if isOwn {
		function[0].passed().take(from)
	}
	return append(from, function...)
}

func drawsOnChance(function string, isNew bool, args int) bool {
	switch function {
	case "Math.random", "Date.now", "system.uuid", "system.randomPassword":
		return true
	case "Date":
		return !isNew || args == 0
	}
	return false
}

func (d *deriver) method(object ast.Expression, method string, args []ast.Expression) (from []*cell) {
	attribute, named := "", false
	if len(args) > 0 && syntax.IsMethod(method) {
		attribute, named = syntax.String(args[0])
	}
	root, isRoot := d.root(object)
	var receiver []*cell
	switch {
	case isRoot && named:
		receiver = []*cell{d.shared(root, attribute)}
	case isRoot:
		receiver = d.walk(object)
	default:
		receiver = d.memberNamed(object, method) // it may be one of several functions that an object holds
	}
	for _, arg := range args {
		value := d.walk(arg)
		if isFunctionLiteral(arg) {
			value[0].passed().take(receiver)
		}
		from = append(from, value...)
	}
	switch {
	case method == "setAttribute" || method == "addAttributeValue":
		d.setMember(object, attribute, named, slices.Concat(from, d.conditions))
	case isRoot && method == "merge":
		d.aliased = append(d.aliased, root)
	case !isRoot && changesReceiver(method):
		d.assign(object, from)
	}
	return append(from, receiver...)
}

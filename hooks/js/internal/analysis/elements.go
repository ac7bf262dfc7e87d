package analysis

import (
	"maps"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
)

// elementNeeds returns what the code reads, as members, of the entries in a list of work or of a loop's item.
func elementNeeds(function *ast.FunctionLiteral) []scripting.ElementNeed {
	e := &elements{}
	e.walk(function.Body, map[string]string{})
	return slices.DeleteFunc(e.needs, func(need scripting.ElementNeed) bool { return slices.Contains(e.tested, need.Name) })
}

type elements struct {
	needs []scripting.ElementNeed
	// tested has the names that the code asks for, and so knows to be optional.
	tested []string
}

// walk is given the variables that the code has declared, each with the list whose elements it takes, or else "".
func (e *elements) walk(node ast.Node, lists map[string]string) {
	switch n := node.(type) {
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		e.function(n, "", 0, lists)
		return
	case *ast.CallExpression:
		e.call(n, lists)
		return
	case *ast.ForOfStatement:
		if declared, ok := n.Into.(*ast.ForDeclaration); ok && syntax.Name(declared.Target) != "" {
			e.walk(n.Source, lists)
			inner := maps.Clone(lists)
			inner[syntax.Name(declared.Target)] = listIn(n.Source, lists)
			e.walk(n.Body, inner)
			return
		}
	case *ast.Binding:
		unbind(n.Target, lists)
	case *ast.ForDeclaration:
		unbind(n.Target, lists)
	case *ast.CatchStatement:
		unbind(n.Parameter, lists)
	case *ast.AssignExpression:
		unbind(n.Left, lists)
	case *ast.BinaryExpression:
		if name, ok := syntax.String(n.Left); ok && n.Operator == token.IN {
			e.tested = append(e.tested, name)
		}
	case *ast.DotExpression, *ast.BracketExpression:
		e.member(n.(ast.Expression), lists)
	}
	syntax.Children(node, func(child ast.Node) { e.walk(child, lists) })
}

func unbind(pattern ast.Expression, lists map[string]string) {
	eachTarget(pattern, func(ast.Expression) {}, func(target ast.Expression) { lists[syntax.Name(target)] = "" })
}

func (e *elements) member(node ast.Expression, lists map[string]string) {
	object, name, named := syntax.Member(node)
	variable := syntax.Name(syntax.Unwrap(object))
	if !named || variable == "" || syntax.IsMethod(name) {
		return
	}
	if list, declared := lists[variable]; list != "" {
		e.needs = append(e.needs, scripting.ElementNeed{List: list, Name: name})
	} else if !declared && !syntax.IsReserved(variable) {
		e.needs = append(e.needs, scripting.ElementNeed{Item: variable, Name: name})
	}
}

func (e *elements) call(n *ast.CallExpression, lists map[string]string) {
	e.walk(n.Callee, lists)
	object, method, _ := syntax.Member(syntax.Unwrap(n.Callee))
	for i, arg := range n.ArgumentList {
		if name, ok := syntax.String(arg); ok && (syntax.IsMethod(method) || method == "hasOwn") {
			e.tested = append(e.tested, name)
		}
		if at, passes := elementParameter(method); passes && i == 0 && isFunctionLiteral(arg) {
			e.function(arg, listIn(object, lists), at, lists)
		} else {
			e.walk(arg, lists)
		}
	}
}

// elementParameter returns which parameter of its callback a method of arrays gives each element to.
func elementParameter(method string) (at int, passes bool) {
	switch method {
	case "map", "flatMap", "filter", "forEach", "some", "every", "find", "findLast", "findIndex", "sort", "toSorted":
		return 0, true
	default:
		return 1, method == "reduce"
	}
}

// function walks a function whose parameter at some position takes the elements of a list.
func (e *elements) function(node ast.Node, list string, at int, outer map[string]string) {
	var parameters *ast.ParameterList
	var body ast.Node
	switch n := node.(type) {
	case *ast.FunctionLiteral:
		parameters, body = n.ParameterList, n.Body
	case *ast.ArrowFunctionLiteral:
		parameters, body = n.ParameterList, n.Body
	}
	lists := maps.Clone(outer)
	unbind(parameters.Rest, lists)
	for i, parameter := range parameters.List {
		unbind(parameter.Target, lists)
		if name := syntax.Name(parameter.Target); i == at && name != "" {
			lists[name] = list
		}
	}
	e.walk(body, lists)
}

// listIn returns the attribute of work whose elements an expression gives, or "".
func listIn(node ast.Expression, lists map[string]string) string {
	if call, ok := syntax.Unwrap(node).(*ast.CallExpression); ok {
		object, method, _ := syntax.Member(syntax.Unwrap(call.Callee))
		if slices.Contains([]string{"filter", "slice", "sort", "toSorted", "reverse", "toReversed"}, method) {
			return listIn(object, lists)
		}
		return ""
	}
	_, shadowed := lists[string(hooks.RootWork)]
	if path := syntax.Path(node); len(path) == 2 && path[0] == string(hooks.RootWork) && !shadowed {
		return path[1]
	}
	return ""
}

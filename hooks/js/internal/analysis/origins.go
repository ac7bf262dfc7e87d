package analysis

import (
	"maps"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/loopline/loopline/internal/js/syntax"
)

func union(a, b []origin) []origin {
	for _, o := range b {
		if !slices.Contains(a, o) {
			a = append(slices.Clip(a), o)
		}
	}
	return a
}

// parts returns the origins of whatever a value holds.
func parts(origins []origin) []origin { return marked(origins, false) }

// copies returns the origins of a new array or object that holds the value, or its parts.
func copies(origins []origin) []origin { return marked(origins, true) }

func marked(origins []origin, copied bool) (all []origin) {
	for _, o := range origins {
		if o != (origin{}) {
			all = union(all, []origin{{o.variable, o.parameter, copied}})
		}
	}
	return all
}

func isVars(origins []origin) bool { return slices.Contains(origins, origin{}) }

// value walks an expression, and returns the origins of its value.
func (t *tracker) value(node ast.Expression) (origins []origin) {
	switch n := node.(type) {
	case nil, *ast.MetaProperty, *ast.PrivateIdentifier:
	case *ast.Identifier:
		if origins = t.name(n.Name.String()); isVars(origins) {
			t.noteRead(anyVariable)
		}
	case *ast.PropertyShort:
		return t.value(&n.Name)
	case *ast.DotExpression, *ast.BracketExpression:
		return t.member(t.holder(n))
	case *ast.Optional:
		return t.value(n.Expression)
	case *ast.OptionalChain:
		t.maybe(func() { origins = t.value(n.Expression) })
	case *ast.CallExpression:
		return t.call(syntax.Unwrap(n.Callee), n.ArgumentList)
	case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
		t.maybe(func() { t.apply(summarize(n, t.scope), nil) })
	case *ast.AssignExpression:
		return t.assignment(n)
	case *ast.UnaryExpression:
		if n.Operator != token.DELETE {
			t.value(n.Operand)
		}
		if n.Operator == token.DELETE || n.Operator == token.INCREMENT || n.Operator == token.DECREMENT {
			t.assign(n.Operand, nil)
		}
	case *ast.BinaryExpression:
		return t.binary(n)
	case *ast.ConditionalExpression:
		t.value(n.Test)
		t.either(func() { origins = t.value(n.Consequent) }, func() { origins = union(origins, t.value(n.Alternate)) })
	case *ast.SpreadElement:
		return parts(t.value(n.Expression))
	case *ast.ArrayLiteral:
		for _, item := range n.Value {
			origins = union(origins, copies(t.value(item)))
		}
	case *ast.ClassLiteral:
		t.maybe(func() { syntax.Children(n, t.statement) })
	default:
		syntax.Children(n, t.statement)
	}
	return origins
}

func (t *tracker) name(name string) []origin {
	b := t.scope.find(name)
	switch {
	case b == nil && name == "vars":
		return []origin{{}}
	case b == nil && name == "globalThis":
		return []origin{{variable: globalPrefix}}
	case b == nil:
		t.noteRead(globalPrefix + name)
		return nil // it may be work or an item, and a change to those is no change to a global
	case b.code != nil:
		t.maybe(func() { t.apply(b.summarize(), nil) })
	}
	if b.isGlobal() {
		t.noteRead(globalPrefix + name)
		return union(b.origins, []origin{{variable: globalPrefix + name}})
	}
	return b.origins
}

// variableIn returns the name under which a member of vars or of globalThis is tracked, or "" for any other member.
func variableIn(object []origin, key string) string {
	switch {
	case key != "" && isVars(object):
		return key
	case key != "" && slices.Contains(object, origin{variable: globalPrefix}):
		return globalPrefix + key
	default:
		return ""
	}
}

// holder walks the object and the key of a member. The key is empty if it is computed.
func (t *tracker) holder(node ast.Expression) (object []origin, key string) {
	left, key, _ := syntax.Member(node)
	if name := syntax.Name(left); name != "" && key != "" {
		return t.name(name), key
	}
	object = t.value(left)
	if n, ok := node.(*ast.BracketExpression); ok {
		t.value(n.Member)
	}
	return object, key
}

func (t *tracker) member(object []origin, key string) []origin {
	variable := variableIn(object, key)
	if variable == "" {
		return parts(object)
	}
	t.noteRead(variable)
	others := slices.DeleteFunc(parts(object), func(o origin) bool { return o.variable == globalPrefix })
	return union(others, []origin{{variable: variable}})
}

func (t *tracker) noteRead(variable string) {
	if !t.here.assigned[variable] {
		t.read[variable] = true
	}
}

// change notes that a value is changed in place.
func (t *tracker) change(origins []origin) {
	for _, o := range origins {
		if !o.copied {
			t.changed[o] = true
		}
	}
}

func (t *tracker) setMember(object []origin, key string) {
	if variable := variableIn(object, key); variable != "" {
		t.set(variable)
	} else {
		t.change(object)
	}
}

func (t *tracker) set(variable string) {
	t.changed[origin{variable: variable}] = true
	t.here.assigned[variable] = true
}

func isLogical(operator token.Token) bool {
	return operator == token.LOGICAL_AND || operator == token.LOGICAL_OR || operator == token.COALESCE
}

func (t *tracker) binary(n *ast.BinaryExpression) (origins []origin) {
	left := t.value(n.Left)
	if isLogical(n.Operator) {
		t.maybe(func() { origins = union(left, t.value(n.Right)) })
		return origins
	}
	right := t.value(n.Right)
	if key, ok := syntax.String(n.Left); ok && n.Operator == token.IN {
		t.member(right, key)
	}
	return nil
}

func (t *tracker) assignment(n *ast.AssignExpression) (origins []origin) {
	if n.Operator == token.ASSIGN {
		origins = t.value(n.Right)
	} else {
		origins = t.binary(&ast.BinaryExpression{Operator: n.Operator, Left: n.Left, Right: n.Right})
	}
	t.destructure(n.Left, origins, t.assign)
	// In (vars.list = []).push(x), the result is the variable.
	if path := syntax.Path(n.Left); len(path) > 1 {
		origins = union(origins, t.value(n.Left))
	}
	return origins
}

func (t *tracker) assign(target ast.Expression, origins []origin) {
	switch n := syntax.Unwrap(target).(type) {
	case *ast.Identifier:
		name := n.Name.String()
		b := t.scope.find(name)
		if b != nil {
			b.origins = union(b.origins, origins)
		}
		if isEntry := name == "work" || name == "conn" || name == "current"; b == nil && !isEntry || b != nil && b.isGlobal() {
			t.set(globalPrefix + name)
		}
	case *ast.DotExpression, *ast.BracketExpression:
		t.setMember(t.holder(n))
	default:
		t.value(n)
	}
}

// destructure gives each target of a pattern the origins of its part of a value.
func (t *tracker) destructure(pattern ast.Expression, origins []origin, give func(ast.Expression, []origin)) {
	switch n := pattern.(type) {
	case nil:
	case *ast.ArrayPattern:
		for _, element := range n.Elements {
			t.destructure(element, parts(origins), give)
		}
		t.destructure(n.Rest, copies(origins), give)
	case *ast.ObjectPattern:
		for _, property := range n.Properties {
			t.destructure(property, origins, give)
		}
		t.destructure(n.Rest, copies(origins), give)
	case *ast.PropertyShort:
		t.maybe(func() { t.value(n.Initializer) })
		give(&n.Name, t.member(origins, n.Name.Name.String()))
	case *ast.PropertyKeyed:
		t.value(n.Key)
		key, _ := syntax.String(n.Key)
		t.destructure(n.Value, t.member(origins, key), give)
	case *ast.AssignExpression:
		t.maybe(func() { origins = union(origins, t.value(n.Right)) })
		t.destructure(n.Left, origins, give)
	default:
		give(pattern, origins)
	}
}

// callable returns the summary of the function that an expression spells out or names, or nil.
func (t *tracker) callable(node ast.Expression) *summary {
	if isFunctionLiteral(node) {
		return summarize(node, t.scope)
	}
	if b := t.scope.find(syntax.Name(node)); b != nil && isFunctionLiteral(b.code) {
		return b.summarize()
	}
	return nil
}

func (t *tracker) values(list []ast.Expression) (origins [][]origin) {
	for _, node := range list {
		origins = append(origins, t.value(node))
	}
	return origins
}

func (t *tracker) call(callee ast.Expression, list []ast.Expression) []origin {
	if function := t.callable(callee); function != nil {
		return t.apply(function, t.values(list))
	}
	object, method, isMember := syntax.Member(callee)
	switch {
	case !isMember:
		t.value(callee)
		t.values(list)
	case syntax.Name(object) == "Object" && len(list) > 0:
		return t.objectFunction(method, list)
	case syntax.Name(object) == "system":
		t.values(list)
		t.here.ended = t.here.ended || syntax.Signals()[method] != nil
	default:
		return t.method(t.value(object), method, list)
	}
	return nil
}

// apply notes a call, and returns the origins of its result.
func (t *tracker) apply(function *summary, args [][]origin) (result []origin) {
	inCaller := func(o origin) []origin {
		i := slices.Index(function.parameters, o.parameter)
		switch {
		case i < 0:
			return []origin{o}
		case i >= len(args):
			return nil
		case o.copied:
			return copies(args[i])
		default:
			return args[i]
		}
	}
	for variable := range function.read {
		t.noteRead(variable)
	}
	for o := range function.changed {
		t.change(inCaller(o))
	}
	maps.Copy(t.here.assigned, function.assigned)
	for _, o := range function.returns {
		result = union(result, inCaller(o))
	}
	return result
}

func (t *tracker) objectFunction(name string, list []ast.Expression) []origin {
	first := t.values(list)[0]
	switch name {
	case "values", "entries":
		return copies(first)
	case "hasOwn":
		key, _ := syntax.String(list[len(list)-1])
		t.member(first, key)
	case "assign":
		t.change(first)
		for _, source := range list[1:] {
			for _, key := range literalKeys(source) {
				t.setMember(first, key)
			}
		}
		return first
	}
	return nil
}

func literalKeys(node ast.Expression) (keys []string) {
	if object, ok := node.(*ast.ObjectLiteral); ok {
		for _, property := range object.Value {
			switch p := property.(type) {
			case *ast.PropertyShort:
				keys = append(keys, p.Name.Name.String())
			case *ast.PropertyKeyed:
				key, _ := syntax.String(p.Key)
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (t *tracker) method(object []origin, name string, list []ast.Expression) []origin {
	for _, arg := range list {
		if callback := t.callable(arg); callback != nil {
			t.maybe(func() { t.apply(callback, [][]origin{parts(object)}) })
		} else {
			t.value(arg)
		}
	}
	if isVars(object) {
		// The method is a variable that holds a function, unless it asks for one by name.
		if name == "hasOwnProperty" && len(list) > 0 {
			name, _ = syntax.String(list[0])
		}
		t.member(object, name)
		return nil
	}
	if changesReceiver(name) {
		t.change(object)
	}
	switch name {
	case "get", "at", "find", "findLast", "getObject", "getOrInsert", "getOrInsertComputed":
		return parts(object)
	case "filter", "slice", "concat", "flat", "values", "entries", "toSorted", "toReversed":
		return copies(object)
	default:
		return nil
	}
}

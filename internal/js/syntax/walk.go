package syntax

import (
	"reflect"

	"github.com/dop251/goja/ast"
)

// Children calls visit with each node directly below a node. Reflection cannot overlook a kind of node.
func Children(node ast.Node, visit func(ast.Node)) {
	v := reflect.Indirect(reflect.ValueOf(node))
	if v.Kind() != reflect.Struct {
		return
	}
	for i := range v.NumField() {
		// The list of declarations repeats nodes of the body.
		if _, repeats := v.Field(i).Interface().([]*ast.VariableDeclaration); !repeats {
			nodesIn(v.Field(i), visit)
		}
	}
}

func nodesIn(v reflect.Value, visit func(ast.Node)) {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			nodesIn(v.Index(i), visit)
		}
	case reflect.Struct:
		if v.CanAddr() {
			nodesIn(v.Addr(), visit)
		}
	case reflect.Pointer, reflect.Interface:
		if node, ok := v.Interface().(ast.Node); ok && !reflect.ValueOf(node).IsNil() {
			visit(node)
		}
	}
}

// Replace puts what replace returns in place of each expression below a node that no other expression lies above.
func Replace(node ast.Node, replace func(parent ast.Node, child ast.Expression) ast.Expression) {
	v := reflect.Indirect(reflect.ValueOf(node))
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		if _, repeats := v.Field(i).Interface().([]*ast.VariableDeclaration); !repeats {
			replaceIn(node, v.Field(i), replace)
		}
	}
}

func replaceIn(parent ast.Node, v reflect.Value, replace func(parent ast.Node, child ast.Expression) ast.Expression) {
	switch {
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			replaceIn(parent, v.Index(i), replace)
		}
	case v.Type() == reflect.TypeFor[ast.Expression]() && !v.IsNil():
		v.Set(reflect.ValueOf(replace(parent, v.Interface().(ast.Expression))))
	default:
		nodesIn(v, func(child ast.Node) { Replace(child, replace) })
	}
}

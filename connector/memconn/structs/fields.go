package structs

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gocarina/gocsv"
)

// field is a column of gocsv's, with its place in the struct. gocsv gives only names and text, which cannot tell nil from "".
type field struct {
	name   string
	column int
	// path has the index of each struct field and each element on the way.
	path []int
	// leaf is the field's type, without pointers.
	leaf reflect.Type
	// elements is the number in the csv[] tag of the slice that it lies in, which is listDepth steps along the path.
	elements, listDepth int
}

func fieldsOf[T any]() ([]field, error) {
	t := pointee(reflect.TypeFor[T]())
	if err := checkFinite(t, nil); err != nil {
		return nil, err
	}
	var header sheet
	if err := gocsv.MarshalCSV([]T{}, &header); err != nil {
		return nil, err
	}
	fields, err := walk(t, nil)
	if err != nil {
		return nil, err
	}
	if len(fields) != len(header[0]) {
		return nil, fmt.Errorf("the fields of %s do not match its columns %s", t, strings.Join(header[0], ", "))
	}
	for i, name := range header[0] {
		if slices.ContainsFunc(fields[:i], func(f field) bool { return strings.EqualFold(f.name, name) }) {
			return nil, fmt.Errorf("%s has two fields named %q, and names ignore letter case; give one another csv tag", t, name)
		}
		fields[i].name, fields[i].column = name, i
	}
	return fields, nil
}

// checkFinite refuses a struct that holds its own type, whose columns gocsv would list until memory ran out.
func checkFinite(t reflect.Type, outer []reflect.Type) error {
	if t.Kind() != reflect.Struct {
		return nil
	}
	outer = append(slices.Clip(outer), t)
	for f := range t.Fields() {
		inner := pointee(f.Type)
		switch kind := f.Type.Kind(); {
		case !f.IsExported(), isOmitted(f) && !f.Anonymous:
			continue
		case kind == reflect.Slice || kind == reflect.Array:
			inner = f.Type.Elem()
		case !isNested(inner):
			continue
		}
		if slices.Contains(outer, inner) {
			return fmt.Errorf(`the field %s of %s holds another %s, so its columns have no end; give it a name and the tag csv:"-"`, f.Name, t, inner)
		}
		if err := checkFinite(inner, outer); err != nil {
			return err
		}
	}
	return nil
}

func isOmitted(f reflect.StructField) bool {
	return strings.TrimSpace(strings.Split(f.Tag.Get("csv"), ",")[0]) == "-"
}

// isNested reports whether a struct has a column for each of its fields, and not one for itself.
func isNested(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !spellsItself(t) && !has[gocsv.TypeUnmarshaller](t) && !has[gocsv.TypeUnmarshalCSVWithFields](t)
}

// walk lists a struct's fields in the order of gocsv's columns.
func walk(t reflect.Type, path []int) (fields []field, err error) {
	for f := range t.Fields() {
		leaf, at := pointee(f.Type), append(slices.Clip(path), f.Index[0])
		nested := isNested(leaf)
		length, _ := strconv.Atoi(f.Tag.Get("csv[]"))
		var more []field
		switch {
		case f.Anonymous && f.IsExported() && nested: // gocsv ignores its tag
			more, err = walk(leaf, at)
		case isOmitted(f) || !f.IsExported() && (!f.Anonymous || !hasExported(leaf)):
		case f.Anonymous:
			err = fmt.Errorf(`the embedded %s of %s would be lost: give the field an exported name, or the tag csv:"-"`, f.Name, t)
		case nested && leaf.NumField() > 0 && !hasExported(leaf):
			err = fmt.Errorf(`%s would be lost, as a %s has no exported field; give it a MarshalCSV method, or the tag csv:"-"`, f.Name, leaf)
		case nested:
			more, err = walk(leaf, at)
		case length > 0 && (f.Type.Kind() == reflect.Slice || f.Type.Kind() == reflect.Array):
			more, err = walkElements(leaf.Elem(), at, length)
		default:
			more = []field{{path: at, leaf: leaf}}
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, more...)
	}
	return fields, nil
}

// walkElements is walk for a slice whose csv[] tag gives each element columns of its own.
func walkElements(t reflect.Type, path []int, length int) (fields []field, err error) {
	for i := range length {
		at := append(slices.Clip(path), i)
		more := []field{{path: at, leaf: pointee(t)}}
		if t.Kind() == reflect.Struct {
			if more, err = walk(t, at); err != nil {
				return nil, err
			}
		}
		fields = append(fields, more...)
	}
	for i := range fields {
		fields[i].elements, fields[i].listDepth = length, len(path)
	}
	return fields, nil
}

// checkLength refuses a slice with more elements than have columns.
func (f field) checkLength(v reflect.Value) error {
	if f.elements == 0 {
		return nil
	}
	if list := (field{path: f.path[:f.listDepth]}).in(v); list.IsValid() && list.Len() > f.elements {
		return fmt.Errorf("its slice has %d elements, and its csv[] tag allows %d", list.Len(), f.elements)
	}
	return nil
}

// in returns the field of a struct, or the zero Value if it is nil or lies within something that is.
func (f field) in(v reflect.Value) reflect.Value {
	for _, i := range f.path {
		v = follow(v)
		switch {
		case v.Kind() == reflect.Struct:
			v = v.Field(i)
		case v.IsValid() && i < v.Len():
			v = v.Index(i)
		default:
			return reflect.Value{}
		}
	}
	return follow(v)
}

// reach returns the field of a struct, and makes whatever is missing on the way.
func (f field) reach(v reflect.Value) reflect.Value {
	for _, i := range f.path {
		if v.Kind() == reflect.Struct {
			v = allocate(v.Field(i))
			continue
		}
		for v.Kind() == reflect.Slice && v.Len() <= i {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		}
		v = allocate(v.Index(i))
	}
	return v
}

func follow(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func allocate(v reflect.Value) reflect.Value {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
	}
	return v
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func hasExported(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

func has[Methods any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Methods]())
}

func spellsItself(t reflect.Type) bool {
	return has[gocsv.TypeMarshaller](t) || has[encoding.TextMarshaler](t)
}

func parsesItself(t reflect.Type) bool {
	return has[gocsv.TypeUnmarshaller](t) || has[encoding.TextUnmarshaler](t)
}

func isList(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && !spellsItself(t) && !parsesItself(t)
}

func isNumber(t reflect.Type) bool {
	return t.Kind() >= reflect.Int && t.Kind() <= reflect.Float64 && !parsesItself(t)
}

// Package structs takes a program's own structs into a line and out of it. Fields are named and spelt as github.com/gocarina/gocsv
// does it, by their csv tags. A single value travels as text, a slice as an array of texts, a []byte as bytes, and nil as null.
package structs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"

	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

// From returns a connector that streams the structs as entries. For a slice, pass [slices.Values] of it. A field that cannot
// travel, such as a map, is an error unless it has the tag csv:"-".
func From[T any](items iter.Seq[T]) memconn.Config {
	return memconn.Config{Stream: func(yield func(*entry.Entry, error) bool) {
		fields, err := fieldsOf[T]()
		if err != nil {
			yield(nil, err)
			return
		}
		names := make([]string, len(fields))
		for i, f := range fields {
			names[i] = f.name
		}
		layout := entry.NewLayout(names...)
		for item := range items {
			if e, err := toEntry(item, fields, layout); !yield(e, err) || err != nil {
				return
			}
		}
	}}
}

func toEntry[T any](item T, fields []field, layout *entry.Layout) (*entry.Entry, error) {
	e, root := layout.New(nil), reflect.ValueOf(item)
	if !follow(root).IsValid() {
		return nil, errors.New("the item is nil")
	}
	cells, err := marshal(item)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		value, err := toValue(f.in(root), cells[f.column])
		if err := cmp.Or(err, f.checkLength(root)); err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		e.Set(f.name, value)
	}
	return e, nil
}

// Collect returns a struct for each entry, such as those of a [memconn.Table]. An attribute without a field is left
// out, and a field without a value keeps its zero value.
//
// Numbers are decimal, so 010 is ten. A value that its field cannot hold exactly, such as 1.9 for an int or several
// values for a string, is an error.
func Collect[T any](entries []*entry.Entry) ([]T, error) {
	fields, err := fieldsOf[T]()
	if err != nil {
		return nil, err
	}
	items := make([]T, len(entries))
	for i, e := range entries {
		if items[i], err = fromEntry[T](e, fields); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return items, nil
}

func fromEntry[T any](e *entry.Entry, fields []field) (T, error) {
	item, err := parseCells[T](e, fields)
	if err != nil {
		return item, err
	}
	root := allocate(reflect.ValueOf(&item).Elem())
	for _, f := range fields {
		value := e.Get(f.name)
		switch {
		case isList(f.leaf) && (value.IsArray() || !value.IsEmpty() || value.Kind() == entry.KindBytes):
			if err := setList(f.reach(root), value); err != nil {
				return item, fmt.Errorf("%s: %w", f.name, err)
			}
		case f.leaf.Kind() == reflect.String && value.IsEmpty() && !value.IsNull():
			f.reach(root) // a pointer to "" is not nil
		}
	}
	return item, nil
}

// parseCells has gocsv fill the fields that hold one value.
func parseCells[T any](e *entry.Entry, fields []field) (item T, err error) {
	var given []field
	var names, cells []string
	for _, f := range fields {
		if isList(f.leaf) || e.Get(f.name).IsEmpty() {
			continue
		}
		cell, err := toCell(f.leaf, e, f.name)
		if err != nil {
			return item, err
		}
		given, names, cells = append(given, f), append(names, f.name), append(cells, cell)
	}
	if given == nil {
		return item, nil
	}
	if item, err = unmarshal[T](names, cells); err != nil {
		return item, fmt.Errorf("with the columns %s: %w", strings.Join(names, ", "), err)
	}
	spelt, err := marshal(item)
	if err != nil {
		return item, err
	}
	for i, f := range given {
		v, held := f.in(reflect.ValueOf(&item)), cells[i]
		switch {
		case !v.IsValid():
		case isNumber(f.leaf): // gocsv cuts it to fit
			held = digitsOf(v)
		case f.leaf.Kind() == reflect.String && !parsesItself(f.leaf): // gocsv sets it without undoing its String method
			held = spelt[f.column]
		default:
			keepDigits(v, cells[i])
		}
		if held != cells[i] {
			return item, fmt.Errorf("%s is %s, which its field would hold as %s", f.name, cells[i], held)
		}
	}
	return item, nil
}

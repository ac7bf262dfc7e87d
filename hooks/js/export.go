package js

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
)

// The limits on one value that leaves JavaScript.
const (
	maxNesting = 500
	maxValues  = 10_000_000
)

type shape int

const (
	shapePlain shape = iota
	shapeEntry
	shapeArray
	shapeMap
	shapeSet
	shapeDate
	shapeBytes
	shapeRegExp
	shapeOther
)

func (c *converter) shapeOf(object *goja.Object) shape {
	class, exported := object.ClassName(), object.ExportType()
	switch {
	case isEntry(object):
		return shapeEntry
	case class == "Array":
		return shapeArray
	case class == "Date":
		return shapeDate
	case class == "RegExp":
		return shapeRegExp
	case exported == reflect.TypeFor[[]byte](), exported == reflect.TypeFor[goja.ArrayBuffer]():
		return shapeBytes
	case object.Prototype() == c.vm.ObjectPrototype && class == "Object":
		return shapePlain
	case c.vm.InstanceOf(object, c.vm.MapClass):
		return shapeMap
	case c.vm.InstanceOf(object, c.vm.SetClass):
		return shapeSet
	case class == "Object" && isNullish(object.GetSymbol(goja.SymToStringTag)):
		return shapePlain
	default:
		return shapeOther
	}
}

func typeName(v goja.Value) string {
	object, ok := v.(*goja.Object)
	if !ok {
		return "Symbol"
	}
	if tag := object.GetSymbol(goja.SymToStringTag); !isNullish(tag) {
		return tag.String()
	}
	return object.ClassName()
}

func bytesOf(object *goja.Object) []byte {
	if buffer, ok := object.Export().(goja.ArrayBuffer); ok {
		return buffer.Bytes()
	}
	return object.Export().([]byte)
}

// exporter copies one value out of JavaScript.
type exporter struct {
	converter *converter
	refuse    func(error)
	open      []*goja.Object
	count     int
	// depth counts the entries around the place where the value is to go.
	depth int
}

func (x *exporter) value(v goja.Value) entry.Value {
	x.countPart()
	if value, ok := x.converter.exactResult(v); ok {
		return value
	}
	if value, ok := x.converter.primitiveValue(v); ok {
		return value
	}
	if several, ok := asSeveral(v); ok {
		return several.values.Clone()
	}
	object, isObject := v.(*goja.Object)
	switch {
	case goja.IsBigInt(v):
		if n := v.Export().(*big.Int); n.IsInt64() {
			return entry.Int(n.Int64())
		}
		value, _ := entry.Decimal(v.String())
		return value
	case goja.IsNumber(v):
		x.refuse(fmt.Errorf("a calculation gave %s, which is never written; %s", v, notFiniteCause))
		return entry.Float(v.ToFloat())
	case goja.IsString(v):
		x.refuse(errLongText)
	case !isObject:
		x.refuse(errors.New("a Symbol cannot be a value"))
	case slices.Contains(x.open, object):
		x.refuse(errors.New("the value contains itself"))
	case x.depth+len(x.open) >= maxNesting:
		x.refuse(errTooDeep)
	default:
		x.open = append(x.open, object)
		defer func() { x.open = x.open[:len(x.open)-1] }()
		return x.object(object)
	}
	return entry.Value{}
}

var errTooDeep = fmt.Errorf("the value nests more than %d deep", maxNesting)

func (x *exporter) object(object *goja.Object) entry.Value {
	switch x.converter.shapeOf(object) {
	case shapeEntry:
		value := entry.Nested(unwrap(object))
		if x.fits(value, maxNesting-x.depth-len(x.open)+1) {
			value = value.Clone()
			value.Entry().Plain = object.Export().(entryObject).arrays
			return value
		}
		x.refuse(errTooDeep)
	case shapeArray, shapeSet:
		var items []entry.Value
		x.converter.vm.ForOf(object, func(item goja.Value) bool {
			if several, ok := asSeveral(item); ok {
				x.refuse(several.misuse())
			}
			items = append(items, x.value(item))
			return true
		})
		return entry.Array(items...)
	case shapePlain:
		e := &entry.Entry{Plain: true}
		for _, name := range object.Keys() {
			x.add(e, name, object.Get(name))
		}
		return entry.Nested(e)
	case shapeMap:
		e := entry.New()
		x.converter.vm.Pairs(object, func(key, value goja.Value) { x.add(e, x.value(key).String(), value) })
		return entry.Nested(e)
	case shapeBytes:
		return entry.Bytes(bytesOf(object))
	case shapeDate:
		if t, ok := object.Export().(time.Time); ok {
			return entry.Time(t.UTC())
		}
		x.refuse(errors.New("an invalid Date cannot be a value"))
	default:
		x.refuse(fmt.Errorf("a JavaScript %s cannot be a value", typeName(object)))
	}
	return entry.Value{}
}

func (x *exporter) add(e *entry.Entry, name string, value goja.Value) {
	if _, taken := e.Lookup(name); taken {
		x.refuse(fmt.Errorf("the object has two keys that are both the attribute %q, as names ignore letter case", name))
	}
	e.Set(name, x.value(value))
}

// fits reports whether v has no more levels than that, and counts its parts.
func (x *exporter) fits(v entry.Value, levels int) bool {
	x.countPart()
	if v.Kind() != entry.KindList && v.Kind() != entry.KindNested {
		return true
	}
	for _, value := range v.Entry().All() {
		if levels == 0 || !x.fits(value, levels-1) {
			return false
		}
	}
	for i := 0; v.Kind() == entry.KindList && i < v.Len(); i++ {
		if levels == 0 || !x.fits(v.At(i), levels-1) {
			return false
		}
	}
	return true
}

func (x *exporter) countPart() {
	x.count++
	if x.count > maxValues {
		x.converter.vm.Throwf("the value has more than %d parts", maxValues)
	}
}

func isEntry(object *goja.Object) bool { return object.ExportType() == reflect.TypeFor[entryObject]() }

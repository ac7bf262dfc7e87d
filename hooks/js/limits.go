package js

import (
	"fmt"
	"strings"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/hooks/js/internal/builtin"
)

// The limits on built-in functions. Go cannot recover from a full stack or a failed allocation, so they are checked first.
const (
	maxDepth        = 10_000
	maxPatternDepth = 1000
	maxItems        = 50_000_000
	maxText         = 500_000_000
)

var (
	errDeepValue   = fmt.Errorf("the value nests more than %d deep", maxDepth)
	errDeepPattern = fmt.Errorf("the regular expression nests more than %d deep", maxPatternDepth)
	errLongArray   = fmt.Errorf("an array can have at most %d items", maxItems)
	errLongText    = fmt.Errorf("a text or a buffer can be at most %d long", maxText)
)

// limiter keeps the built-in functions of a runtime within the limits.
type limiter struct {
	r *runtime
	// depth counts the levels that built-ins have gone down.
	depth int
}

func (l *limiter) install() {
	l.limitArrays()
	l.limitTexts()
	l.limitCode()
	l.limitJSON()
	// Each of these can be made to call itself with no script in between, which the limit on calls does not see.
	for class, names := range map[string]string{
		"Array": "join toString toLocaleString", "Error": "toString", "RegExp": "toString", "Object": "toLocaleString", "Function": "apply",
	} {
		for name := range strings.FieldsSeq(names) {
			own := &limiter{r: l.r} // toString calls join, which is not another level
			builtin.Around(l.prototype(class).Get(name), func(call goja.FunctionCall, original builtin.Call) goja.Value {
				own.descend()
				defer own.ascend()
				return original(call)
			})
		}
	}
}

func (l *limiter) class(name string) *goja.Object { return l.r.vm.Get(name).(*goja.Object) }

func (l *limiter) prototype(class string) *goja.Object {
	return l.class(class).Get("prototype").(*goja.Object)
}

func (*limiter) around(holder *goja.Object, names string, f func(goja.FunctionCall, builtin.Call) goja.Value) {
	for name := range strings.FieldsSeq(names) {
		builtin.Around(holder.Get(name), f)
	}
}

func (l *limiter) before(holder *goja.Object, names string, check func(goja.FunctionCall)) {
	l.around(holder, names, func(call goja.FunctionCall, original builtin.Call) goja.Value {
		check(call)
		return original(call)
	})
}

func (l *limiter) require(holds bool, err error) {
	if !holds {
		l.r.vm.Throw(err)
	}
}

// poll ends a long built-in if the run is cancelled. The interpreter looks for that only between instructions.
func (l *limiter) poll() {
	if l.r.matching.Interrupted() {
		l.r.vm.Throwf("interrupted")
	}
}

func (l *limiter) descend() {
	l.poll()
	l.require(l.depth < maxDepth, errDeepValue)
	l.depth++
}

func (l *limiter) ascend() { l.depth-- }

// lengthOf returns the length of an array or of what is like one, and otherwise 0.
func lengthOf(v goja.Value) float64 {
	if object, ok := v.(*goja.Object); ok {
		return amount(object.Get("length"))
	}
	return 0
}

// amount returns a count as built-ins take it.
func amount(v goja.Value) float64 {
	if v == nil {
		return 0
	}
	return float64(max(0, v.ToInteger()))
}

func isArray(v goja.Value) bool {
	object, ok := v.(*goja.Object)
	return ok && object.ClassName() == "Array"
}

func (l *limiter) items(count float64) { l.require(count <= maxItems, errLongArray) }

func (l *limiter) text(length float64) { l.require(length <= maxText, errLongText) }

func (l *limiter) limitArrays() {
	arrays := l.prototype("Array")
	// A length costs nothing to set, so whatever goes over all the indexes checks it.
	l.before(arrays, `copyWithin entries every fill filter find findIndex findLast findLastIndex flatMap forEach includes indexOf
		join keys lastIndexOf map reduce reduceRight reverse shift slice some sort splice toLocaleString toReversed toSorted
		toSpliced unshift values with`, func(call goja.FunctionCall) { l.items(lengthOf(call.This)) })
	l.before(arrays, "concat", func(call goja.FunctionCall) {
		total := lengthOf(call.This)
		for _, arg := range call.Arguments {
			if isArray(arg) {
				total += lengthOf(arg)
			}
		}
		l.items(total)
	})
	l.before(arrays, "flat", func(call goja.FunctionCall) {
		levels := 1.0
		if !goja.IsUndefined(call.Argument(0)) {
			levels = amount(call.Argument(0))
		}
		l.measureFlat(call.This, levels, new(float64))
	})
	l.before(l.class("Array"), "from", func(call goja.FunctionCall) { l.items(lengthOf(call.Argument(0))) })
	l.before(l.prototype("Function"), "apply", func(call goja.FunctionCall) { l.items(lengthOf(call.Argument(1))) })
	builtin.BeforeNew(l.class("Array"), func(args []goja.Value) {
		if len(args) == 1 && goja.IsNumber(args[0]) {
			l.items(amount(args[0]))
		}
	})
}

func (l *limiter) measureFlat(array goja.Value, levels float64, total *float64) {
	l.descend()
	defer l.ascend()
	length := lengthOf(array)
	*total += length
	l.items(*total)
	for i := int64(0); levels > 0 && i < int64(length); i++ {
		if item := array.(*goja.Object).GetIdx(i); isArray(item) {
			l.measureFlat(item, levels-1, total)
		}
	}
}

func textLength(v goja.Value) float64 {
	if text, ok := v.ToString().(goja.String); ok {
		return float64(text.Length())
	}
	return float64(len(v.String()))
}

func (l *limiter) limitTexts() {
	texts := l.prototype("String")
	l.before(texts, "repeat", func(call goja.FunctionCall) { l.text(textLength(call.This) * amount(call.Argument(0))) })
	l.before(texts, "padStart padEnd", func(call goja.FunctionCall) { l.text(amount(call.Argument(0))) })
	l.before(l.prototype("Array"), "join", func(call goja.FunctionCall) {
		if goja.IsString(call.Argument(0)) {
			l.text((lengthOf(call.This) - 1) * textLength(call.Argument(0)))
		}
	})
	for width, classes := range map[float64]string{
		1: "ArrayBuffer Int8Array Uint8Array Uint8ClampedArray", 2: "Int16Array Uint16Array Float16Array",
		4: "Int32Array Uint32Array Float32Array", 8: "Float64Array BigInt64Array BigUint64Array",
	} {
		for class := range strings.FieldsSeq(classes) {
			builtin.BeforeNew(l.r.vm.Get(class), func(args []goja.Value) {
				if len(args) == 0 {
					return
				}
				if _, isObject := args[0].(*goja.Object); isObject {
					l.text(width * lengthOf(args[0]))
				} else {
					l.text(width * amount(args[0]))
				}
			})
		}
	}
}

// limitCode checks the code and the patterns that scripts make as they run.
func (l *limiter) limitCode() {
	pattern := func(args []goja.Value) {
		if len(args) > 0 && goja.IsString(args[0]) {
			l.require(patternFits(args[0].String()), errDeepPattern)
		}
	}
	builtin.BeforeNew(l.class("RegExp"), pattern)
	l.before(l.prototype("RegExp"), "compile", func(call goja.FunctionCall) { pattern(call.Arguments) })
	l.before(l.prototype("String"), "match matchAll search", func(call goja.FunctionCall) { pattern(call.Arguments) })

	code := func(call goja.FunctionCall) goja.Value {
		for _, arg := range call.Arguments {
			if goja.IsString(arg) {
				l.text(textLength(arg))
				if err := checkEvaluated(arg.String()); err != nil {
					l.r.vm.Throw(err)
				}
			}
		}
		return call.Argument(0)
	}
	l.r.vm.AddMethod(l.r.vm.GlobalObject(), evalCheck, code)
	l.before(l.r.vm.GlobalObject(), "eval", func(call goja.FunctionCall) { code(call) })
	builtin.BeforeNew(l.class("Function"), func(args []goja.Value) { code(goja.FunctionCall{Arguments: args}) })
}

// patternFits reports whether the groups of a regular expression nest within the limit.
func patternFits(pattern string) bool {
	depth, inClass := 0, false
	for i := 0; i < len(pattern) && depth <= maxPatternDepth; i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '(' && !inClass:
			depth++
		case c == ')' && !inClass:
			depth--
		}
	}
	return depth <= maxPatternDepth
}

package js

import (
	"strings"
	"unicode"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
	"github.com/loopline/loopline/internal/exact"
)

// calculated takes an operator and two operands. It gives the JavaScript number nearest to the result, which stands for the
// exact one, or undefined if they are not two numbers.
func (c *checks) calculated(call goja.FunctionCall) goja.Value {
	operator := call.Argument(0).String()[0]
	a, okA := c.exactNumber(call.Argument(1), operator != '+')
	b, okB := c.exactNumber(call.Argument(2), operator != '+')
	if !okA || !okB {
		return goja.Undefined()
	}
	result, ok := scalar.Calculate(operator, a, b)
	if !ok {
		return goja.Undefined()
	}
	value, ends := result.Value()
	if !ends {
		value = entry.Float(result.Float())
	}
	return c.values.origins.markAs(c.vm.ToValue(result.Float()), origin{value: value, result: &result})
}

// checkSum takes the two operands of a + that is to give a number, each with its name. It refuses to join texts that may be meant as numbers.
func (c *checks) checkSum(call goja.FunctionCall) goja.Value {
	a, b := call.Argument(0), call.Argument(2)
	mayBeNumber := func(v goja.Value) bool {
		return goja.IsNumber(v) || isShortText(v) && !strings.ContainsFunc(v.String(), unicode.IsLetter)
	}
	if (goja.IsString(a) || goja.IsString(b)) && mayBeNumber(a) && mayBeNumber(b) {
		c.vm.Throwf("%[1]s + %[2]s would join text; write Number(%[1]s) + Number(%[2]s) for the sum, or `${%[1]s}${%[2]s}` to join them",
			call.Argument(1), call.Argument(3))
	}
	return goja.Undefined()
}

// exactNumber also knows the numbers that scripts see as strings, for their many digits.
func (c *checks) exactNumber(v goja.Value, takesText bool) (exact.Number, bool) {
	if known, ok := c.values.origins.lookup(v); ok && known.result != nil {
		return *known.result, true
	}
	value, ok := c.values.primitiveValue(v)
	if !ok || value.Kind() == entry.KindText && !takesText {
		return exact.Number{}, false
	}
	return exact.Of(value)
}

// exactResult returns what an exact calculation has given, as the item in hand takes it. It reports false for any other value.
func (c *converter) exactResult(v goja.Value) (entry.Value, bool) {
	if !c.current.purpose.Exact {
		return entry.Value{}, false
	}
	known, ok := c.origins.lookup(v)
	if !ok || known.result == nil {
		return entry.Value{}, false
	}
	value, err := known.result.Result(c.current.purpose.Scale)
	if err != nil {
		c.vm.Throw(err)
	}
	return value, true
}

package js

import (
	"strings"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/convert"
)

// formatted takes an operand of arithmetic and its name. It reads text by the format of the item in hand, and leaves blank text,
// and all other values, to the operator's own checks.
func (c *checks) formatted(call goja.FunctionCall) goja.Value {
	operand := call.Argument(0)
	value, ok := c.values.primitiveValue(operand)
	if !ok || value.Kind() != entry.KindText || strings.TrimSpace(value.String()) == "" {
		return operand
	}
	read, err := convert.New("decimal", c.current.purpose.Format, "")
	if err == nil {
		value, err = read(value)
	}
	if err != nil {
		c.vm.Throwf("%s: %v", call.Argument(1), err)
	}
	return c.values.toJS(value)
}

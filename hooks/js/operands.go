package js

import (
	"math"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/machine"
	"github.com/loopline/loopline/hooks/js/internal/rewrite"
	"github.com/loopline/loopline/hooks/js/internal/scalar"
	"github.com/loopline/loopline/internal/js/tags"
)

// unplaced names code that an error is never blamed on. goja gives that name to the code of eval.
const unplaced = "<eval>"

// checks has the functions that rewritten code calls on its operands.
type checks struct {
	vm      *machine.VM
	current *invocation
	values  *converter

	// pieces has the parts of the text that the running code is joining.
	pieces []tags.Piece
}

// operators makes the helpers that need JavaScript's own operators, from the checks.
var operators = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile(unplaced, `(compared, operand, joined, calculated, summed, added) => {
		function add(a, nameA, b, nameB, isAddendA, isAddendB) {
			const type = typeof a
			if (type === typeof b && type !== "object" && type !== "undefined") return a + b
			if (isAddendA && typeof b === "number") added(a, nameA, nameA, nameB)
			if (isAddendB && type === "number") added(b, nameB, nameA, nameB)
			const check = type === "string" || typeof b === "string" ? joined : operand
			return check(a, nameA) + check(b, nameB)
		}
		function sum(a, nameA, b, nameB) {
			summed(a, nameA, b, nameB)
			return add(a, nameA, b, nameB)
		}
		// Empty text comes before other words, but is no number and no date.
		function lacksValue(a, other) {
			if (typeof a !== "string") return a == null
			return typeof other === "string" ? a === "" && other[0] >= "0" && other[0] <= "9" : a.trim() === ""
		}
		return {
			"`+rewrite.Add+`": add,
			"`+rewrite.Sum+`": sum,
			"`+rewrite.Order+`"(operator, a, b) {
				if (lacksValue(a, b) || lacksValue(b, a)) return false
				return operator === "<" ? a < b : operator === ">" ? a > b : operator === "<=" ? a <= b : a >= b
			},
			"`+rewrite.Equal+`"(a, nameA, b, nameB, strict) {
				if (a === b) return true
				if (a != null && b != null && (typeof a === "object" || typeof b === "object")) {
					compared(a, nameA)
					compared(b, nameB)
				}
				return !strict && a == b
			},
			"`+rewrite.Concat+`"(receiver, name, ...args) {
				if (typeof receiver === "string") for (const arg of args) joined(arg, name)
				return receiver.concat(...args)
			},
			"`+rewrite.Place+`": (object, key, name, check) => ({
				get value() { return check(object[key], name) },
				set value(value) { object[key] = value },
			}),
			"`+rewrite.Calculate+`"(operator, a, nameA, b, nameB) {
				const result = calculated(operator, a, b)
				if (result !== undefined) return result
				if (operator === "+") return sum(a, nameA, b, nameB)
				operand(a, nameA)
				operand(b, nameB)
				return operator === "-" ? a - b : operator === "*" ? a * b : a / b
			},
			"`+rewrite.Negate+`": a => calculated("*", a, -1) ?? -a,
			"`+rewrite.Number+`": a => calculated("*", a, 1) ?? Number(a),
		}
	}`, false)
})

// define gives rewritten code the functions that it calls.
func (c *checks) define() {
	global := c.vm.GlobalObject()
	for name, check := range map[string]func(value, name goja.Value){
		rewrite.Single: checkSingle, rewrite.Compared: c.checkCompared, rewrite.Operand: c.checkOperand, rewrite.Joined: c.checkJoined,
		rewrite.Present: c.checkPresent, rewrite.Finite: c.checkFinite, rewrite.Piece: c.notePiece, rewrite.Pieces: c.checkPieces,
		rewrite.Keyed: c.checkKeyed,
	} {
		machine.PutHidden(global, name, c.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			check(call.Argument(0), call.Argument(1))
			return call.Argument(0)
		}))
	}
	for name, show := range map[string]func(severalValues) goja.Value{
		rewrite.Logged: func(s severalValues) goja.Value { return c.vm.ToValue(s.values.String()) },
		rewrite.First:  func(s severalValues) goja.Value { return c.values.toJS(s.values.At(0)) },
	} {
		machine.PutHidden(global, name, c.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			if several, ok := asSeveral(call.Argument(0)); ok {
				return show(*several)
			}
			return call.Argument(0)
		}))
	}
	machine.PutHidden(global, rewrite.Formatted, c.vm.ToValue(c.formatted))
	build, _ := goja.AssertFunction(machine.Must(c.vm.RunProgram(operators())))
	helpers := machine.Must(build(goja.Undefined(),
		global.Get(rewrite.Compared), global.Get(rewrite.Operand), global.Get(rewrite.Joined),
		c.vm.ToValue(c.calculated), c.vm.ToValue(c.checkSum), c.vm.ToValue(c.checkAdded))).(*goja.Object)
	for _, name := range helpers.Keys() {
		machine.PutHidden(global, name, helpers.Get(name))
	}
}

func checkSingle(value, _ goja.Value) {
	if several, ok := asSeveral(value); ok {
		several.refuse()
	}
}

func (c *checks) checkCompared(value, name goja.Value) {
	checkSingle(value, name)
	if isArray(value) {
		c.vm.Throwf("%s is a list, and is used as a single value; take an element, as with [0], or use includes or join", name)
	}
}

func (c *checks) checkKeyed(value, name goja.Value) {
	checkSingle(value, name)
	if isArray(value) {
		c.vm.Throwf("%s is a list, and in would look at its indexes, not at its values; write list.includes(x) in place of x in list", name)
	}
}

func (c *checks) checkPresent(value, name goja.Value) {
	if isNullish(value) {
		c.vm.Throwf("%s is %s, and cannot be joined to text or used in arithmetic; say what stands in for it with ??, as in (x ?? \"\") or (x ?? 0)", name, value)
	}
	c.checkCompared(value, name)
}

func (c *checks) checkOperand(value, name goja.Value) {
	c.checkPresent(value, name)
	if isShortText(value) && strings.TrimSpace(value.String()) == "" {
		c.vm.Throwf("%s is empty, and cannot be used in arithmetic; say what stands in for it with ||, as in (Number(x) || 0)", name)
	}
}

// checkAdded takes a value that is added to a number, its name, and the names of both operands. "7" + 1 would be "71".
func (c *checks) checkAdded(call goja.FunctionCall) goja.Value {
	if value := call.Argument(0); isShortText(value) && scalar.IsNumeral(value.String()) {
		c.vm.Throwf("%[1]s is text, so + would join it to the number; write Number(%[1]s) for the sum, or `${%[2]s}${%[3]s}` to join them",
			call.Argument(1), call.Argument(2), call.Argument(3))
	}
	return goja.Undefined()
}

// isShortText leaves out a text that would take much memory to look at.
func isShortText(v goja.Value) bool { return goja.IsString(v) && builtin.JoinedLength(v) <= maxText }

func (c *checks) checkJoined(value, name goja.Value) {
	c.checkPresent(value, name)
	c.checkFinite(value, name)
}

func (c *checks) checkFinite(value, name goja.Value) {
	if isNotFinite(value) {
		c.vm.Throwf("%s is %s, which is not written as text; %s", name, value, notFiniteCause)
	}
}

const notFiniteCause = "look for a division by zero, or text that is no number; one with a decimal comma needs the map item's format"

func isNotFinite(v goja.Value) bool {
	return goja.IsNumber(v) && (math.IsNaN(v.ToFloat()) || math.IsInf(v.ToFloat(), 0))
}

// notePiece leaves a null, a list or several values to the check of the join.
func (c *checks) notePiece(value, name goja.Value) {
	if _, isSeveral := asSeveral(value); !isNullish(value) && !isSeveral {
		c.pieces = append(c.pieces, tags.Piece{Text: value.String(), Name: name.String()})
	}
}

func (c *checks) checkPieces(_, _ goja.Value) {
	err := tags.Check(c.current.purpose.Syntax, c.pieces)
	c.pieces = c.pieces[:0]
	if err != nil {
		c.vm.Throw(err)
	}
}

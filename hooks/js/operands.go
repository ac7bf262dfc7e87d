package js

import (
	"math"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/loopline/loopline/hooks/js/internal/builtin"
	"github.com/loopline/loopline/hooks/js/internal/rewrite"
	"github.com/loopline/loopline/hooks/js/internal/tags"
)

// unplaced names code that an error is never blamed on. goja gives that name to the code of eval.
const unplaced = "<eval>"

// operators makes the helpers that need JavaScript's own operators, from the checks.
var operators = sync.OnceValue(func() *goja.Program {
	return goja.MustCompile(unplaced, `(compared, operand, joined, calculated, summed) => {
		function add(a, nameA, b, nameB) {
			const type = typeof a
			if (type === typeof b && type !== "object" && type !== "undefined") return a + b
			const check = type === "string" || typeof b === "string" ? joined : operand
			return check(a, nameA) + check(b, nameB)
		}
		// Empty text comes before other words, but is no number and no date.
		function lacksValue(a, other) {
			if (typeof a !== "string") return a == null
			return typeof other === "string" ? a === "" && other[0] >= "0" && other[0] <= "9" : a.trim() === ""
		}
		return {
			"`+rewrite.Add+`": add,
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
				if (operator === "+") {
					summed(a, nameA, b, nameB)
					return add(a, nameA, b, nameB)
				}
				operand(a, nameA)
				operand(b, nameB)
				return operator === "-" ? a - b : operator === "*" ? a * b : a / b
			},
			"`+rewrite.Negate+`": a => calculated("*", a, -1) ?? -a,
			"`+rewrite.Number+`": a => calculated("*", a, 1) ?? Number(a),
		}
	}`, false)
})

// defineHelpers gives rewritten code the functions that it calls.
func (r *runtime) defineHelpers() {
	global := r.vm.GlobalObject()
	for name, check := range map[string]func(value, name goja.Value){
		rewrite.Single: r.checkSingle, rewrite.Compared: r.checkCompared, rewrite.Operand: r.checkOperand, rewrite.Joined: r.checkJoined,
		rewrite.Present: r.checkPresent, rewrite.Finite: r.checkFinite, rewrite.Piece: r.notePiece, rewrite.Pieces: r.checkPieces,
	} {
		r.hideValue(global, name, r.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			check(call.Argument(0), call.Argument(1))
			return call.Argument(0)
		}))
	}
	for name, show := range map[string]func(severalValues) goja.Value{
		rewrite.Logged: func(s severalValues) goja.Value { return r.vm.ToValue(s.values.String()) },
		rewrite.First:  func(s severalValues) goja.Value { return r.toJS(s.values.At(0)) },
	} {
		r.hideValue(global, name, r.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			if several, ok := asSeveral(call.Argument(0)); ok {
				return show(*several)
			}
			return call.Argument(0)
		}))
	}
	r.hideValue(global, rewrite.Formatted, r.vm.ToValue(r.formatted))
	build, _ := goja.AssertFunction(r.must(r.vm.RunProgram(operators())))
	helpers := r.must(build(goja.Undefined(),
		global.Get(rewrite.Compared), global.Get(rewrite.Operand), global.Get(rewrite.Joined),
		r.vm.ToValue(r.calculated), r.vm.ToValue(r.checkSum))).(*goja.Object)
	for _, name := range helpers.Keys() {
		r.hideValue(global, name, helpers.Get(name))
	}
}

func (*runtime) checkSingle(value, _ goja.Value) {
	if several, ok := asSeveral(value); ok {
		several.refuse()
	}
}

func (r *runtime) checkCompared(value, name goja.Value) {
	r.checkSingle(value, name)
	if isArray(value) {
		r.throwf("%s is a list, and is used as a single value; take an element, as with [0], or use includes or join", name)
	}
}

func (r *runtime) checkPresent(value, name goja.Value) {
	if isNullish(value) {
		r.throwf("%s is %s, and cannot be joined to text or used in arithmetic; say what stands in for it with ??, as in (x ?? \"\") or (x ?? 0)", name, value)
	}
	r.checkCompared(value, name)
}

func (r *runtime) checkOperand(value, name goja.Value) {
	r.checkPresent(value, name)
	if isShortText(value) && strings.TrimSpace(value.String()) == "" {
		r.throwf("%s is empty, and cannot be used in arithmetic; say what stands in for it with ||, as in (Number(x) || 0)", name)
	}
}

// isShortText leaves out a text that would take much memory to look at.
func isShortText(v goja.Value) bool { return goja.IsString(v) && builtin.JoinedLength(v) <= maxText }

func (r *runtime) checkJoined(value, name goja.Value) {
	r.checkPresent(value, name)
	r.checkFinite(value, name)
}

func (r *runtime) checkFinite(value, name goja.Value) {
	if isNotFinite(value) {
		r.throwf("%s is %s, which is not written as text; %s", name, value, notFiniteCause)
	}
}

const notFiniteCause = "look for text that is no number, or a division by zero"

func isNotFinite(v goja.Value) bool {
	return goja.IsNumber(v) && (math.IsNaN(v.ToFloat()) || math.IsInf(v.ToFloat(), 0))
}

// notePiece leaves a null, a list or several values to the check of the join.
func (r *runtime) notePiece(value, name goja.Value) {
	if _, isSeveral := asSeveral(value); !isNullish(value) && !isSeveral {
		r.pieces = append(r.pieces, tags.Piece{Text: value.String(), Name: name.String()})
	}
}

func (r *runtime) checkPieces(_, _ goja.Value) {
	err := tags.Check(r.purpose.Syntax, r.pieces)
	r.pieces = r.pieces[:0]
	if err != nil {
		r.throw(err)
	}
}

package fast

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/js/syntax"
)

// textMethod takes valid UTF-8. An argument that was not given is null.
type textMethod func(text string, a, b entry.Value) (entry.Value, bool)

func (c compiler) compileCall(n *ast.CallExpression) Expr {
	if name := syntax.Name(n.Callee); name != "" && len(n.ArgumentList) == 1 {
		return c.compileConversion(name, n.ArgumentList[0])
	}
	object, name, ok := syntax.Member(n.Callee)
	if !ok {
		return nil
	}
	if name == "getString" && len(n.ArgumentList) == 1 {
		return compileGetString(c.reference(object), n.ArgumentList[0])
	}
	if change := findCasing(name); change != nil && len(n.ArgumentList) == 0 {
		return change.compile(c.expr(object))
	}
	method := findTextMethod(name, len(n.ArgumentList))
	all, ok := c.compileAll(append([]ast.Expression{object}, n.ArgumentList...)...)
	if method == nil || !ok {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		var values [3]entry.Value
		for i, x := range all {
			var ok bool
			values[i], ok = x(s)
			if !ok || values[i].IsNull() {
				return giveUp()
			}
		}
		if text, ok := plainText(values[0]); ok {
			return method(text, values[1], values[2])
		}
		return giveUp()
	}
}

func (c compiler) compileConversion(name string, arg ast.Expression) Expr {
	var x Expr
	switch name {
	case "Number":
		x = c.unary(arg, asNumber)
	case "Boolean":
		x = c.truth(arg)
	case "String":
		x = c.unary(arg, func(v entry.Value) (entry.Value, bool) {
			text, ok := toText(v)
			return entry.Text(text), ok
		})
	}
	if x == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		if _, hidden := s.Item(name); hidden {
			return giveUp()
		}
		return x(s)
	}
}

func compileGetString(object Expr, arg ast.Expression) Expr {
	name, ok := syntax.String(arg)
	if !ok || object == nil {
		return nil
	}
	return func(s *hooks.Scope) (entry.Value, bool) {
		v, ok := object(s)
		if !ok || v.Entry() == nil {
			return giveUp()
		}
		if values := v.Entry().Get(name); values.IsNull() || values.At(0).Kind() == entry.KindNull {
			return entry.Value{}, true
		}
		return entry.Text(v.Entry().String(name)), true
	}
}

func findTextMethod(name string, args int) textMethod {
	type signature struct {
		name string
		args int
	}
	switch (signature{name, args}) {
	case signature{"trim", 0}:
		return trimming(strings.TrimFunc)
	case signature{"trimStart", 0}:
		return trimming(strings.TrimLeftFunc)
	case signature{"trimEnd", 0}:
		return trimming(strings.TrimRightFunc)
	case signature{"startsWith", 1}:
		return searching(strings.HasPrefix)
	case signature{"endsWith", 1}:
		return searching(strings.HasSuffix)
	case signature{"includes", 1}:
		return searching(strings.Contains)
	case signature{"indexOf", 1}:
		return indexOf
	case signature{"replace", 2}:
		return replacing(1)
	case signature{"replaceAll", 2}:
		return replacing(-1)
	case signature{"slice", 1}, signature{"slice", 2}:
		return slice
	case signature{"substring", 1}, signature{"substring", 2}:
		return substring
	case signature{"charAt", 1}:
		return func(text string, at, _ entry.Value) (entry.Value, bool) {
			return substring(text, at, entry.Int(at.Int()+1))
		}
	case signature{"padStart", 2}:
		return padStart
	default:
		return nil
	}
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func utf16Length(text string) int {
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}

// isSpace differs from Unicode's white space in two characters.
func isSpace(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }

func trimming(trim func(string, func(rune) bool) string) textMethod {
	return func(text string, _, _ entry.Value) (entry.Value, bool) { return entry.Text(trim(text, isSpace)), true }
}

// casing covers the Latin, Greek and Cyrillic letters that map one to one, whatever stands around them.
type casing struct {
	change func(string) string
	// first is the first of the 26 ASCII letters that change.
	first byte
}

func findCasing(method string) *casing {
	return map[string]*casing{"toLowerCase": {strings.ToLower, 'A'}, "toUpperCase": {strings.ToUpper, 'a'}}[method]
}

func hasSpecialCase(r rune) bool {
	return r >= '\u0530' || r >= utf8.RuneSelf && strings.ContainsRune("ßİŉǰΐΰΣ", r)
}

func (c *casing) compile(operand Expr) Expr {
	if operand == nil {
		return nil
	}
	first := c.first
	return func(s *hooks.Scope) (entry.Value, bool) {
		v, ok := operand(s)
		if !ok || v.Kind() != entry.KindText {
			return giveUp()
		}
		var short [64]byte
		text := v.String()
		changed := append(short[:0], text...)
		for i, char := range changed {
			if char >= utf8.RuneSelf {
				// Bytes that are not UTF-8 count as U+FFFD, which is special.
				return entry.Text(c.change(text)), !strings.ContainsFunc(text, hasSpecialCase)
			}
			if char-first < 26 {
				char ^= 'a' - 'A'
			}
			changed[i] = char
		}
		return entry.Text(s.Engine.Texts.String(changed)), true
	}
}

func searching(search func(text, part string) bool) textMethod {
	return func(text string, arg, _ entry.Value) (entry.Value, bool) {
		part, ok := plainText(arg)
		return entry.Bool(search(text, part)), ok
	}
}

func indexOf(text string, arg, _ entry.Value) (entry.Value, bool) {
	part, ok := plainText(arg)
	at := strings.Index(text, part)
	if at > 0 {
		at = utf16Length(text[:at])
	}
	return entry.Int(int64(at)), ok
}

func replacing(times int) textMethod {
	return func(text string, a, b entry.Value) (entry.Value, bool) {
		old, okOld := plainText(a)
		replacement, okNew := plainText(b)
		if !okOld || !okNew || old == "" || strings.Contains(replacement, "$") {
			return giveUp()
		}
		return entry.Text(strings.Replace(text, old, replacement, times)), true
	}
}

// bounds returns the two positions that a method was given, where they count bytes.
func bounds(text string, a, b entry.Value) (from, to, length int64, ok bool) {
	length = int64(len(text))
	if b.IsNull() {
		b = entry.Int(length)
	}
	return a.Int(), b.Int(), length, a.Kind() == entry.KindInt && b.Kind() == entry.KindInt && isASCII(text)
}

func slice(text string, a, b entry.Value) (entry.Value, bool) {
	from, to, length, ok := bounds(text, a, b)
	place := func(at int64) int64 {
		if at < 0 {
			return max(0, length+at)
		}
		return min(at, length)
	}
	return entry.Text(text[place(from):max(place(from), place(to))]), ok
}

func substring(text string, a, b entry.Value) (entry.Value, bool) {
	from, to, length, ok := bounds(text, a, b)
	if !ok || from < 0 || to < from {
		return giveUp()
	}
	return entry.Text(text[min(from, length):min(to, length)]), true
}

func padStart(text string, width, with entry.Value) (entry.Value, bool) {
	const widest = 1024
	pad, ok := plainText(with)
	if !ok || len(pad) != 1 || width.Kind() != entry.KindInt || width.Int() < 0 || width.Int() > widest {
		return giveUp()
	}
	return entry.Text(strings.Repeat(pad, max(0, int(width.Int())-utf16Length(text))) + text), true
}

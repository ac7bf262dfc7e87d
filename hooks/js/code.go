package js

import (
	"context"
	"slices"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/hooks/js/internal/analysis"
	"github.com/loopline/loopline/hooks/js/internal/fast"
	"github.com/loopline/loopline/hooks/js/internal/joins"
	"github.com/loopline/loopline/hooks/js/internal/rewrite"
	"github.com/loopline/loopline/internal/js/syntax"
	"github.com/loopline/loopline/internal/scripting"
	"github.com/loopline/loopline/internal/scripting/specialize"
)

// code is a compiled function that any of its engine's runtimes can call.
type code struct {
	engine  *Engine
	id      int
	source  Source
	purpose specialize.Purpose
	// program is the code as [rewrite] makes it. Most code is compiled to Go, and never needs it.
	program    func() (*goja.Program, error)
	facts      *analysis.Facts
	readOnly   bool
	uses       analysis.Uses
	meaning    string
	attributes analysis.Attributes
	// hidden lists the names it uses that a script file declares, and that no loop's item can take over.
	hidden []string
	// byMember has the variables of which it only takes members.
	byMember map[string]bool
}

func (e *Engine) newCode(source Source, function *ast.FunctionLiteral, parse parseFunc) *code {
	c := &code{engine: e, source: source}
	c.prepare(parse)
	c.facts = analysis.Function(function, &e.globals)
	c.uses = analysis.Variables(function, &e.files)
	c.attributes = analysis.AttributesOf(function, &e.files, &e.globals)
	c.byMember = analysis.UsedByMember(function)
	c.readOnly = c.facts.Given(0).ReadOnly
	e.hazards.Or(uint32(c.facts.Causes))
	for name := range c.facts.Free {
		if _, declared := e.globals.Declared[name]; declared {
			c.hidden = append(c.hidden, name)
		}
	}
	return c
}

type parseFunc func(Source) (*ast.Program, *ast.FunctionLiteral, error)

// prepare gives the code a program of its own. That is made from a fresh tree, so the analysis sees only what was written.
func (c *code) prepare(parse parseFunc) {
	c.id = int(c.engine.compiled.Add(1)) - 1
	c.program = sync.OnceValues(func() (*goja.Program, error) {
		tree, function, err := parse(c.source)
		if err != nil {
			return nil, err
		}
		rewrite.Function(function, c.purpose, c.joinsOf(function))
		return goja.CompileAST(tree, false)
	})
}

func (c *code) joinsOf(function *ast.FunctionLiteral) joins.Plan {
	if c.purpose.Syntax == "" {
		return joins.Plan{}
	}
	return joins.Find(resultOf(function), c.purpose.Syntax, func(name string) bool {
		_, declared := c.engine.globals.Declared[name]
		return declared || c.engine.globals.Roots[name]
	})
}

func (c *code) Analysis() scripting.Analysis {
	a := c.facts.Given(c.engine.currentHazards())
	a.Source, a.Meaning = c.source.Text, c.meaning
	c.uses.Into(&a)
	c.attributes.Into(&a)
	return a
}

// canSkipRuntime reports whether the names in the code still mean what the compiled Go takes them to, and nobody asks which are absent.
func (c *code) canSkipRuntime(s *hooks.Scope) bool {
	return c.hidden == nil && s.Engine.Absent == nil && c.engine.currentHazards()&analysis.PatchesBuiltins == 0
}

type script struct {
	*code
	fast *fast.Script
}

func (e *Engine) compileScript(source Source) (*script, error) {
	_, function, err := parseScript(source)
	if err == nil {
		err = checkTests(function, source, "")
	}
	if err != nil {
		return nil, err
	}
	c := &script{code: e.newCode(source, function, parseScript), fast: fast.CompileScript(function.Body)}
	c.meaning = analysis.ScriptMeaning(function.Body, source.Text, &e.files)
	return c, nil
}

func (c *script) Analysis() scripting.Analysis {
	a := c.code.Analysis()
	a.Simple = a.Pure && c.fast != nil
	return a
}

func (c *script) Run(ctx context.Context, s *hooks.Scope) error {
	if c.fast != nil && c.canSkipRuntime(s) {
		if done, signal := c.fast.Run(s); done {
			return signal
		}
	}
	_, _, err := c.call(ctx, s)
	return err
}

type expression struct {
	*code
	fast      fast.Expr
	path      []string
	condition bool
	// several lets the result be an attribute's several values.
	several  bool
	function *ast.FunctionLiteral
	// specials has what For has returned, by purpose, since a line asks again at each run.
	specials *sync.Map
}

func (e *Engine) compileExpr(source Source, condition bool) (*expression, error) {
	_, function, err := parseExpression(source)
	if err == nil {
		err = checkTests(function, source, expressionOpening)
	}
	if err == nil && condition {
		err = checkTest(resultOf(function), source, expressionOpening)
	}
	if err != nil {
		return nil, err
	}
	result := resultOf(function)
	x := &expression{code: e.newCode(source, function, parseExpression), path: syntax.Path(result), condition: condition}
	x.function, x.specials = function, &sync.Map{}
	x.meaning = analysis.Meaning(result, source.Text, &e.files)
	if condition {
		x.meaning = "(condition " + x.meaning + ")"
		x.fast = fast.CompileCondition(result)
	} else {
		x.fast = fast.CompileExpr(result, specialize.Purpose{}, joins.Plan{})
	}
	return x, nil
}

// For implements [specialize.Specializer].
func (x *expression) For(purpose specialize.Purpose) hooks.Expr {
	if x.condition {
		return x
	}
	if known, ok := x.specials.Load(purpose); ok {
		return known.(*expression)
	}
	special := *x
	special.code = new(*x.code)
	special.purpose = purpose
	special.prepare(parseExpression)
	special.fast = fast.CompileExpr(resultOf(x.function), purpose, special.joinsOf(x.function))
	x.specials.Store(purpose, &special)
	return &special
}

func (x *expression) Analysis() scripting.Analysis {
	a := x.code.Analysis()
	a.Simple = a.Pure && x.fast != nil
	return a
}

func (x *expression) Eval(ctx context.Context, s *hooks.Scope) (entry.Value, error) {
	if x.fast != nil && x.canSkipRuntime(s) {
		if value, ok := x.fast(s); ok {
			return value, nil
		}
	}
	r, result, err := x.call(ctx, s)
	switch {
	case err != nil:
		return entry.Value{}, explainWord(err, x.source)
	case x.condition:
		return entry.Bool(result.ToBoolean()), nil
	}
	if several, ok := asSeveral(result); ok && !x.several {
		return entry.Value{}, placed(several.misuse(), x.source)
	}
	return r.result(x.source, result)
}

func (x *expression) asValues() hooks.Expr {
	switch {
	case x.path == nil, x.hidden != nil:
		return x
	case !syntax.IsRoot(x.path[0]):
		if syntax.IsReserved(x.path[0]) && (x.path[0] != "vars" || len(x.path) == 1) {
			return x
		}
		return reference{x}
	case len(x.path) == 1, len(x.path) > 2 && x.path[len(x.path)-1] == "length":
		// A whole entry must be copied, and work.name.length is the length of a text.
		return x
	default:
		return hooks.Reference{Root: hooks.Root(x.path[0]), Path: x.path[1:]}
	}
}

// reference stands for all the values under a loop's item or a variable.
type reference struct{ *expression }

// For leaves a reference as it is, since it neither calculates nor joins.
func (x reference) For(specialize.Purpose) hooks.Expr { return x }

func (x reference) Analysis() scripting.Analysis {
	analysis := x.expression.Analysis()
	analysis.AllValues = x.path[0] != "vars" && len(x.path) > 1
	analysis.Meaning = "(values " + analysis.Meaning + ")"
	return analysis
}

func (x reference) Eval(ctx context.Context, s *hooks.Scope) (entry.Value, error) {
	start, found := s.Item(x.path[0])
	rest := x.path[1:]
	if x.path[0] == "vars" {
		start, rest, found = variableValue(s.Vars, rest)
	}
	if found {
		if value, ok := descend(start, rest); ok {
			value = value.Clone()
			if x.path[0] == "vars" && showsPlain(s.Vars, x.path[1]) {
				markPlain(value)
			}
			return value, nil
		}
	}
	return x.expression.Eval(ctx, s)
}

// descend gathers the values at a path. It leaves the length of a text or an array to JavaScript.
func descend(value entry.Value, path []string) (entry.Value, bool) {
	if len(path) == 0 || value.Kind() == entry.KindNull && !slices.Contains(path, "length") {
		return value, true
	}
	if slices.Contains(path[1:], "length") || path[0] == "length" && value.Kind() != entry.KindNested {
		return value, false
	}
	var gathered []entry.Value
	for item := range value.Values() {
		found, _ := hooks.Work(path...).Eval(context.Background(), &hooks.Scope{Work: item.Entry()})
		if value.Kind() != entry.KindList {
			return found, true
		}
		gathered = slices.AppendSeq(gathered, found.Values())
	}
	return value.WithItems(gathered), true
}

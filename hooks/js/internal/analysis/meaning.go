package analysis

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/loopline/loopline/internal/js/syntax"
)

// Meaning returns [scripting.Analysis.Meaning] for an expression with that text. It covers what the expression uses of the
// script files.
func Meaning(expression ast.Expression, text string, files *Files) string {
	p := newPrinter(text)
	p.node(expression)
	return p.using(files)
}

// using returns what has been written, with the digest of what that mentions of the script files.
func (p *printer) using(files *Files) string {
	if digest := files.digest(p.mentions); digest != "" {
		return "(using " + digest + " " + p.String() + ")"
	}
	return p.String()
}

// printer writes a syntax tree as nested lists: a + 1 is (+ a (int "1")). State holds digests of what it writes, so the
// form of a node must never change, whatever becomes of goja's types.
type printer struct {
	strings.Builder
	source    string
	mentions  map[string]bool
	skipsLogs bool
}

func newPrinter(source string) *printer { return &printer{source: source, mentions: map[string]bool{}} }

// list writes a head and its nodes.
func (p *printer) list(head string, nodes ...ast.Node) {
	p.WriteString("(" + head)
	for _, node := range nodes {
		p.WriteByte(' ')
		p.node(node)
	}
	p.WriteByte(')')
}

// with returns the nodes of a slice after the first ones.
func with[T ast.Node](rest []T, first ...ast.Node) []ast.Node {
	for _, node := range rest {
		if _, empty := ast.Node(node).(*ast.EmptyStatement); !empty {
			first = append(first, node)
		}
	}
	return first
}

func flag(set bool, word string) string {
	if set {
		return " " + word
	}
	return ""
}

// scalar writes a value as [hooks.Literal] does.
func (p *printer) scalar(kind, text string) { p.list(kind + " " + strconv.QuoteToASCII(text)) }

func (p *printer) text(text unistring.String) {
	if s := text.String(); !strings.ContainsRune(s, utf8.RuneError) {
		p.scalar("text", s)
	} else {
		p.scalar("utf16", fmt.Sprintf("%04x", text.AsUtf16()[1:])) // which tells lone surrogates apart
	}
}

func (p *printer) number(value any) {
	switch n := value.(type) {
	case *big.Int:
		p.scalar("bigint", n.String())
	case int64:
		p.number(float64(n))
	case float64:
		if n < 1<<53 && n == float64(int64(n)) {
			p.scalar("int", strconv.FormatInt(int64(n), 10))
		} else {
			p.scalar("number", strconv.FormatFloat(n, 'g', -1, 64))
		}
	}
}

func key(name *ast.Identifier) ast.Node {
	if name == nil {
		return nil
	}
	return &ast.StringLiteral{Value: name.Name}
}

func (p *printer) node(node ast.Node) {
	switch n := node.(type) {
	case nil:
		p.WriteString("()")
	case *ast.Identifier:
		p.mentions[n.Name.String()] = true
		p.WriteString(n.Name.String())
	case *ast.StringLiteral:
		p.text(n.Value)
	case *ast.NumberLiteral:
		p.number(n.Value)
	case *ast.BooleanLiteral:
		p.scalar("bool", strconv.FormatBool(n.Value))
	case *ast.NullLiteral:
		p.scalar("null", "")
	case *ast.RegExpLiteral:
		p.scalar("regexp", n.Pattern+"/"+n.Flags)
	case *ast.TemplateLiteral:
		p.template(n)
	case *ast.ArrayLiteral:
		p.list("array", with(n.Value)...)
	case *ast.ObjectLiteral:
		p.list("object", with(n.Value)...)
	case *ast.ArrayPattern:
		p.list("array-pattern", with(n.Elements, n.Rest)...)
	case *ast.ObjectPattern:
		p.list("object-pattern", with(n.Properties, n.Rest)...)
	case *ast.PropertyShort:
		p.list("shorthand", &n.Name, n.Initializer)
	case *ast.PropertyKeyed:
		p.list("property "+propertyKind(n.Kind)+flag(n.Computed, "computed"), n.Key, n.Value)
	case *ast.SpreadElement:
		p.list("...", n.Expression)
	case *ast.DotExpression:
		p.member(n.Left, key(&n.Identifier))
	case *ast.BracketExpression:
		p.member(n.Left, n.Member)
	case *ast.PrivateDotExpression:
		p.list(".", n.Left, &n.Identifier)
	case *ast.PrivateIdentifier:
		p.scalar("private", n.Name.String())
	case *ast.Optional:
		p.list("?.", n.Expression)
	case *ast.OptionalChain:
		p.list("chain", n.Expression)
	case *ast.CallExpression:
		p.list("call", with(n.ArgumentList, n.Callee)...)
	case *ast.NewExpression:
		p.list("new", with(n.ArgumentList, n.Callee)...)
	case *ast.UnaryExpression:
		p.list("unary "+n.Operator.String()+flag(n.Postfix, "postfix"), n.Operand)
	case *ast.BinaryExpression:
		p.list(n.Operator.String(), n.Left, n.Right)
	case *ast.AssignExpression:
		p.list("assign"+flag(n.Operator != token.ASSIGN, n.Operator.String()), n.Left, n.Right)
	case *ast.ConditionalExpression:
		p.list("?", n.Test, n.Consequent, n.Alternate)
	case *ast.SequenceExpression:
		p.list(",", with(n.Sequence)...)
	case *ast.YieldExpression:
		p.list("yield"+flag(n.Delegate, "*"), n.Argument)
	case *ast.AwaitExpression:
		p.list("await", n.Argument)
	case *ast.ThisExpression:
		p.list("this")
	case *ast.SuperExpression:
		p.list("super")
	case *ast.MetaProperty:
		p.list("meta", key(n.Meta), key(n.Property))
	default:
		p.declaration(node)
	}
}

func propertyKind(kind ast.PropertyKind) string {
	return map[ast.PropertyKind]string{
		ast.PropertyKindValue: "value", ast.PropertyKindGet: "get", ast.PropertyKindSet: "set", ast.PropertyKindMethod: "method",
	}[kind]
}

func (p *printer) member(object, key ast.Node) {
	if name, ok := syntax.String(key); ok && syntax.Name(object) == "globalThis" {
		p.mentions[name] = true
	}
	p.list(".", object, key)
}

func (p *printer) template(n *ast.TemplateLiteral) {
	if n.Tag == nil && len(n.Expressions) == 0 {
		p.text(n.Elements[0].Parsed)
		return
	}
	nodes := []ast.Node{n.Tag}
	for i, element := range n.Elements {
		text := element.Parsed
		if n.Tag != nil { // a tag sees the escapes too
			text = unistring.NewFromString(strings.ReplaceAll(element.Literal, "\r\n", "\n"))
		}
		nodes = append(nodes, &ast.StringLiteral{Value: text})
		if i < len(n.Expressions) {
			nodes = append(nodes, n.Expressions[i])
		}
	}
	p.list("template", nodes...)
}

func (p *printer) declaration(node ast.Node) {
	switch n := node.(type) {
	case *ast.FunctionDeclaration:
		p.list("declare", n.Function)
	case *ast.ClassDeclaration:
		p.list("declare", n.Class)
	case *ast.FunctionLiteral:
		p.list("function"+flag(n.Async, "async")+flag(n.Generator, "*"), key(n.Name), n.ParameterList, n.Body)
	case *ast.ArrowFunctionLiteral:
		p.list("=>"+flag(n.Async, "async"), n.ParameterList, n.Body)
	case *ast.ParameterList:
		p.list("parameters", with(n.List, n.Rest)...)
	case *ast.ExpressionBody:
		p.list("return", n.Expression)
	case *ast.ClassLiteral:
		p.list("class", with(n.Body, key(n.Name), n.SuperClass)...)
	case *ast.FieldDefinition:
		p.list("field"+flag(n.Static, "static")+flag(n.Computed, "computed"), n.Key, n.Initializer)
	case *ast.MethodDefinition:
		p.list("property "+propertyKind(n.Kind)+flag(n.Static, "static")+flag(n.Computed, "computed"), n.Key, n.Body)
	case *ast.ClassStaticBlock:
		p.list("static", n.Block)
	case *ast.Binding:
		p.list("bind", n.Target, n.Initializer)
	case *ast.VariableStatement:
		p.list("var", with(n.List)...)
	case *ast.ForLoopInitializerVarDeclList:
		p.list("var", with(n.List)...)
	case *ast.ForIntoVar:
		p.list("var", n.Binding)
	case *ast.LexicalDeclaration:
		p.list("let"+flag(n.Token == token.CONST, "const"), with(n.List)...)
	case *ast.ForLoopInitializerLexicalDecl:
		p.node(&n.LexicalDeclaration)
	case *ast.ForDeclaration:
		p.list("let"+flag(n.IsConst, "const"), n.Target)
	default:
		p.statement(node)
	}
}

func (p *printer) statement(node ast.Node) {
	if p.skipsLogs && onlyLogs(node) {
		p.block(nil)
		return
	}
	switch n := node.(type) {
	case *ast.BlockStatement:
		p.block(with(n.List))
	case *ast.EmptyStatement, *ast.DebuggerStatement:
		p.block(nil)
	case *ast.ExpressionStatement:
		p.node(n.Expression)
	case *ast.ForLoopInitializerExpression:
		p.node(n.Expression)
	case *ast.ForIntoExpression:
		p.node(n.Expression)
	case *ast.IfStatement:
		p.list("if", n.Test, n.Consequent, n.Alternate)
	case *ast.SwitchStatement:
		p.list("switch", with(n.Body, n.Discriminant)...)
	case *ast.CaseStatement:
		p.list("case", with(n.Consequent, n.Test)...)
	case *ast.ForStatement:
		p.list("for", n.Initializer, n.Test, n.Update, n.Body)
	case *ast.ForInStatement:
		p.list("for-in", n.Into, n.Source, n.Body)
	case *ast.ForOfStatement:
		p.list("for-of"+flag(n.Await, "await"), n.Into, n.Source, n.Body)
	case *ast.WhileStatement:
		p.list("while", n.Test, n.Body)
	case *ast.DoWhileStatement:
		p.list("do", n.Body, n.Test)
	case *ast.LabelledStatement:
		p.list("label", key(n.Label), n.Statement)
	case *ast.BranchStatement:
		p.list(n.Token.String(), key(n.Label))
	case *ast.ReturnStatement:
		p.list("return", n.Argument)
	case *ast.ThrowStatement:
		p.list("throw", n.Argument)
	case *ast.TryStatement:
		p.try(n)
	case *ast.CatchStatement:
		p.list("catch", n.Parameter, n.Body)
	case *ast.WithStatement:
		p.list("with", n.Object, n.Body)
	default:
		// For syntax that a later goja adds, any change of the text must count.
		p.scalar("source", p.source)
	}
}

// block leaves out braces that hold one statement, unless they limit what it declares.
func (p *printer) block(statements []ast.Node) {
	if p.skipsLogs {
		statements = slices.DeleteFunc(statements, onlyLogs)
	}
	if len(statements) == 1 {
		switch statements[0].(type) {
		case *ast.LexicalDeclaration, *ast.FunctionDeclaration, *ast.ClassDeclaration:
		default:
			p.node(statements[0])
			return
		}
	}
	p.list("block", statements...)
}

func (p *printer) try(n *ast.TryStatement) {
	nodes := []ast.Node{n.Body, nil, nil}
	if n.Catch != nil {
		nodes[1] = n.Catch
	}
	if n.Finally != nil {
		nodes[2] = n.Finally
	}
	p.list("try", nodes...)
}

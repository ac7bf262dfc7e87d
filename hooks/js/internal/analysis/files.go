package analysis

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/dop251/goja/ast"

	"github.com/loopline/loopline/internal/js/syntax"
)

// Files holds the top-level statements of the script files, in order. The zero Files has none.
type Files struct {
	statements []topStatement
	// declaring has the indexes of the statements that declare each name.
	declaring map[string][]int
	// loose has the indexes of the statements that declare nothing, and looseNames the names that they mention.
	loose      []int
	looseNames map[string]bool
	patches    bool
}

type topStatement struct {
	node ast.Statement
	// function is its name, if it declares a function.
	function string
	digest   [sha256.Size]byte
	mentions map[string]bool
}

// Add takes in a file, with its text and the hazards that it causes.
func (f *Files) Add(program *ast.Program, text string, causes Hazards) {
	if f.declaring == nil {
		f.declaring, f.looseNames = map[string][]int{}, map[string]bool{}
	}
	f.patches = f.patches || causes&PatchesBuiltins != 0
	for _, node := range program.Body {
		if _, empty := node.(*ast.EmptyStatement); empty {
			continue
		}
		p := newPrinter(text)
		p.node(node)
		s := topStatement{node: node, digest: sha256.Sum256([]byte(p.String())), mentions: p.mentions}
		if n, ok := node.(*ast.FunctionDeclaration); ok {
			s.function = syntax.Name(n.Function.Name)
		}
		index, declares := len(f.statements), false
		eachDeclared(node, func(name string, _ ast.Expression) {
			f.declaring[name], declares = append(f.declaring[name], index), true
		})
		if !declares {
			f.loose = append(f.loose, index)
			maps.Copy(f.looseNames, p.mentions)
		}
		f.statements = append(f.statements, s)
	}
}

// eachDeclared gives each name that a statement declares, with the code that gives it its value, which may be nil.
func eachDeclared(statement ast.Statement, visit func(name string, code ast.Expression)) {
	var bindings []*ast.Binding
	switch n := statement.(type) {
	case *ast.FunctionDeclaration:
		visit(syntax.Name(n.Function.Name), n.Function)
	case *ast.ClassDeclaration:
		visit(syntax.Name(n.Class.Name), n.Class)
	case *ast.LexicalDeclaration:
		bindings = n.List
	case *ast.VariableStatement:
		bindings = n.List
	}
	for _, b := range bindings {
		eachTarget(b.Target, func(ast.Expression) {}, func(target ast.Expression) { visit(syntax.Name(target), b.Initializer) })
	}
}

// digest sums up the statements on which code that mentions those names may depend. It is empty if there are none.
func (f *Files) digest(mentions map[string]bool) string {
	reached := map[int]bool{}
	var reach func(indexes []int)
	reach = func(indexes []int) {
		for _, i := range indexes {
			if !reached[i] {
				reached[i] = true
				for name := range f.statements[i].mentions {
					reach(f.declaring[name])
				}
			}
		}
	}
	// A statement that declares nothing may change whatever is declared, make a global, or patch a built-in.
	needsLoose := f.patches
	for name := range mentions {
		reach(f.declaring[name])
		needsLoose = needsLoose || f.declaring[name] != nil || f.looseNames[name] && !syntax.IsReserved(name) && !isStandard(name)
	}
	if needsLoose {
		reach(f.loose)
	}
	if len(reached) == 0 {
		return ""
	}
	// Functions are hoisted, so their order is only layout.
	order := slices.SortedFunc(maps.Keys(reached), func(a, b int) int {
		return cmp.Or(cmp.Compare(f.statements[a].function, f.statements[b].function), a-b)
	})
	sum := sha256.New()
	for _, i := range order {
		sum.Write(f.statements[i].digest[:])
	}
	return hex.EncodeToString(sum.Sum(nil))
}

package syntax

import (
	"strings"

	"github.com/dop251/goja/ast"
)

// IsLog reports whether a call only logs or prints its arguments.
func IsLog(call *ast.CallExpression) bool {
	name := strings.Join(Path(call.Callee), ".")
	return strings.HasPrefix(name, "console.") || name == "task.logmsg" || name == "task.dumpEntry"
}

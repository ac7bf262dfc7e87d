package mysql

import (
	"context"
	"regexp"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
)

// withoutTransactions is 1 for a table that cannot roll back.
const withoutTransactions = `SELECT count(*) FROM information_schema.tables t
	JOIN information_schema.engines e ON e.engine = t.engine
	WHERE t.table_schema = ? AND t.table_name = ? AND e.transactions <> 'YES'`

const readView = "SELECT view_definition FROM information_schema.views WHERE table_schema = ? AND table_name = ?"

// viewedTable finds a table in a view's definition, which the server keeps in this spelling.
var viewedTable = regexp.MustCompile("(?:from|join) \\(*(`(?:[^`]|``)+`\\.`(?:[^`]|``)+`)")

func (d mysqlDialect) RollsBack(ctx context.Context, c *dialect.Session, table string) (bool, error) {
	at, err := d.findTable(ctx, c, table)
	if err != nil || !at.exists {
		return true, err
	}
	var count int
	if err := c.Tx.Read(ctx, c.Statement(withoutTransactions, at.space, at.name), sqltx.ScanRow(&count)); err != nil || count > 0 {
		return false, err
	}
	var definition string
	if err := c.Tx.Read(ctx, c.Statement(readView, at.space, at.name), sqltx.ScanRow(&definition)); err != nil {
		return false, err
	}
	// A view that joins tables may only read those without transactions.
	if viewed := viewedTable.FindAllStringSubmatch(definition, -1); len(viewed) == 1 && viewed[0][1] != at.quoted() {
		return d.RollsBack(ctx, c, viewed[0][1])
	}
	return true, nil
}

const namePattern = "(?:`(?:[^`]|``)+`|[\\pL\\d_$]+)"

var writtenTable = regexp.MustCompile(`(?is)^(?:\s|/\*.*?\*/|(?:#|--\s)[^\n]*)*(?:insert|replace|update|delete)\s+` +
	`(?:(?:low_priority|delayed|high_priority|quick|ignore|into|from)\s+)*(` + namePattern + `(?:\.` + namePattern + `)?)`)

// onlyTable finds the table of a SELECT that joins none to it.
var (
	onlyTable = regexp.MustCompile(`(?is)\bfrom\s+(` + namePattern + `(?:\.` + namePattern + `)?)(?:\s+(?:as\s+)?\w+)??\s*(?:;?\s*$|\b(?:where|group|order|limit)\b)`)
	fromWord  = regexp.MustCompile(`(?i)\bfrom\b`)
)

func (mysqlDialect) TableOf(statement string) string {
	if match := writtenTable.FindStringSubmatch(statement); match != nil {
		return match[1]
	}
	if match := onlyTable.FindStringSubmatch(statement); match != nil && len(fromWord.FindAllString(statement, 2)) == 1 {
		return match[1]
	}
	return ""
}

func (mysqlDialect) Commits(verb, next string) dialect.Commit {
	switch {
	case next == "temporary":
		return dialect.Never
	case dialect.OneOf(verb, "lock", "unlock", "xa") || verb == "set" && next == "autocommit":
		return dialect.Controls
	case verb == "set" && next == "password", dialect.OneOf(verb, "create", "alter", "drop", "rename", "truncate", "grant", "revoke",
		"analyze", "check", "optimize", "repair", "flush", "reset", "cache", "install", "uninstall"):
		return dialect.Always
	case dialect.OneOf(verb, "call", "execute"):
		return dialect.Perhaps
	}
	return dialect.Never
}

package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

// columnType is what the catalog or the driver says of a type.
type columnType struct {
	// name is such as "int", and full such as "int(10) unsigned".
	name, full string
	// size counts characters, bytes, bits or digits. scale is -1 if there is none.
	size               int64
	scale              int
	charset, collation string
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// asUnsigned and asDecimal bind a number that travels as text, which the server would else compare as a double.
const (
	asUnsigned = "CAST(CONCAT(?) AS UNSIGNED)" // MySQL would first read a bare value as signed
	asDecimal  = "CAST(? AS DECIMAL(65,30))"
)

func (t columnType) column(name string) *schema.Column {
	kind, how := t.kind()
	col := schema.NewColumn(name, quote(name), kind, how)
	col.Sized, col.Size, col.Scale = t.size > 0, int(min(t.size, math.MaxInt32)), t.scale
	switch kind {
	case schema.KindInt, schema.KindBool:
		if how.travelsAsText() {
			col.Cast = asUnsigned
		} else if kind == schema.KindBool {
			col.Selected += " + 0" // the driver would give true for 2
		}
	case schema.KindDecimal:
		col.Cast = asDecimal
		if col.Sized {
			col.Cast = fmt.Sprintf("CAST(? AS DECIMAL(%d,%d))", max(col.Size, col.Scale), col.Scale)
		}
	case schema.KindFloat:
		col.Size = 64
		if t.name == "float" {
			col.Size, col.Selected = 32, col.Quoted+" + 0e0"
		}
	case schema.KindDate, schema.KindTime:
		// As text, it does not depend on how an embedder's pool reads times.
		col.Sized, col.Selected = t.scale >= 0, "CAST("+col.Quoted+" AS CHAR)"
	case schema.KindText, schema.KindPadded:
		col.Verbatim = "CAST(CONVERT(" + col.Quoted + " USING utf8mb4) AS BINARY)"
	case schema.KindEnum, schema.KindOther:
		col.Labels = parseLabels(t.full)
	}
	return col
}

func (t columnType) kind() (schema.Kind, codec) {
	how := codec{typeName: t.name, unsigned: strings.Contains(t.full, "unsigned")}
	how.bits = integerBits[t.name]
	if strings.HasPrefix(t.full, "tinyint(1)") {
		return schema.KindBool, how
	} else if how.bits > 0 {
		return schema.KindInt, how
	}
	switch t.name {
	case "bit":
		how.bits, how.unsigned = cmp.Or(int(t.size), 64), true
		if how.bits == 1 {
			return schema.KindBool, how
		}
		return schema.KindInt, how
	case "year":
		how.bits = 16
		return schema.KindInt, how
	case "decimal":
		return schema.KindDecimal, how
	case "float", "double":
		return schema.KindFloat, how
	case "date":
		return schema.KindDate, how
	case "datetime", "timestamp":
		return schema.KindTime, how
	case "char":
		return schema.KindPadded, how
	case "varchar", "null":
		return schema.KindText, how
	case "tinytext", "text", "mediumtext", "longtext":
		how.countsBytes = strings.HasPrefix(t.charset, "utf8")
		return schema.KindText, how
	case "enum":
		return schema.KindEnum, how
	case "json":
		how.isBinaryJSON = t.charset == ""
		return schema.KindJSON, how
	case "uuid":
		return schema.KindUUID, how
	case "set", "time", "inet4", "inet6":
		return schema.KindOther, how
	}
	return schema.KindBytes, how
}

var (
	quotedLabel    = regexp.MustCompile(`'(?:[^']|'')*'`)
	labelUnescaper = strings.NewReplacer("''", "'", `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

// parseLabels reads those of a type such as enum('a','b').
func parseLabels(full string) (labels []string) {
	for _, quoted := range quotedLabel.FindAllString(full, -1) {
		labels = append(labels, labelUnescaper.Replace(quoted[1:len(quoted)-1]))
	}
	return labels
}

func (mysqlDialect) ResultColumn(typed *sql.ColumnType) *schema.Column {
	t := columnType{full: strings.ToLower(typed.DatabaseTypeName()), scale: -1}
	t.name = strings.TrimPrefix(t.full, "unsigned ")
	switch t.name {
	case "boolean":
		t.name, t.full = "tinyint", "tinyint(1)"
	case "enum", "set": // their labels are not known
		t.name = "varchar"
	}
	return t.column(typed.Name())
}

// Parameters leaves each value its own type, since the server does not say what it expects.
func (mysqlDialect) Parameters(_ context.Context, _ *dialect.Session, _ string, names []string) ([]*schema.Column, error) {
	columns := make([]*schema.Column, len(names))
	for i, name := range names {
		columns[i] = schema.NewColumn(name, quote(name), schema.KindAny, codec{})
	}
	return columns, nil
}

package dialect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// Definition describes a table to create.
type Definition struct {
	Name, Quoted string
	Fields       []Field
	// Key is the primary key. Without one, each of Indexes needs an index.
	Key     []Field
	Indexes [][]Field
}

// Field is a column to create.
type Field struct {
	Name, Quoted string
	// First is its first value, and Coming the kind that the map gives it.
	First  entry.Value
	Coming entry.Kind
}

// Kind returns the kind of the field's values, which is text if they are mixed.
func (f Field) Kind() (kind entry.Kind, mixed bool) {
	for item := range f.First.Values() {
		kind = cmp.Or(kind, item.Kind())
		if item.Kind() != kind && item.Kind() != entry.KindNull {
			return entry.KindText, true
		}
	}
	return cmp.Or(kind, f.Coming), false
}

// In reports whether the field is one of the others.
func (f Field) In(fields []Field) bool {
	return slices.ContainsFunc(fields, func(other Field) bool { return other.Name == f.Name })
}

// FieldList returns the quoted names of fields, with commas between them.
func FieldList(fields []Field) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Quoted
	}
	return strings.Join(names, ", ")
}

// CheckNames reports a name that is empty, is not plain text, or has more than so many bytes.
func (d Definition) CheckNames(longest int) error {
	for _, field := range append(slices.Clip(d.Fields), Field{Name: d.Name}) {
		if field.Name == "" || schema.CheckText(field.Name) != nil || len(field.Name) > longest {
			return fmt.Errorf("%q cannot be a name: it is empty, too long or not plain text", field.Name)
		}
	}
	return nil
}

// Statement returns the CREATE TABLE, with any further clauses after the columns and the key.
func (d Definition) Statement(typeOf func(Field) string, further ...string) string {
	clauses := make([]string, len(d.Fields))
	for i, field := range d.Fields {
		clauses[i] = field.Quoted + " " + typeOf(field)
		if field.In(d.Key) {
			clauses[i] += " NOT NULL"
		}
	}
	if len(d.Key) > 0 {
		clauses = append(clauses, "PRIMARY KEY ("+FieldList(d.Key)+")")
	}
	return "CREATE TABLE IF NOT EXISTS " + d.Quoted + " (" + strings.Join(append(clauses, further...), ", ") + ")"
}

// CreateTable runs the statement that makes a table, and then those that make its indexes. It leaves the latter out if
// countIndexes finds that another creator came first and has made its own.
func (c *Session) CreateTable(ctx context.Context, table string, indexes []string, countIndexes sqltx.Statement) error {
	if _, err := c.Tx.Write(ctx, c.Statement(table)); err != nil {
		return err
	}
	c.Tx.Altered()
	if len(indexes) == 0 {
		return nil
	}
	var existing int
	if err := c.Tx.Read(ctx, countIndexes, sqltx.ScanRow(&existing)); err != nil || existing > 0 {
		return err
	}
	for _, text := range indexes {
		if _, err := c.Tx.Write(ctx, c.Statement(text)); err != nil {
			return err
		}
	}
	c.Tx.Altered()
	return nil
}

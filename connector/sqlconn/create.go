package sqlconn

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// create makes the table from the first add, with the link's attributes as its key.
func (wr *writer) create(ctx context.Context, t *schema.Table, change *connector.Change) error {
	names := change.Entry.Names()
	for _, name := range wr.env.Attributes {
		if name != "*" {
			names = append(names, name)
		}
	}
	key := keyOf(change.Link)
	layout := entry.NewLayout(append(names, key...)...)
	if len(layout.Names()) == 0 {
		return errors.New("the first entry has no attributes")
	}
	d := dialect.Definition{Quoted: t.Quoted}
	_, d.Name = wr.Dialect.SplitTable(wr.config.Table)
	for _, name := range layout.Names() {
		value := change.Entry.Get(name)
		if value.Len() == 1 && isLinked(change.Link, name) {
			value = value.At(0)
		}
		d.Fields = append(d.Fields, dialect.Field{Name: name, Quoted: wr.Dialect.Quote(name), First: value, Coming: wr.env.Kinds[name]})
	}
	for _, name := range key {
		if field := d.Fields[layout.Index(name)]; !field.In(d.Key) {
			d.Key = append(d.Key, field)
		}
	}
	if len(key) == 0 {
		d.Indexes = searchedFields(change.Link, layout, d.Fields)
	}
	return wr.Dialect.Create(ctx, &wr.Session, d)
}

// searchedFields returns, for each group of a link, the fields that it asks to be equal. An index on an array
// would not find its elements.
func searchedFields(link connector.Link, layout *entry.Layout, all []dialect.Field) (lists [][]dialect.Field) {
	for _, group := range link {
		var fields []dialect.Field
		for _, criterion := range group {
			if at := layout.Index(criterion.Attribute); criterion.Operator == connector.Equals && at >= 0 && all[at].First.Len() <= 1 && !all[at].In(fields) {
				fields = append(fields, all[at])
			}
		}
		isSame := func(other []dialect.Field) bool { return dialect.FieldList(other) == dialect.FieldList(fields) }
		if len(fields) > 0 && !slices.ContainsFunc(lists, isSame) {
			lists = append(lists, fields)
		}
	}
	return lists
}

func isLinked(link connector.Link, name string) bool {
	return slices.ContainsFunc(slices.Concat(link...), func(criterion connector.Criterion) bool { return strings.EqualFold(criterion.Attribute, name) })
}

// keyOf returns a link's attributes if they name one row: all must be equal to one value.
func keyOf(link connector.Link) []string {
	if len(link) != 1 {
		return nil
	}
	var names []string
	for _, criterion := range link[0] {
		if criterion.Operator != connector.Equals || criterion.Values.Len() != 1 {
			return nil
		}
		names = append(names, criterion.Attribute)
	}
	return names
}

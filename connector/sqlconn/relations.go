package sqlconn

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

var _ ability.Related = (*conn)(nil)

// related is a table with its relations.
type related struct {
	*schema.Table
	schema.Relations
}

// relations does no I/O unless the fiber has changed the schema.
func (r *resolver) relations(ctx context.Context) (*related, error) {
	s, err := r.lastSource(ctx)
	if err != nil {
		return nil, err
	}
	if r.related != nil && r.related.Table == s.Table {
		return r.related, nil
	}
	known, err := sqltx.Cached(r.Tx, "relations "+r.config.Table, func() (found *related, err error) {
		found = &related{s.Table, schema.Relations{Opaque: true}}
		if relater, ok := r.Dialect.(dialect.Relater); ok {
			found.Relations, err = relater.Relations(ctx, &r.Session, s.Table)
		} else if s.Cascades {
			found.Obstacle = "a foreign key cascades to or from the table"
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	r.related = known
	return known, nil
}

func (c *conn) Cascades(ctx context.Context, change *connector.Change) bool {
	r, err := c.resolver.relations(ctx)
	if err != nil {
		return true
	}
	return r.Relations.Cascades && (change.Operation == entry.Delete || slices.ContainsFunc(r.Indexes, func(index schema.Index) bool {
		return index.Unique && isEdited(index.Columns, change.Edits)
	}))
}

func (c *conn) Ties(ctx context.Context, change *connector.Change, tie func(ability.Tie)) bool {
	r, err := c.resolver.relations(ctx)
	if err != nil || r.Opaque {
		return false
	}
	for _, relation := range r.All {
		own := ability.Tie{Relation: relation.Name}
		switch {
		case relation.Sequence && change.Operation != entry.Add:
			continue
		case relation.Sequence:
		case change.Operation == entry.Add && change.Foretold != nil && !slices.ContainsFunc(relation.Columns, isBlank(change.Foretold)):
			own.Key = tieKey(relation.Columns, change.Foretold)
		case change.Operation == entry.Add:
			own.Key = tieKey(relation.Columns, change.Entry)
		case change.Operation == entry.Delete:
			own.Key = tieKey(relation.Columns, change.Target.Entry)
		case !isEdited(relation.Columns, change.Edits):
			continue
		}
		tie(own)
	}
	return true
}

func isBlank(row *entry.Entry) func(*schema.Column) bool {
	return func(col *schema.Column) bool { return row.Get(col.Name).IsNull() }
}

func isEdited(columns []*schema.Column, edits []connector.Edit) bool {
	return slices.ContainsFunc(columns, func(col *schema.Column) bool {
		return col.Computed || slices.ContainsFunc(edits, func(edit connector.Edit) bool { return strings.EqualFold(edit.Name, col.Name) })
	})
}

// tieKey returns "" unless both sides of a foreign key spell equal values alike, whichever types they have.
func tieKey(columns []*schema.Column, row *entry.Entry) (key string) {
	for i, col := range columns {
		value, err := col.HoldAll(row.Get(col.Name))
		plain := col.Kind == schema.KindInt || col.Kind == schema.KindText || col.Kind == schema.KindPadded || col.Kind == schema.KindUUID
		if err != nil || !plain || !col.ComparesExactly() || col.Computed || value.IsNull() && col.HasDefault {
			return ""
		}
		if i > 0 {
			key += "\x00"
		}
		key += cmp.Or(strings.TrimRight(col.Key(value), " "), " ")
	}
	return key
}

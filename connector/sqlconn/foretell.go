package sqlconn

import (
	"context"
	"regexp"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

var _ ability.Foreteller = (*conn)(nil)

var sequenceDefault = regexp.MustCompile(`^(nextval\('[^']+'::regclass\))?$`)

func (c *conn) Foretell(ctx context.Context, change connector.Change, names []string, behind bool) *entry.Entry {
	r, err := c.resolver.relations(ctx)
	if err != nil || change.Operation == entry.Delete {
		return nil
	}
	w, err := r.Hold(&change)
	if err != nil {
		return nil
	}
	if !behind {
		clear(c.sequences.counters)
	}
	isWanted := func(col *schema.Column) bool {
		return names == nil || containsFold(names, col.Name)
	}
	row := entry.New()
	var sequenced []*schema.Column
	for _, col := range r.Columns {
		value, known := predictCell(w, col)
		switch {
		case col.Unreadable:
			continue
		case known || !isWanted(col):
		case change.Operation == entry.Add && !w.Gives(col) && col.Kind == schema.KindInt && sequenceDefault.MatchString(col.ByDefault):
			sequenced = append(sequenced, col)
		default:
			return nil
		}
		row.Set(col.Name, value)
	}
	for _, col := range sequenced {
		value, known := c.sequences.predict(ctx, r, col, behind)
		if !known {
			return nil
		}
		row.Set(col.Name, value)
	}
	return row
}

// predictCell returns what a column will read as after a write, or null unless the write alone tells.
func predictCell(w schema.Write, col *schema.Column) (value entry.Value, known bool) {
	switch plain := col.Kind == schema.KindText || col.Kind == schema.KindInt || col.Kind == schema.KindBool || col.Kind == schema.KindUUID; {
	case col.Computed:
		return value, false
	case w.Operation == entry.Modify && !w.Edited[col.Index]:
		return w.Target.Entry.Get(col.Name), true
	case !w.Gives(col):
		return value, !col.HasDefault && !col.NotNull && col.Kind != schema.KindNumber // SQLite counts in its key
	case plain && !col.Array:
		return w.Values[col.Index], true
	}
	return value, false
}

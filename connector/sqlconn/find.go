package sqlconn

import (
	"context"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

func (c *conn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	s, err := c.resolver.source(ctx)
	if err != nil || s.Missing {
		return nil, err
	}
	b := c.SelectFrom(s, s.List).Add(" AND (")
	for i, group := range link {
		b.Separate(i, " OR ")
		for j, criterion := range group {
			col, err := s.Column(criterion.Attribute)
			if err != nil {
				return nil, err
			}
			if err := c.comparer.criterion(ctx, b.Separate(j, " AND "), col, criterion); err != nil {
				return nil, err
			}
		}
	}
	statement := b.Add(")").OrderBy(s.Order).Window(c.config.Limit, c.config.Offset).Statement()
	statement.Long = c.config.Query != "" || s.View || !s.RowLocal
	return c.records(ctx, s.Selection, statement)
}

func (c *conn) FindAll(ctx context.Context, links []connector.Link) ([][]connector.Record, error) {
	found := make([][]connector.Record, len(links))
	s, err := c.resolver.source(ctx)
	if err != nil || s.Missing || len(links) == 0 {
		return found, err
	}
	batcher, together := c.Dialect.(dialect.Batcher)
	together = together && c.config.Limit == 0 && c.config.Offset == 0
	columns := make([]*schema.Column, len(links[0][0]))
	for i, criterion := range links[0][0] {
		if columns[i], err = s.Column(criterion.Attribute); err != nil {
			return nil, err
		}
		together = together && !columns[i].Array
	}
	if !together {
		for i, link := range links {
			if found[i], err = c.Find(ctx, link); err != nil {
				return nil, err
			}
		}
		return found, nil
	}
	lookup := dialect.Lookup{Source: s, Columns: columns, Values: make([]entry.Value, 0, len(links)*len(columns))}
	for _, link := range links {
		for i, col := range columns {
			held, err := c.comparer.coerceLinkValue(ctx, col, link[0][i].Values.At(0))
			if err != nil {
				return nil, err
			}
			lookup.Values = append(lookup.Values, held)
		}
	}
	// Most links have one match, so the first matches share one allocation.
	firsts := make([]connector.Record, len(links))
	lookup.Found = func(at int, cells []any) {
		if found[at] == nil {
			found[at] = firsts[at : at : at+1]
		}
		found[at] = append(found[at], s.Record(cells))
	}
	if err := batcher.FindAll(ctx, &c.Session, lookup); err != nil {
		return nil, err
	}
	return found, nil
}

package sqlconn

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/sqltx"
)

var (
	_ connector.WholeFinder = (*conn)(nil)
	_ ability.Twinner       = (*conn)(nil)
)

// Twin shares what never changes, and the transaction, whose statements take turns.
func (c *conn) Twin() connector.Conn { return newConn(new(*c.resolver), c.reader.witness) }

// FindEvery counts first, which costs far less than reading too many.
func (c *conn) FindEvery(ctx context.Context, link []string, most int, visit func(connector.Record) error) (bool, error) {
	s, err := c.resolver.source(ctx)
	if err != nil || s.Missing {
		return false, err
	}
	var linked []int
	for _, name := range link {
		col, err := s.Column(name)
		if err != nil || !slices.Contains(s.Read[:s.Attributes], col) {
			return false, err
		}
		linked = append(linked, slices.Index(s.Read, col))
	}
	var count int
	counting := c.Build("SELECT count(*) FROM (SELECT 1 FROM ", s.From, " WHERE ", s.Where).Over(s).Window(most+1, 0).Add(") AS counted")
	if err := c.Tx.Read(ctx, counting.Long(), sqltx.ScanRow(&count)); err != nil || count == 0 || count > most {
		return err == nil && count == 0, err
	}
	all := c.SelectFrom(s, s.List)
	if !s.Keyed || slices.ContainsFunc(s.Key, func(col *schema.Column) bool { return !slices.Contains(linked, slices.Index(s.Read, col)) }) {
		all.OrderBy(s.Order) // a link may have several matches
	}
	if slices.ContainsFunc(linked, func(at int) bool { return s.Read[at].Loose }) {
		return c.reader.visitAfterReading(ctx, s, all.Long(), visit)
	}
	whole, loose := true, c.Dialect.Rules().InProcess
	err = c.Tx.Read(ctx, all.Long(), schema.EachRow(len(s.Read), func(cells []any) (bool, error) {
		whole = !loose || !slices.ContainsFunc(linked, func(at int) bool { return hasOtherType(s.Read[at], cells[at]) })
		return whole, visit(s.Record(cells))
	}))
	return whole && err == nil, err
}

// visitAfterReading is for keys that take a question to the server, which cannot be asked while rows are open.
func (r *reader) visitAfterReading(ctx context.Context, s *dialect.Source, query sqltx.Statement, visit func(connector.Record) error) (bool, error) {
	it, err := r.iterate(ctx, s, len(s.Read), query)
	if err != nil {
		return false, err
	}
	defer it.Close()
	for err == nil {
		var cells []any
		if cells, err = it.cells(ctx); err == nil {
			err = visit(s.Record(cells))
		}
	}
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

// hasOtherType reports a cell of another type than its column's, which SQLite allows. A link with the same text does not match it.
func hasOtherType(col *schema.Column, cell any) bool {
	_, isBytes := cell.([]byte)
	_, isText := cell.(string)
	return isBytes || isText && col.Kind != schema.KindText
}

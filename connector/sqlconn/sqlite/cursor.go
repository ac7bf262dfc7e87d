package sqlite

import (
	"context"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/connector/sqlconn/internal/timetext"
	"github.com/loopline/loopline/internal/sqltx"
)

func (sqliteDialect) Cursor(ctx context.Context, c *dialect.Session, s *dialect.Source, cur *dialect.Cursor, stored any) error {
	cur.Exact = "+" + cur.Quoted
	if cur.Kind == schema.KindDigits {
		return nil
	}
	// Any SQLite column may hold times, and one that is declared to may hold a counter. So a value must tell.
	sample := stored
	if sample == nil {
		first := c.SelectFrom(s, cur.Exact).Add(" AND ", cur.Quoted, " <> '' LIMIT 1")
		if err := c.Tx.Read(ctx, first.Long(), sqltx.ScanRow(&sample)); err != nil {
			return err
		}
	}
	text, _ := sample.(string)
	cur.Rank = ""
	if _, isTime := timetext.Parse(text); isTime {
		cur.Rank, cur.Exact = rankTime, rankTime+"("+cur.Quoted+")"
	}
	return nil
}

func (d sqliteDialect) From(b *dialect.Builder, cur *dialect.Cursor, value any) {
	if text, _ := value.(string); cur.Rank == rankTime {
		// This much an index can answer. Numbers sort before all text.
		t, _ := timetext.Parse(text)
		b.Add(" AND (", cur.Quoted, " >= ").Bind(dayText(t, -1), "").Add(" OR ", cur.Quoted, " <= '' OR ", cur.Quoted, " IS NULL)")
	}
	d.Standard.From(b, cur, value)
}

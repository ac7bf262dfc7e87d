package sqlconn

import (
	"context"
	"fmt"

	"github.com/loopline/loopline/connector/sqlconn/internal/decimal"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
)

// cursorAlias keeps ORDER BY from taking the selected text for the column.
const cursorAlias = ` AS "loopline cursor"`

// cursorIdentity is the same for the cells of one value.
func cursorIdentity(cur *dialect.Cursor, cell any) string {
	if text, ok := cell.(string); ok && (cur.Kind == schema.KindDecimal || cur.Kind == schema.KindDigits) {
		return decimal.Parse(text).Key()
	}
	return string(schema.AppendCell(nil, cell))
}

// newCursor takes the stored value, or nil.
func (r *reader) newCursor(ctx context.Context, s *dialect.Source, stored any) (*dialect.Cursor, error) {
	col, err := s.Column(r.config.Cursor)
	if err != nil {
		return nil, fmt.Errorf("cursor: %w", err)
	}
	cur := &dialect.Cursor{Column: *col, IsKey: s.Keyed && len(s.Key) == 1 && s.Key[0] == col}
	return cur, r.Dialect.Cursor(ctx, &r.Session, s, cur, stored)
}

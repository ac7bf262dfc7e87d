package sqlconn

import (
	"context"
	"errors"
	"math"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/merges"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
)

// ApplyAll writes an array once for a run of changes that each add to it, unless the table would notice.
func (c *conn) ApplyAll(ctx context.Context, changes []connector.Change) ([]connector.Record, error) {
	joined, ok := merges.Join(changes, math.MaxInt)
	if _, batches := c.Dialect.(dialect.Batcher); !ok || !batches {
		return c.writer.applyBatch(ctx, changes)
	}
	if s, err := c.resolver.source(ctx); err != nil || s.Missing || s.Table == nil || s.Unpredictable != "" || !s.Keyed {
		return c.writer.applyBatch(ctx, changes)
	}
	records, err := c.writer.applyBatch(ctx, joined.Changes)
	if err == nil {
		return joined.Spread(records), nil
	}
	refused, ok := errors.AsType[*connector.BatchError](err)
	switch {
	case !ok:
		return nil, err
	case !joined.IsSingle(refused.Index):
		return nil, refused.Err
	}
	start, _ := joined.Span(refused.Index)
	return nil, &connector.BatchError{Index: start, Err: refused.Err}
}

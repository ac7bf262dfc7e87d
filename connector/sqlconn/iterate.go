package sqlconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/internal/spool"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
)

// At most this many rows, or about this many bytes, wait in memory.
const (
	readyRows  = 256
	readyBytes = 1 << 20
)

// iterator gives a result's rows. A PostgreSQL feed streams them. Elsewhere an open result would stand in the way of
// writes or commits, so it is read whole, and what does not fit in memory is spooled.
type iterator struct {
	source *dialect.Source
	width  int
	stream *sqltx.Stream
	spool  spool.Spool

	ready     [][]any
	readySize int
	// end follows the rows that are ready.
	end          error
	given, total int

	// With a witness, the result has one row more than limit if the source has, and that row is not passed on.
	witness *witness.Reasons
	limit   int
}

var (
	_ connector.Sizer  = (*iterator)(nil)
	_ parsers.Columned = (*iterator)(nil)
)

// reader reads many rows: at once, in pages, or from a cursor on.
type reader struct {
	*step
	resolver *resolver
	// witness is set if the run must know whether limit cuts this source short.
	witness *witness.Reasons
	pages   *pages
}

func (c *conn) Iterate(ctx context.Context) (connector.Iterator, error) {
	s, err := c.resolver.source(ctx)
	if err != nil {
		return nil, err
	}
	it, err := c.reader.iterateAll(ctx, s)
	if err != nil {
		return nil, err
	}
	return it, nil
}

func (r *reader) iterateAll(ctx context.Context, s *dialect.Source) (*iterator, error) {
	if s.Missing {
		return &iterator{source: s, end: io.EOF}, nil
	}
	asked := r.config.Limit
	if r.witness != nil {
		asked++
	}
	it, err := r.iterate(ctx, s, len(s.Read), r.SelectFrom(s, s.List).OrderBy(s.Order).Window(asked, r.config.Offset).Long())
	if err != nil {
		return nil, err
	}
	it.witness, it.limit = r.witness, r.config.Limit
	return it, nil
}

func (r *reader) iterate(ctx context.Context, s *dialect.Source, width int, statement sqltx.Statement) (*iterator, error) {
	it := &iterator{source: s, width: width}
	// A stream must leave a limited pool a connection for the Flow, and one for the state's lock.
	if pool := r.Tx.Pool(); r.env.Feed && pool.CanStream() && pool.Spare() > 2 {
		var err error
		it.stream, err = pool.Stream(ctx, statement)
		return it, err
	}
	var record []byte
	room := true
	err := r.Tx.Read(ctx, statement, schema.EachRow(width, func(cells []any) (bool, error) {
		it.total++
		if room {
			room = it.keep(cells)
			return true, nil
		}
		record = schema.AppendCells(record[:0], cells)
		return true, it.spool.Append(record)
	}))
	if err != nil {
		return nil, errors.Join(err, it.Close())
	}
	return it, nil
}

// keep reports whether there is room for another row.
func (it *iterator) keep(cells []any) bool {
	for _, cell := range cells {
		switch cell := cell.(type) {
		case string:
			it.readySize += len(cell)
		case []byte:
			it.readySize += len(cell)
		}
	}
	it.ready = append(it.ready, slices.Clone(cells))
	return len(it.ready) < readyRows && it.readySize < readyBytes
}

func (it *iterator) cells(ctx context.Context) ([]any, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if len(it.ready) == 0 && it.end == nil && it.stream != nil {
		it.readySize = 0
		it.end = it.stream.Fetch(ctx, schema.ScanRow(it.width, func(cells []any) (bool, error) { return it.keep(cells), nil }))
	}
	it.given++
	switch {
	case len(it.ready) > 0:
		cells := it.ready[0]
		it.ready = it.ready[1:]
		return cells, nil
	case it.end != nil:
		return nil, it.end
	}
	record, err := it.spool.Next()
	if err != nil {
		return nil, err
	}
	return schema.ParseCells(string(record), it.width)
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	cells, err := it.cells(ctx)
	if err == nil && it.witness != nil && it.given > it.limit {
		it.witness.NotWhole(fmt.Sprintf("%s was cut short by its limit of %d", it.source.Label, it.limit))
		err = io.EOF
	}
	if err != nil {
		return connector.Record{Place: connector.Place{Source: it.source.Label}}, err
	}
	return it.record(cells), nil
}

func (it *iterator) record(cells []any) connector.Record {
	record := it.source.Record(cells)
	if record.ID == "" || it.source.View {
		record.Place.Line = it.given
	}
	return record
}

func (it *iterator) Columns() []string {
	if it.source.Missing {
		return nil
	}
	return it.source.Readable()
}

func (it *iterator) Fraction() float64 {
	if it.total == 0 {
		return -1
	}
	return min(1, float64(it.given)/float64(it.total))
}

func (it *iterator) Close() error {
	if it.stream != nil {
		it.stream.Close()
	}
	it.stream, it.ready, it.end = nil, nil, errors.New("the reading is closed")
	return it.spool.Close()
}

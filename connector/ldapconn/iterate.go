package ldapconn

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

// readAhead is how many records may wait, so that the next page is fetched while this one is used.
const readAhead = 2 * defaultPageSize

// stream is an iterator over what a goroutine produces.
type stream struct {
	records chan connector.Record
	err     error // set before records is closed
	cancel  context.CancelFunc
}

// emit passes a record on, and fails once the stream is closed.
type emit func(connector.Record) error

// newStream outlives ctx, as each call of Next brings its own.
func newStream(ctx context.Context, produce func(context.Context, emit) error) *stream {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &stream{records: make(chan connector.Record, readAhead), cancel: cancel}
	go func() {
		defer close(s.records)
		if s.err = produce(ctx, func(record connector.Record) error {
			select {
			case s.records <- record:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}); s.err == nil {
			s.err = io.EOF
		} else if errors.Is(s.err, io.EOF) {
			// A handshake that is cut ends in EOF, which must not pass for the end of the data.
			s.err = errors.New(s.err.Error())
		}
	}()
	return s
}

func (s *stream) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	select {
	case record, ok := <-s.records:
		if !ok {
			return record, s.err
		}
		return record, nil
	case <-ctx.Done():
		return connector.Record{}, ctx.Err()
	}
}

func (s *stream) Close() error {
	s.cancel()
	for range s.records {
	}
	return nil
}

func (c *conn) Iterate(ctx context.Context) (connector.Iterator, error) {
	if c.config.Changes != "" {
		return nil, errors.New("changes: needs resume: true on the step, which keeps the position between runs")
	}
	r := c.readings.begin()
	return newStream(ctx, func(ctx context.Context, emit emit) error {
		defer c.readings.end(r)
		err := c.pool.use(ctx, func(s *wire.Socket) error {
			begun := false
			err := c.searcher.pages(ctx, s, c.searcher.search("", c.view.request), func(e *wire.Entry) error {
				record, err := c.view.record(ctx, e)
				if err != nil || r.wasAdded(ctx, record.ID) {
					return err
				}
				begun = true
				return emit(record)
			})
			if err != nil && begun {
				// A paging cookie dies with its connection, and starting over would repeat entries.
				return permanentError{err}
			}
			return err
		})
		if err != nil {
			return c.searcher.explainSearch(err)
		}
		return nil
	}), nil
}

// readings are a run's searches in progress on one directory. A later page can bring entries that the run has added
// meanwhile, and a line that adds one for each that it reads would never end.
type readings struct{ open sync.Map }

// reading holds an *addition by the ID of each entry that the run set out to add since it began.
type reading struct{ added sync.Map }

type addition struct {
	done   chan struct{}
	landed bool
}

func (*readings) Close() error { return nil }

func (all *readings) begin() *reading {
	r := new(reading)
	all.open.Store(r, nil)
	return r
}

func (all *readings) end(r *reading) { all.open.Delete(r) }

// adding announces an add, whose outcome must be given to the returned function.
func (all *readings) adding(id string) (finish func(landed bool)) {
	a := &addition{done: make(chan struct{})}
	for r := range all.open.Range {
		r.(*reading).added.LoadOrStore(id, a)
	}
	return func(landed bool) {
		a.landed = landed
		close(a.done)
		for r := range all.open.Range {
			if !landed {
				r.(*reading).added.CompareAndDelete(id, a)
			}
		}
	}
}

func (r *reading) wasAdded(ctx context.Context, id string) bool {
	found, ok := r.added.Load(id)
	if !ok {
		return false
	}
	select {
	case <-found.(*addition).done:
		return found.(*addition).landed
	case <-ctx.Done():
		return false
	}
}

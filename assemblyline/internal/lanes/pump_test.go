package lanes

import (
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/source"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// numbers is a source whose places count from 0. read says what becomes of each.
type numbers struct {
	read   func(ctx context.Context, n int) (*entry.Entry, error)
	count  int
	closed bool
}

func (s *numbers) Next(ctx context.Context) (connector.Record, error) {
	e, err := s.read(ctx, s.count)
	s.count++
	return connector.Record{Entry: e, Place: connector.Place{Line: s.count - 1}}, err
}

func (s *numbers) Close() error {
	s.closed = true
	return nil
}

func TestAPumpPassesOnAllInOrderWhateverThePace(t *testing.T) {
	const count = 3 * pumpEntries
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			feed, flow := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
			r := &source.Reading{Step: &program.Step{}, Iterator: &numbers{read: func(_ context.Context, n int) (*entry.Entry, error) {
				switch {
				case n == count:
					return nil, io.EOF
				case feed.IntN(700) == 0:
					time.Sleep(time.Second)
					return nil, parsers.BadRecordf("", "reading goes on")
				}
				return entry.New(), nil
			}}}
			p := StartPump(t.Context(), r, nil)
			for n := 0; n <= count; n++ {
				if flow.IntN(300) == 0 {
					time.Sleep(time.Second)
					r.Fill(t.Context(), flow.IntN(2*pumpEntries))
				}
				for len(r.Queue) == 0 && !p.Collect(t.Context()) {
					p.Await(t.Context(), nil, seed%2 == 0)
				}
				if next := r.Pop(); next.Place.Line != n || next.IsEnd() != (n == count) {
					t.Fatalf("seed %d: arrival %d is %+v", seed, n, next)
				}
			}
			same(t, p.Stop(), nil)
		})
	}
}

func TestReadingAheadIsBounded(t *testing.T) {
	for size, want := range map[int]int{1: pumpEntries, ReadAheadBytes / 4: 4} {
		synctest.Test(t, func(t *testing.T) {
			e := entry.New().Set("a", entry.Text(strings.Repeat("x", size)))
			endless := &numbers{read: func(context.Context, int) (*entry.Entry, error) { return e, nil }}
			p := StartPump(t.Context(), &source.Reading{Step: &program.Step{}, Iterator: endless}, nil)
			synctest.Wait()
			same(t, p.Stop(), nil)
			same(t, endless.count, want)
			same(t, endless.closed, true)
		})
	}
}

func TestASilentSourceCanBeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := StartPump(t.Context(), &source.Reading{Step: &program.Step{}, Iterator: &numbers{read: func(ctx context.Context, _ int) (*entry.Entry, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}}}, nil)
		stop := make(chan struct{})
		close(stop)
		same(t, []bool{p.Collect(t.Context()), p.Await(t.Context(), nil, true), p.Await(t.Context(), stop, false)}, "[false false false]")
		same(t, p.Stop(), nil)
	})
}

func TestASourceThatPanicsIsBrokenAndHasNotEnded(t *testing.T) {
	r := &source.Reading{Step: &program.Step{}, Iterator: &numbers{read: func(context.Context, int) (*entry.Entry, error) { panic(io.EOF) }}}
	p := StartPump(t.Context(), r, nil)
	p.Await(t.Context(), nil, false)
	last := r.Pop()
	same(t, []any{last.Err, last.EndsSource(), last.IsEnd(), p.Stop()}, "[panic: EOF true false <nil>]")
}

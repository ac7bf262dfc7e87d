package exec

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/internal/entrycodec"
)

// pageLoop is one visit of a pages loop. It holds the page in hand and, after a short one, the next.
type pageLoop struct {
	f       *fiber
	c       *connection
	request connector.Page
	// coming is the page at request.Offset, if it has been read.
	coming  []*entry.Entry
	hasRead bool
	over    bool
	seen    map[uint64]int
}

func (f *fiber) pages(ctx context.Context, s *program.Step) (complete bool, err error) {
	defer func() { err = f.endVisit(ctx, s, nil, err) }()
	f.ahead = nil
	// The execution's id is new each time, so a replay would not give the same.
	if err := f.barrier(ctx); err != nil {
		return false, err
	}
	c, err := f.connect(ctx, s)
	if err != nil {
		return false, f.offer(ctx, s, err)
	}
	return f.repeat(ctx, s, &pageLoop{f: f, c: c, request: connector.Page{Limit: s.Loop.Size, Execution: newUUID()}, seen: map[uint64]int{}})
}

func newUUID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (p *pageLoop) next(ctx context.Context, frame *hooks.Loop) (progress, error) {
	f, s := p.f, p.c.step
	state, err := p.turn(ctx, frame)
	if err == nil {
		return state, nil
	}
	if err = f.blame(s, err); state != passed && isFailure(err) {
		err = broken{err, s}
	}
	if err = f.offer(ctx, s, err); jumps(err, program.Ignore, s) {
		f.noteTrouble(err)
		err = nil
	}
	if state == ended && err == nil {
		return ended, nil
	}
	return passed, err
}

// turn moves to the next page. With an error, passed means that the loop can go on after it.
func (p *pageLoop) turn(ctx context.Context, frame *hooks.Loop) (progress, error) {
	f, s := p.f, p.c.step
	frame.Item = entry.Value{}
	before := f.hook(ctx, s, hooks.BeforeGetNext)
	if p.over {
		if before != nil {
			return ended, before
		}
		return ended, f.hook(ctx, s, hooks.OnEndOfData)
	}
	page := p.request
	entries, err := p.read(ctx)
	if p.request.Offset += len(entries); err == nil && len(entries) > 0 && len(entries) < page.Limit {
		// The source may only have capped the page.
		p.coming, err = p.read(ctx)
		p.hasRead = true
	}
	if err != nil {
		return ready, err
	}
	p.over = len(entries) < page.Limit && len(p.coming) == 0
	if before != nil {
		return passed, before
	}
	frame.Item = pageItem(page, entries, p.over)
	if err := f.hook(ctx, s, hooks.AfterGetNext); err != nil {
		return passed, err
	}
	if err := f.hook(ctx, s, hooks.OnSuccess); err != nil {
		return passed, err
	}
	return ready, nil
}

func (p *pageLoop) read(ctx context.Context) (entries []*entry.Entry, err error) {
	if p.hasRead {
		entries, p.coming, p.hasRead = p.coming, nil, false
		return entries, nil
	}
	err = p.f.use(ctx, p.c, reads, func(ctx context.Context) (err error) {
		entries, err = p.c.conn.(connector.Pager).Page(ctx, p.request)
		return err
	})
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	digest := xxhash.New()
	var encoded []byte
	for _, e := range entries {
		encoded = entrycodec.Append(encoded[:0], e)
		_, _ = digest.Write(encoded) // it never fails
	}
	if offset, repeated := p.seen[digest.Sum64()]; repeated {
		return nil, fmt.Errorf("the page at offset %d repeats the one at offset %d, so the source seems to ignore limit and offset", p.request.Offset, offset)
	}
	p.seen[digest.Sum64()] = p.request.Offset
	p.f.tally.steps[p.c.step.ID].Read += len(entries)
	return entries, nil
}

func pageItem(page connector.Page, entries []*entry.Entry, last bool) entry.Value {
	headers := entry.New().Set("limit", entry.Int(int64(page.Limit))).Set("offset", entry.Int(int64(page.Offset))).
		Set("firstPage", entry.Bool(page.Offset == 0)).Set("lastPage", entry.Bool(last)).Set("batchExecutionId", entry.Text(page.Execution))
	values := make([]entry.Value, len(entries))
	for i, e := range entries {
		values[i] = entry.Nested(e)
	}
	return entry.Nested(headers.Clone().Set("entries", entry.List(values...)).Set("headers", entry.Nested(headers)))
}

func (p *pageLoop) atEnd(context.Context) bool { return p.over }
func (*pageLoop) done(outcome)                 {}

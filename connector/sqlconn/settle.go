package sqlconn

import (
	"context"
	"time"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/wait"
)

// On a server a transaction may take a cursor value and commit it after higher ones. So a value is settled, and a position
// may pass it, only once the transactions have ended that were open when it was seen.

// unsettled is a cursor value, and the transactions that it waits for.
type unsettled struct {
	value any
	dialect.Writers
}

// settle returns the highest cursor value that is settled, or nil, and the one for a later run to ask about. It must come
// before the rows are read.
func (r *reader) settle(ctx context.Context, server dialect.Concurrent, s *dialect.Source, cur *dialect.Cursor, p *position) (settled any, waiting *unsettled, err error) {
	var highest any
	b := r.SelectFrom(s, cur.Exact+cursorAlias).Add(" AND ", cur.Quoted)
	if p.value == nil {
		b.Add(" IS NOT NULL")
	} else {
		b.Add(" > ").Bind(p.value, cur.Cast)
	}
	err = r.Tx.Read(ctx, b.Add(" ORDER BY ", cur.Quoted, " DESC LIMIT 1").Long(), sqltx.ScanRow(&highest))
	if err != nil || highest == nil {
		return p.value, nil, err
	}
	then, err := server.Writers(ctx, &r.Session)
	now := then
	// Most transactions are short, and a feed that waits for them has no rows to remember.
	const longestPause = 128 * time.Millisecond
	for pause := 2 * time.Millisecond; err == nil && r.env.Feed && pause <= longestPause && !then.HaveEnded(now); pause *= 2 {
		if err = wait.For(ctx, pause); err == nil {
			now, err = server.Writers(ctx, &r.Session)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	latest := &unsettled{highest, then}
	isSettled := func(u *unsettled) (bool, error) {
		peeker, peeks := server.(dialect.Peeker)
		if ended := u.HaveEnded(now); !ended || !peeks {
			return ended, nil
		}
		return peeker.IsCommitted(ctx, &r.Session, s, cur, p.value, u.value)
	}
	if ok, err := isSettled(latest); ok || err != nil {
		return highest, nil, err
	}
	if p.waiting == nil {
		return nil, latest, nil
	}
	if ok, err := isSettled(p.waiting); ok || err != nil {
		return p.waiting.value, latest, err
	}
	return nil, p.waiting, nil
}

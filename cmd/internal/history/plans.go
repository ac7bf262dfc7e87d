package history

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"sync"
)

const (
	// partSize is that of each part of a plan but the last. It is part of the format.
	partSize = 256 << 10
	// KeptPlans is how many of a line's plans are kept, beside those of held runs that wait.
	KeptPlans = 20
)

// ErrNoPlan means that a run never had a plan, or that it is no longer kept.
var ErrNoPlan = errors.New("the run has no plan, or it is no longer kept; make a new dry run")

// SavePlan stores the plan of a run that is under way. It goes part by part, so that other runs are saved meanwhile.
func (h *History) SavePlan(ctx context.Context, id int64, plan io.WriterTo) error {
	parts := &partWriter{put: func(number int, data []byte) error {
		_, err := h.change(ctx, "INSERT INTO loopline_history_plans VALUES ($1, $2, $3)", id, number, data)
		return err
	}}
	if _, err := plan.WriteTo(parts); err != nil {
		return err
	}
	return parts.flush()
}

type partWriter struct {
	put    func(number int, data []byte) error
	number int
	part   []byte
}

func (w *partWriter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		taken := min(len(data)-written, partSize-len(w.part))
		w.part = append(w.part, data[written:written+taken]...)
		written += taken
		if len(w.part) == partSize {
			err = w.flush()
		}
	}
	return written, err
}

func (w *partWriter) flush() error {
	if len(w.part) == 0 {
		return nil
	}
	err := w.put(w.number, w.part)
	w.number++
	w.part = w.part[:0]
	return err
}

// Plan returns the stored plan of a run, or [ErrNoPlan]. It is fetched as it is read, and is safe for concurrent use.
func (h *History) Plan(ctx context.Context, id int64) (*io.SectionReader, error) {
	var size int64
	err := h.query(ctx, "SELECT part, length(data) FROM loopline_history_plans WHERE run = $1 ORDER BY part DESC LIMIT 1", []any{id}, func(rows *sql.Rows) error {
		var last int64
		err := rows.Scan(&last, &size)
		size += last * partSize
		return err
	})
	if err == nil && size == 0 {
		err = ErrNoPlan
	}
	return io.NewSectionReader(&partReader{history: h, run: id}, 0, size), err
}

// partReader keeps the part that it read last.
type partReader struct {
	history *History
	run     int64

	mu     sync.Mutex
	number int64
	part   []byte
}

func (r *partReader) ReadAt(into []byte, offset int64) (read int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for read < len(into) {
		at := offset + int64(read)
		if err := r.fetch(at / partSize); err != nil {
			return read, err
		}
		if at%partSize >= int64(len(r.part)) {
			return read, ErrNoPlan
		}
		read += copy(into[read:], r.part[at%partSize:])
	}
	return read, nil
}

func (r *partReader) fetch(number int64) error {
	if r.part != nil && r.number == number {
		return nil
	}
	r.number, r.part = number, nil
	return r.history.query(context.Background(), "SELECT data FROM loopline_history_plans WHERE run = $1 AND part = $2", []any{r.run, number},
		func(rows *sql.Rows) error { return rows.Scan(&r.part) })
}

// trimPlans drops the plans whose runs have gone, and all but each line's latest, unless they are needed.
func (h *History) trimPlans(ctx context.Context) error {
	const surplus = `SELECT id FROM (
			SELECT id, status, review, applied_by, row_number() OVER (PARTITION BY line ORDER BY id DESC) AS place
			FROM loopline_history_runs WHERE id IN (SELECT run FROM loopline_history_plans WHERE part = 0)
		) AS ranked WHERE place > $1 AND NOT (status = 'held' AND review = 'waiting')
			AND applied_by NOT IN (SELECT id FROM loopline_history_runs WHERE status = 'running')`
	_, err := h.change(ctx, "UPDATE loopline_history_runs SET review = 'outdated' WHERE review = 'waiting' AND id IN ("+surplus+")", KeptPlans)
	if err == nil {
		_, err = h.change(ctx, "DELETE FROM loopline_history_plans WHERE run NOT IN (SELECT id FROM loopline_history_runs) OR run IN ("+surplus+")", KeptPlans)
	}
	return err
}

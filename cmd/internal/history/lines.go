package history

import (
	"context"
	"database/sql"
	"time"
)

// Line is what is known of a line for good, whatever the retention is.
type Line struct {
	// Tick is the latest one that a server took, of that Schedule.
	Schedule string
	Tick     time.Time
	// Success is when a real run last succeeded.
	Success time.Time
	// Requests counts those that ran the line, the Failed ones among them.
	Requests, Failed int64
}

// Lines returns the lines by name.
func (h *History) Lines(ctx context.Context) (map[string]Line, error) {
	lines := map[string]Line{}
	err := h.query(ctx, "SELECT line, schedule, tick, success, requests, failed FROM loopline_history_lines", nil, func(rows *sql.Rows) error {
		var name string
		var line Line
		var tick, success int64
		err := rows.Scan(&name, &line.Schedule, &tick, &success, &line.Requests, &line.Failed)
		line.Tick, line.Success = instant(tick), instant(success)
		lines[name] = line
		return err
	})
	return lines, err
}

// TakeTick reports whether the caller is the first to come for a tick of a line's schedule, or for any later one.
func (h *History) TakeTick(ctx context.Context, line, schedule string, tick time.Time) (bool, error) {
	return h.change(ctx, `INSERT INTO loopline_history_lines AS known (line, schedule, tick) VALUES ($1, $2, $3)
		ON CONFLICT (line) DO UPDATE SET schedule = excluded.schedule, tick = excluded.tick WHERE known.tick < excluded.tick`,
		line, schedule, tick.UnixMilli())
}

// Requests is what a line has served since the last [History.AddRequests].
type Requests struct {
	Count, Failed int64
	Success       time.Time
	// Unsuccessful has runs that failed or are partial.
	Unsuccessful []*Run
}

// AddRequests records all of it or nothing.
func (h *History) AddRequests(ctx context.Context, line string, served Requests) error {
	return h.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		for _, run := range served.Unsuccessful {
			if err := insert(ctx, tx, run); err != nil {
				return err
			}
		}
		return count(ctx, tx, line, served)
	})
}

func count(ctx context.Context, tx *sql.Tx, line string, more Requests) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO loopline_history_lines AS known (line, success, requests, failed) VALUES ($1, $2, $3, $4)
		ON CONFLICT (line) DO UPDATE SET requests = known.requests + excluded.requests, failed = known.failed + excluded.failed,
			success = CASE WHEN known.success < excluded.success THEN excluded.success ELSE known.success END`,
		line, milliseconds(more.Success), more.Count, more.Failed)
	return err
}

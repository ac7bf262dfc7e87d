package history

import (
	"context"
	"database/sql"
	"errors"
)

// Review says what has become of a run that leaves something to a person: a dry run with changes, or a held run.
type Review string

// The reviews. Any other run has none.
const (
	Waiting   Review = "waiting"
	Applied   Review = "applied"
	Discarded Review = "discarded"
	// Outdated means that a later run has taken a held one's place, or that the plan is no longer kept.
	Outdated Review = "outdated"
)

// ErrDecided means that a run no longer waits for a person.
var ErrDecided = errors.New("the run is not waiting: it has no plan, or that has been applied, discarded or outdated")

// decide records the review of a waiting run. Only the first caller succeeds, and the others get [ErrDecided].
func decide(ctx context.Context, tx *sql.Tx, id int64, review Review, by int64) error {
	const statement = "UPDATE loopline_history_runs SET review = $2, applied_by = $3 WHERE id = $1 AND review = 'waiting' RETURNING id"
	err := tx.QueryRowContext(ctx, statement, id, string(review), by).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrDecided
	}
	return err
}

// Discard marks a run that waits for review as discarded, or returns [ErrDecided].
func (h *History) Discard(ctx context.Context, id int64) error {
	return h.transact(ctx, func(ctx context.Context, tx *sql.Tx) error { return decide(ctx, tx, id, Discarded, 0) })
}

// reopenPlans lets a line's plans be applied again if their runs did not get through. Applying passes over what is done.
const reopenPlans = `UPDATE loopline_history_runs SET review = 'waiting', applied_by = 0 WHERE line = $1 AND review = 'applied'
	AND applied_by IN (SELECT id FROM loopline_history_runs WHERE line = $1 AND status IN ('failed', 'interrupted'))`

// saveEnd records what follows from the end of a run. Saving it again does not undo a person's decision.
func saveEnd(ctx context.Context, tx *sql.Tx, run *Run) (err error) {
	exec := func(applies bool, statement string, args ...any) {
		if applies && err == nil {
			_, err = tx.ExecContext(ctx, statement, args...)
		}
	}
	exec(run.MayBePlanned(), "UPDATE loopline_history_runs SET review = $2, inputs = $3 WHERE id = $1 AND review = ''", run.ID, string(run.Review), run.SealedInputs)
	exec(run.Applies != 0, reopenPlans, run.Line)
	exec(run.Applies != 0 && run.Status == Held, "UPDATE loopline_history_runs SET review = 'outdated', applied_by = 0 WHERE id = $1", run.Applies)
	// A run with other inputs has other work.
	exec(!run.DryRun && run.Status != Failed && run.Status != Interrupted,
		"UPDATE loopline_history_runs SET review = 'outdated' WHERE line = $1 AND id < $2 AND inputs = $3 AND status = 'held' AND review = 'waiting'",
		run.Line, run.ID, run.SealedInputs)
	return err
}

package sqlconn

import (
	"context"
	"slices"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// sequences predicts the numbers that a connection's adds will get.
type sequences struct {
	*step
	// counters has the predicted state of each sequence, by its name.
	counters map[string]counter
}

// counter is where a sequence will stand after the predicted adds. Predicting takes no value from it, so it leaves no gap.
type counter struct{ next, step int64 }

// predict returns the number that a column's sequence will give the next add.
func (q *sequences) predict(ctx context.Context, r *related, col *schema.Column, behind bool) (value entry.Value, known bool) {
	sequencer, ok := q.Dialect.(dialect.Sequencer)
	at := slices.IndexFunc(r.All, func(s schema.Relation) bool { return s.Sequence && slices.Contains(s.Columns, col) })
	if !ok || at < 0 || r.Opaque || len(r.All[at].Columns) > 1 || !q.claim(r.All[at].Name) {
		return value, false
	}
	sequence := r.All[at]
	count, ok := q.counters[sequence.Name]
	if !ok {
		if behind {
			return value, false // it is not known how many the waiting adds will take
		}
		var err error
		if count.next, count.step, err = sequencer.NextValue(ctx, &q.Session, sequence); err != nil || count.step == 0 {
			return value, false
		}
	}
	if q.counters == nil {
		q.counters = map[string]counter{}
	}
	q.counters[sequence.Name] = counter{count.next + count.step, count.step}
	return entry.Int(count.next), true
}

// claim records that the connection uses a sequence, and reports whether it is the run's only one that does.
func (q *sequences) claim(sequence string) bool {
	q.run.mu.Lock()
	defer q.run.mu.Unlock()
	if first, ok := q.run.sequenceUsers[sequence]; ok && first != q {
		q.run.sequenceUsers[sequence] = nil
		return false
	}
	q.run.sequenceUsers[sequence] = q
	return true
}

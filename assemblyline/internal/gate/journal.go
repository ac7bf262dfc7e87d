package gate

import (
	"context"
	"sync"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

// Journal is a run's journal. A change is written ahead just before it takes effect, and settled afterwards. That is when it is
// sent, when its transaction commits, when its row is appended, when its file appears, or when its file is moved.
type Journal struct {
	*journal.Writer
	// Keeper is nil on a worker.
	Keeper *journal.Keeper
	// unpublished has the rows of replaced files.
	unpublished journal.Pending
}

// Records writes the journal's records of one fiber's changes. It does nothing in a run without a [Journal].
type Records struct {
	*common
	window *Window
	output *Output

	uncommitted *uncommitted
}

// uncommitted has the records that wait for a fiber's next commit. The helpers of a parallel loop share their fiber's.
type uncommitted struct {
	mu sync.Mutex
	// byTx has the records of each transaction. Those of appended files are under nil.
	byTx map[*unit.Tx]*journal.Pending
}

func (u *uncommitted) of(tx *unit.Tx) *journal.Pending {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byTx[tx] == nil {
		u.byTx[tx] = &journal.Pending{}
	}
	return u.byTx[tx]
}

// actsAtOnce reports whether a connection's changes take effect when they are sent.
func (c *Conn) actsAtOnce() bool { return !c.Undoable() && !c.Traits.Stages && !c.Traits.Replaces }

// prepare reads the entry that a delete will remove. For a write that acts at once it also makes the record, since a buffered
// write is sent after its cycle has gone.
func (rs *Records) prepare(ctx context.Context, w *write) (err error) {
	if rs.Journal == nil {
		return nil
	}
	if w.change.Operation == entry.Delete {
		if w.deleted, err = rs.readDeleted(ctx, w.c, w.change.Target); err != nil {
			return err
		}
	}
	if w.c.actsAtOnce() {
		w.record = rs.encode(ctx, w, nil)
	}
	return nil
}

// addPending keeps the record of a write that takes effect later, unless the write is undone first.
func (rs *Records) addPending(ctx context.Context, w *write, survives unit.Survival) {
	c := w.c
	if rs.Journal == nil || c.actsAtOnce() {
		return
	}
	pending := &rs.Journal.unpublished
	if c.Undoable() {
		pending = rs.uncommitted.of(c.host.Joined[len(c.host.Joined)-1])
	} else if !c.Traits.Replaces {
		pending = rs.uncommitted.of(nil)
	}
	c.facts.buffer = rs.encode(ctx, w, c.facts.buffer[:0])
	number := pending.Add(c.facts.buffer)
	rs.Unit.Then(unit.Effect{Survives: survives, Undo: func(*unit.Unit) error { pending.Drop(number); return nil }})
}

// writeAhead makes the records of n writes durable. They are all of one connection, which is about to send them.
func (rs *Records) writeAhead(n int, record func(i int) journal.Encoded) (journal.Receipt, error) {
	if n == 0 || record(0) == nil {
		return nil, nil
	}
	receipt, err := rs.Journal.WriteAhead(rs.Units.Closing, func(visit func(journal.Encoded) error) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = visit(record(i))
		}
		return err
	})
	return receipt, errs.Fatal(err)
}

// writeOneAhead is writeAhead for a write that goes alone.
func (rs *Records) writeOneAhead(record journal.Encoded) (journal.Receipt, error) {
	if record == nil {
		return nil, nil
	}
	return rs.writeAhead(1, func(int) journal.Encoded { return record })
}

// settle notes what became of writes that were recorded ahead. batchErr is the error of sending them together, if any.
func (rs *Records) settle(ctx context.Context, receipt journal.Receipt, batchErr error, sent ...outcome) {
	if receipt == nil {
		return
	}
	unknown := ctx.Err() != nil || batchErr != nil && !errs.Is[*connector.BatchError](batchErr)
	outcomes := make([]journal.Outcome, len(sent))
	for i, done := range sent {
		switch {
		case done.result.Dropped:
			outcomes[i] = journal.NotMade
		case errs.Is[*connector.InDoubt](done.err) && !done.made:
			outcomes[i] = journal.InDoubt
		case done.made || done.result.ID != "" || errs.Is[*connector.Gone](done.err):
			outcomes[i] = journal.Made
		case done.err != nil && unknown:
			outcomes[i] = journal.InDoubt
		default:
			outcomes[i] = journal.NotMade
		}
	}
	rs.Journal.Settle(receipt, outcomes...)
}

// AroundCommit calls commit, which writes the fiber's staged rows and commits its transactions, with their records around it.
func (rs *Records) AroundCommit(commit func() error) error {
	if rs.Journal == nil {
		return commit()
	}
	receipts, commits := map[*unit.Tx]journal.Receipt{}, map[*unit.Tx]int{}
	var err error
	for tx, pending := range rs.uncommitted.byTx {
		if err == nil && (tx == nil || !rs.Unit.Lost()) {
			receipts[tx], err = rs.recordCommit(tx, pending)
		}
		if tx != nil {
			commits[tx] = tx.Commits
		}
		pending.Clear()
	}
	if err != nil {
		for _, receipt := range receipts {
			rs.Journal.Settle(receipt, journal.NotMade)
		}
		rs.output.rows.Drop(0, unit.Replay, rs.tally)
		return errs.First(rs.Unit.Lose(err), commit())
	}
	err = commit()
	if err == nil && receipts[nil] != nil {
		err = errs.Fatal(rs.Units.Resources.Flush(rs.Units.Closing, false)) // a lane's commit may leave its rows in a buffer
	}
	for tx, receipt := range receipts {
		switch {
		case tx == nil && err == nil || tx != nil && tx.Commits > commits[tx]:
			rs.Journal.Settle(receipt, journal.Made)
		case tx != nil && !errs.Is[*connector.InDoubt](err):
			rs.Journal.Settle(receipt, journal.NotMade)
		}
	}
	return errs.First(err, errs.Fatal(rs.save()))
}

// recordCommit writes the records of a commit ahead. A transaction on the state database takes its own records along, and gets no
// receipt.
func (rs *Records) recordCommit(tx *unit.Tx, pending *journal.Pending) (journal.Receipt, error) {
	if tx != nil {
		state, err := rs.stateTx()
		if err != nil {
			return nil, err
		}
		if tx.Transaction == state {
			return nil, rs.Journal.WriteWith(rs.Units.Closing, state, pending.Records)
		}
	}
	return rs.Journal.WriteAhead(rs.Units.Closing, pending.Records)
}

func (rs *Records) stateTx() (*sqltx.Tx, error) {
	host := new(rs.host())
	return sqltx.Join(rs.Units.Closing, rs.EnvOf(rs.Line.Root, host), rs.Line.State)
}

func (rs *Records) save() error {
	err := rs.Journal.Save(rs.Units.Closing)
	if keeper := rs.Journal.Keeper; err != nil || keeper == nil || rs.Unit.OnLane || rs.Unit.Lost() || !keeper.IsUntidy() {
		return err
	}
	state, err := rs.stateTx()
	if err != nil {
		return err
	}
	return rs.Journal.Keeper.Tidy(rs.Units.Closing, state)
}

// Publish makes the replaced files appear, if the run has gone well.
func (rs *Records) Publish(well bool) (err error) {
	var receipt journal.Receipt
	if j := rs.Journal; j != nil {
		defer j.unpublished.Clear()
		if well {
			receipt, err = j.WriteAhead(rs.Units.Closing, j.unpublished.Records)
		}
	}
	if err != nil || !well {
		return err
	}
	err = rs.Unit.Publish()
	if err == nil {
		rs.settle(rs.Units.Closing, receipt, nil, outcome{made: true})
	}
	return err
}

// JoinJournal makes a worker record its changes for the run of that number, unless it is 0.
func (r *Run) JoinJournal(ctx context.Context, run int64) error {
	if run == 0 || r.Journal != nil {
		return nil
	}
	writer, err := journal.Join(ctx, r.Line.State, r.Line.Root.Home.Dir, r.Line.Name, run)
	if err == nil {
		r.Journal = &Journal{Writer: writer}
	}
	return err
}

// RunID returns the run's number in its journal, or 0.
func (r *Run) RunID() int64 {
	if r.Journal == nil {
		return 0
	}
	return r.Journal.Run
}

package leavers

import (
	"cmp"
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/delta"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/store"
)

// Claims knows who claims each entry: the run itself, or a snapshot's row from an earlier one. It is safe for concurrent use.
type Claims struct {
	line      *program.Line
	book      *Book
	snapshots *delta.Snapshots
	// Leaving has the snapshots whose missing rows are being deleted, so that their claims are void.
	Leaving map[*delta.Snapshot]bool
	// left has the change feeds' entries that are being deleted.
	left map[int64]bool

	stores []Store
	// stored is sorted by entry.
	stored []storedClaim
}

// Store names a snapshot.
type Store struct {
	Step *program.Step
	Name string
}

type storedClaim struct {
	store.Claim
	row int64
	// store is an index into stores, or one of the constants below.
	store int32
}

const (
	// unsettled marks the claim of a row whose change has failed in this run.
	unsettled = -1
	// ofFeed marks the claim of a change feed's entry. Its row is then the result of [feedRow].
	ofFeed = -2
)

func feedRow(step *program.Step, key string) int64 { return int64(mix(digest(step.Label), key)) }

// Leave makes void the claims of a change feed's entry that is being deleted. The change may be nil.
func (c *Claims) Leave(step *program.Step, change *delta.Change) {
	if change != nil {
		put(&c.left, feedRow(step, change.FeedKey()), true)
	}
}

func (c *Claims) load(ctx context.Context, u *unit.Unit, step *program.Step) error {
	switch {
	case step.Snapshot != nil:
		return c.snapshots.Claims(ctx, u, step, func(name string, row int64, claim store.Claim) {
			if last := len(c.stores) - 1; last < 0 || c.stores[last] != (Store{step, name}) {
				c.stores = append(c.stores, Store{step, name})
			}
			c.stored = append(c.stored, storedClaim{claim, row, int32(len(c.stores) - 1)})
		})
	case step.IsChangeFeed():
		return delta.FeedClaims(ctx, u, step.Label, func(key string, claim store.Claim) {
			c.stored = append(c.stored, storedClaim{claim, feedRow(step, key), ofFeed})
		})
	default:
		return nil
	}
}

// LoadClaims reads the claims of all the line's snapshots and change feeds, those that the run has not read too.
func LoadClaims(ctx context.Context, u *unit.Unit, line *program.Line, book *Book, snapshots *delta.Snapshots) (*Claims, error) {
	c := &Claims{line: line, book: book, snapshots: snapshots, Leaving: map[*delta.Snapshot]bool{}}
	for i := 0; (line.RemovesEntries || line.DeletesSoftly) && i < len(line.Steps); i++ {
		if err := c.load(ctx, u, line.Steps[i]); err != nil {
			return nil, err
		}
	}
	for _, snapshot := range snapshots.Loaded() {
		for _, claim := range snapshot.Unsettled() {
			c.stored = append(c.stored, storedClaim{Claim: claim, store: unsettled})
		}
	}
	slices.SortFunc(c.stored, func(a, b storedClaim) int {
		return cmp.Or(cmp.Compare(a.Entry, b.Entry), cmp.Compare(a.store, b.store), cmp.Compare(a.row, b.row))
	})
	return c, nil
}

// Entry is an entry of a target, by all its digests.
type Entry struct {
	target  *Target
	digests []uint64
	// hints lead to rows that may link to it, and that are worth offering again.
	hints []uint64
}

// Claims returns the claims that a snapshot's row would have on the entry.
func (e Entry) Claims() []store.Claim {
	claims := make([]store.Claim, len(e.digests))
	for i, digest := range e.digests {
		claims[i] = store.Claim{Target: e.target.claim, Entry: digest}
	}
	return claims
}

// Identify returns the entry that a record stands for.
func (t *Target) Identify(ctx context.Context, record connector.Record) Entry {
	return Entry{target: t, digests: t.keysOfEntry(ctx, []uint64{digest(record.ID)}, record.Entry)}
}

// Claimant is a stored row that claims an entry.
type Claimant struct {
	Store
	Row      int64
	Standing delta.Standing
}

// Claim says who claims an entry.
type Claim struct {
	// Linked means that the run has linked or written it, or that an entry of a change feed has, which cannot be offered again.
	Linked bool
	// Owned means that one of the claimants will delete the entry when it leaves the source.
	Owned bool
	// Uncertain means that a row claims it whose own fate is open: it has failed, or it has gone and its delete is withheld.
	Uncertain bool
	// Rows are the other rows that claim it, and that the run has not linked anew.
	Rows []Claimant
}

// IsFree reports whether nobody claims the entry.
func (c Claim) IsFree() bool { return !c.Linked && !c.Uncertain && len(c.Rows) == 0 }

// Of returns who claims an entry.
func (c *Claims) Of(e Entry) (claim Claim) {
	isTarget := func(target uint64) bool { return c.book.leadsTo(c.nameOf(target), e.target) }
	for _, digest := range e.digests {
		how := c.book.linked(e.target, digest)
		claim.Linked, claim.Owned = claim.Linked || how&tieClaimed != 0, claim.Owned || how&tieOwned != 0
		c.collect(&claim, digest, isTarget)
	}
	var hinted Claim
	for _, hint := range e.hints {
		c.collect(&hinted, hint, isTarget)
	}
	claim.Uncertain = claim.Uncertain || hinted.Uncertain
	for _, row := range hinted.Rows {
		if !slices.Contains(claim.Rows, row) {
			claim.Rows = append(claim.Rows, row)
		}
	}
	// Format 1 knew an entry by its system, and by the step that found it.
	for _, former := range []uint64{e.target.system, e.target.step ^ digest("")} {
		c.collect(&claim, former^e.digests[0], func(target uint64) bool { return target == store.FormerTarget })
	}
	return claim
}

// StoredRow is a row in the snapshot of a source.
type StoredRow struct {
	delta.Claimant
	Source *program.Step
}

// StoredRows returns the rows of snapshots that claim an entry.
func (c *Claims) StoredRows(ctx context.Context, u *unit.Unit, e Entry) (rows []StoredRow, err error) {
	for _, digest := range e.digests {
		for _, stored := range c.on(digest) {
			if stored.store < 0 || !c.book.leadsTo(c.nameOf(stored.Target), e.target) {
				continue
			}
			in := c.stores[stored.store]
			snapshot, err := c.snapshots.Get(ctx, u, in.Step.Label, in.Name)
			if err != nil {
				return nil, err
			}
			rows = append(rows, StoredRow{snapshot.Claimant(stored.row), in.Step})
		}
	}
	return rows, nil
}

// on returns the stored claims on a digest, in any target.
func (c *Claims) on(digest uint64) []storedClaim {
	first, _ := slices.BinarySearchFunc(c.stored, digest, func(s storedClaim, digest uint64) int { return cmp.Compare(s.Entry, digest) })
	end := first
	for end < len(c.stored) && c.stored[end].Entry == digest {
		end++
	}
	return c.stored[first:end]
}

// nameOf returns the name of the target that a stored claim is on.
func (c *Claims) nameOf(claimed uint64) uint64 {
	if id, ok := delta.TargetStep(claimed); ok {
		return nameOf(c.line.Steps[id], c.line.Steps[id].Target)
	}
	return claimed
}

// claimsAsOwner reports whether a claim was made by one of a source's [program.Step.OwnWriters]. If params chose the target, the step
// is not known, and any of them counts.
func (c *Claims) claimsAsOwner(source *program.Step, claimed uint64) bool {
	if id, ok := delta.TargetStep(claimed); ok {
		return slices.Contains(source.OwnWriters, c.line.Steps[id])
	}
	return len(source.OwnWriters) > 0
}

func (c *Claims) collect(claim *Claim, digest uint64, isTarget func(uint64) bool) {
	for _, stored := range c.on(digest) {
		if !isTarget(stored.Target) {
			continue
		}
		if stored.store == unsettled {
			claim.Uncertain = true
			continue
		}
		if stored.store == ofFeed {
			claim.Linked = claim.Linked || !c.left[stored.row]
			continue
		}
		claimant := Claimant{Store: c.stores[stored.store], Row: stored.row, Standing: delta.Unread}
		snapshot := c.snapshots.Peek(claimant.Step.Label, claimant.Name)
		if snapshot != nil {
			claimant.Standing = snapshot.Claimant(stored.row).Standing()
		}
		switch missing := claimant.Standing == delta.Missing; {
		case claimant.Standing == delta.Void, missing && c.Leaving[snapshot]:
		case claimant.Standing == delta.Failed, missing && claimant.Step.Snapshot.Deletes:
			claim.Uncertain = true
		default:
			// Any other row is offered again, and its links then show whether it owns the entry.
			claim.Owned = claim.Owned || claimant.Standing == delta.Unread && c.claimsAsOwner(claimant.Step, stored.Target)
			if !slices.Contains(claim.Rows, claimant) {
				claim.Rows = append(claim.Rows, claimant)
			}
		}
	}
}

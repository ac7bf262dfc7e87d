package delta

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// A change feed's position stands in for a snapshot. Its entries' claims are marks beside it, under the same keys, each with
// eight bytes for the target and eight for the entry.
const feedClaimSize = 16

type feedRecord struct {
	position store.Key
	progress *connector.Progress
}

// OfFeed returns the change that a change feed's record stands for, or nil if its position cannot be in doubt.
func OfFeed(position store.Key, record connector.Record) *Change {
	if record.Progress == nil || len(record.Progress.Doubt) == 0 {
		return nil
	}
	return &Change{Operation: record.Entry.Operation, feed: &feedRecord{position, record.Progress}}
}

// FeedKey returns the key of a change feed's entry, or "" for the row of a snapshot.
func (c *Change) FeedKey() string {
	if c.feed == nil {
		return ""
	}
	return c.feed.progress.Doubt[0].Key
}

func feedClaimsOf(step string) store.Key { return store.Key{Kind: store.FeedClaims, Step: step} }

// SaveFeedClaims enters in the ledger whom a change feed's entry now stands for. One that failed keeps the claims that it had.
func (c *Change) SaveFeedClaims(kept bool, ledger *unit.Ledger) {
	mark := connector.Mark{Key: c.FeedKey()}
	if c.Operation != entry.Delete {
		if len(c.claims) == 0 || !kept && c.Operation != entry.Add {
			return
		}
		for _, claim := range distinct(c.claims) {
			mark.Value = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(mark.Value, claim.Target), claim.Entry)
		}
	}
	ledger.Mark(feedClaimsOf(c.feed.position.Step), mark)
}

// FeedClaims visits the stored claims of a change feed's entries.
func FeedClaims(ctx context.Context, u *unit.Unit, step string, visit func(key string, claim store.Claim)) error {
	marks, err := u.Marks(ctx, feedClaimsOf(step))
	for key, value := range marks {
		for claim := range slices.Chunk(value[:len(value)-len(value)%feedClaimSize], feedClaimSize) {
			visit(key, store.Claim{Target: binary.BigEndian.Uint64(claim), Entry: binary.BigEndian.Uint64(claim[8:])})
		}
	}
	return errs.Fatal(err)
}

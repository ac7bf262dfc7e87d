package ldapconn

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

// witness remembers a search reference that a run has skipped. It does not forget that when asked: a change feed reads
// ahead of the burst that is being judged, and the entries behind the reference stay unread.
type witness struct{ reason atomic.Pointer[string] }

var _ connector.Witness = (*witness)(nil)

// shareWitness returns nil for a step that writes. What a target hides is not deleted from it.
func shareWitness(config Config, env connector.Env) (*witness, error) {
	if config.Referrals == "ignore" || env.Mode&(connector.Add|connector.Update|connector.Delete) != 0 {
		return nil, nil
	}
	return connector.Share(env, "ldap witness", func() (*witness, error) { return &witness{}, nil })
}

func (w *witness) Incomplete(time.Duration) string {
	if reason := w.reason.Load(); reason != nil {
		return *reason
	}
	return ""
}

func (*witness) Close() error { return nil }

// skipReference notes that a search does not go on where the message points.
func (sr *searcher) skipReference(m wire.Message) error {
	addresses, err := m.Reference()
	if err != nil || sr.witness == nil || slices.ContainsFunc(addresses, sr.isOtherPartition) {
		return err
	}
	reason := fmt.Sprintf("the search of %s skipped a referral to %.200q; if no entry there belongs to the source, set referrals: ignore",
		sr.config.Base, addresses[0])
	if sr.witness.reason.CompareAndSwap(nil, &reason) && sr.notWhole != nil {
		sr.notWhole(reason)
	}
	return nil
}

// isOtherPartition reports whether an LDAP URL names one of the server's own naming contexts that lies below the base,
// as CN=Configuration does at the root of Active Directory. A referral to any other is a branch that has moved.
func (sr *searcher) isOtherPartition(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	id := sr.schema.ID(strings.TrimPrefix(parsed.Path, "/"))
	return id != sr.baseID && schema.Within(id, sr.baseID) &&
		slices.ContainsFunc(sr.pool.facts.contexts, func(dn string) bool { return sr.schema.ID(dn) == id })
}

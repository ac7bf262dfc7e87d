package ldapconn

import (
	"bytes"
	"context"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

// A feed that listens waits between two audits, for at least minAuditGap and for auditGapFactor times as long as the last took.
const (
	minAuditGap    = time.Second
	auditGapFactor = 10
)

// audit is the last time that a syncrepl feed made sure that it had missed nothing. Servers do not announce all that
// changes an entry: the rename of a container gives those below it new DNs, and a group's change alters their memberOf.
type audit struct {
	// containers is the digest of the containers then, or nil if the server did not show them.
	containers []byte
	cookie     []byte
}

func parseAudit(content []byte) audit {
	if len(content) < digestSize {
		return audit{}
	}
	return audit{containers: content[:digestSize], cookie: content[digestSize:]}
}

func (a audit) mark() connector.Mark {
	// A digest of zeros matches no other.
	value := make([]byte, 1+digestSize, 1+digestSize+len(a.cookie))
	value[0] = settledMark
	copy(value[1:], a.containers)
	return connector.Mark{Key: auditKey, Value: append(value, a.cookie...)}
}

// auditor decides when a syncrepl feed must read all entries again.
type auditor struct {
	*conn
	last audit
	// beforeFullRead is the digest of the containers when the latest full read began.
	beforeFullRead []byte
	// unsaved means that the position lacks last.
	unsaved bool
	// began is the start of the latest audit, which includes its full read, and nextAudit the earliest for the next.
	began, nextAudit time.Time
}

// beginFullRead must come before the read, so that the next audit notices a rename during it.
func (a *auditor) beginFullRead(ctx context.Context) (err error) {
	if a.began.IsZero() {
		a.began = time.Now()
	}
	a.beforeFullRead, err = a.digestContainers(ctx)
	return err
}

// trustsFullRead counts a full read as an audit that has passed.
func (a *auditor) trustsFullRead(_ context.Context, cookie []byte) (bool, error) {
	a.recordAudit(a.beforeFullRead, cookie)
	return true, nil
}

// recordAudit notes that nothing was missed up to the cookie.
func (a *auditor) recordAudit(containers, cookie []byte) {
	a.unsaved = a.unsaved || !bytes.Equal(containers, a.last.containers) || !bytes.Equal(cookie, a.last.cookie)
	a.last = audit{containers: containers, cookie: cookie}
	a.nextAudit = time.Now().Add(max(minAuditGap, auditGapFactor*time.Since(a.began)))
	a.began = time.Time{}
}

// takeMarks returns what the position has yet to store.
func (a *auditor) takeMarks() []connector.Mark {
	if !a.unsaved {
		return nil
	}
	a.unsaved = false
	return []connector.Mark{a.last.mark()}
}

// trustsRefresh reports whether the server's answer to a stored cookie has all that changed, up to the new cookie.
func (a *auditor) trustsRefresh(ctx context.Context, cookie []byte) (bool, error) {
	switch {
	case a.missesMemberOf:
		return false, nil
	case a.config.Follow && a.schema.Vendor != schema.OpenLDAP:
		// 389 Directory Server picks the new cookie before it starts to listen, and loses a change in between.
		return false, nil
	case bytes.Equal(cookie, a.last.cookie):
		return true, nil
	case a.schema.Vendor != schema.OpenLDAP:
		// 389 Directory Server, for one, leaves out the entries that no longer match the filter.
		return false, nil
	default:
		return a.compareContainers(ctx, cookie)
	}
}

// trustsNotifications reports whether the changes that the server has pushed are all that there were. Between audits that is assumed.
func (a *auditor) trustsNotifications(ctx context.Context, cookie []byte) (bool, error) {
	// Only OpenLDAP sends a new cookie for a change that the search does not cover.
	quiet := a.schema.Vendor == schema.OpenLDAP && bytes.Equal(cookie, a.last.cookie)
	switch {
	case quiet || time.Now().Before(a.nextAudit):
		return true, nil
	case a.missesMemberOf:
		return false, nil
	default:
		return a.compareContainers(ctx, cookie)
	}
}

func (a *auditor) compareContainers(ctx context.Context, cookie []byte) (same bool, err error) {
	a.began = time.Now()
	containers, err := a.digestContainers(ctx)
	if err != nil || containers == nil || !bytes.Equal(containers, a.last.containers) {
		return false, err
	}
	a.recordAudit(containers, cookie)
	return true, nil
}

// digestContainers returns a digest of the names and UUIDs of the entries that others in the scope lie below. It returns
// nil if the server shows none, or refuses the search.
func (a *auditor) digestContainers(ctx context.Context) (sum []byte, err error) {
	search := wire.Search{Base: a.config.Base, Scope: ldap.ScopeBaseObject, Filter: anyEntry, Attributes: []string{"entryUUID", "nsUniqueId"}}
	if a.config.scope() == ldap.ScopeWholeSubtree {
		search.Scope, search.Filter = ldap.ScopeWholeSubtree, "(hasSubordinates=TRUE)"
	}
	err = a.pool.use(ctx, func(s *wire.Socket) error {
		sum = nil
		return a.searcher.pages(ctx, s, search, func(e *wire.Entry) error {
			identity := []byte(e.DN)
			for _, id := range slices.Concat(valuesOf(e, "entryUUID"), valuesOf(e, "nsUniqueId")) {
				identity = append(identity, id...)
			}
			// With XOR the order of the entries does not matter.
			next := digest(identity)
			subtle.XORBytes(next, next, sum)
			sum = next
			return nil
		})
	})
	if isRefusedSearch(err) {
		return nil, nil
	}
	return sum, err
}

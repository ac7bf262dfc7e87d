package ldapconn

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

const objectGUID = "objectGUID"

// dirsync asks the domain which objects changed, and reads those with an ordinary search. DirSync itself covers
// only a whole domain, gives only the changed attributes, and is silent about an entry that leaves a filter.
func (f *feed) dirsync(ctx context.Context) error {
	if f.schema.Vendor != schema.ActiveDirectory {
		return errors.New("changes: dirsync needs Active Directory; use syncrepl or timestamp")
	}
	var (
		r    *round
		keys map[string]bool
	)
	err := f.withFallback(func() error {
		return f.pool.use(ctx, func(s *wire.Socket) (err error) {
			r = newRound(f.cookie)
			keys, err = f.changedObjects(ctx, s, r)
			return err
		})
	})
	if resultCode(err) == ldap.LDAPResultInsufficientAccessRights {
		return explain("dirsync of "+f.domain(), err, `the user of bindDN needs the right "Replicating Directory Changes"`)
	}
	if err != nil {
		return f.searcher.explainSearch(err)
	}
	for key := range keys {
		r.marks[key] = nil // unless the search finds it
	}
	if r.whole {
		err = f.readMatches(ctx, r, "")
	} else {
		err = f.readObjects(ctx, r, slices.Sorted(maps.Keys(keys)))
	}
	if err != nil {
		return err
	}
	return f.finish(r)
}

// readObjects reads into a round the entries with those keys that are inside base and filter.
func (f *feed) readObjects(ctx context.Context, r *round, keys []string) error {
	for some := range slices.Chunk(keys, linksPerSearch) {
		filter := ""
		for _, key := range some {
			guid, err := hex.DecodeString(key)
			if err != nil {
				return fmt.Errorf("the stored position is damaged: %w", err)
			}
			filter += "(" + objectGUID + "=" + ldap.EscapeFilter(string(guid)) + ")"
		}
		if err := f.readMatches(ctx, r, "(|"+filter+")"); err != nil {
			return err
		}
	}
	return nil
}

func (f *feed) readMatches(ctx context.Context, r *round, filter string) error {
	v, _ := f.view.with([]string{objectGUID})
	records, err := f.searcher.collect(ctx, v, f.searcher.search(filter, v.request))
	if err != nil {
		return f.searcher.explainSearch(err)
	}
	for _, record := range records {
		guid, err := take(record, objectGUID)
		if err != nil {
			return err
		}
		f.see(r, hex.EncodeToString([]byte(guid)), record.Entry)
	}
	return nil
}

// domain returns the naming context that holds the base.
func (f *feed) domain() (domain string) {
	for _, dn := range f.pool.facts.contexts {
		if schema.Within(f.baseID, f.schema.ID(dn)) && len(dn) > len(domain) {
			domain = dn
		}
	}
	return domain
}

// changedObjects moves the round's cookie on, and returns the keys of the objects that changed. It marks the round
// whole if others may have changed too.
func (f *feed) changedObjects(ctx context.Context, s *wire.Socket, r *round) (map[string]bool, error) {
	search := wire.Search{Base: f.domain(), Scope: ldap.ScopeWholeSubtree, Filter: anyEntry}
	isFirst := len(r.cookie) == 0
	r.whole = isFirst
	if isFirst {
		search.Attributes = []string{"name"} // only the cookie is wanted
	}
	keys := map[string]bool{}
	var e wire.Entry
	for more := true; more; {
		value := wire.Sequence(wire.Number(wire.TagInteger, 0), wire.Number(wire.TagInteger, math.MaxInt32), wire.String(string(r.cookie)))
		search.Control = wire.Critical{OID: ldap.ControlTypeDirSync, Value: value}
		done, err := exchange(ctx, s, search, func(m wire.Message) error {
			if m.Kind != wire.KindEntry || isFirst {
				return nil
			}
			err := m.Entry(&e)
			guid := valuesOf(&e, objectGUID)
			r.whole = r.whole || len(guid) != 1 || f.touchesOthers(&e)
			if len(guid) == 1 {
				keys[hex.EncodeToString([]byte(guid[0]))] = true
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		fields, _ := done.Control(ldap.ControlTypeDirSync)
		more = fields.Number(wire.TagInteger) != 0
		fields.Take(wire.TagInteger)
		r.cookie = []byte(fields.Take(wire.TagString))
		if fields.Err() != nil {
			return nil, fields.Err()
		}
	}
	return keys, nil
}

// touchesOthers reports whether a change may alter entries for which the server announces none: those below a moved
// entry, those that link to a renamed or deleted one, and the memberOf of a group's members.
func (f *feed) touchesOthers(e *wire.Entry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(e.Attributes, func(a wire.Attribute) bool {
			given, _, _ := cutRange(a.Name)
			return strings.EqualFold(given, name)
		})
	}
	if has("name") && !has("isDeleted") && !has("whenCreated") {
		return true
	}
	isLink := func(name string) bool { return f.schema.Given(name).IsDN() }
	if !f.view.open && !slices.ContainsFunc(slices.Concat(f.view.request, f.tested), isLink) {
		return false
	}
	return has("isDeleted") || has("member") || has("manager")
}

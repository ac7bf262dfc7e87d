package ldapconn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

// exchange runs one search request, visits its answers, and returns the last. Only that one, with success in it,
// makes a search complete.
func exchange(ctx context.Context, s *wire.Socket, search wire.Search, visit func(wire.Message) error) (wire.Message, error) {
	err := s.Send(ctx, search)
	for err == nil {
		var m wire.Message
		if m, err = s.Receive(ctx); err != nil {
			break
		}
		if m.Kind == wire.KindDone {
			return m, m.Result()
		}
		err = visit(m)
	}
	s.Close()
	return wire.Message{}, err
}

// searcher runs the searches within one step's base, scope and filter. It is safe for concurrent use.
type searcher struct {
	config Config
	pool   *pool
	schema *schema.Schema
	baseID string
	// witness is nil if skipped references do not matter. notWhole, if set, is told of the first too.
	witness  *witness
	notWhole func(reason string)
}

func (sr *searcher) explainSearch(err error) error {
	advice := ""
	if resultCode(err) == ldap.LDAPResultNoSuchObject {
		advice = "base names an entry that does not exist, or that bindDN may not see"
	}
	return explain("searching "+sr.config.Base, err, advice)
}

// covers reports whether an ID lies in the step's scope.
func (sr *searcher) covers(id string) bool {
	switch sr.config.scope() {
	case ldap.ScopeBaseObject:
		return id == sr.baseID
	case ldap.ScopeSingleLevel:
		return schema.Parent(id) == sr.baseID
	default:
		return schema.Within(id, sr.baseID)
	}
}

// search is a request for the entries in the step's scope that also match the further filter, if there is one.
func (sr *searcher) search(further string, attributes []string) wire.Search {
	filter := sr.config.filter()
	if further != "" {
		filter = "(&" + filter + further + ")"
	}
	return wire.Search{Base: sr.config.Base, Scope: sr.config.scope(), Filter: filter, Attributes: attributes}
}

// pages visits every entry of a search. The entry's slices are used again.
func (sr *searcher) pages(ctx context.Context, s *wire.Socket, search wire.Search, visit func(*wire.Entry) error) error {
	paging := ldap.NewControlPaging(uint32(cmp.Or(sr.config.PageSize, defaultPageSize)))
	search.Control = paging
	var e wire.Entry
	for {
		done, err := exchange(ctx, s, search, func(m wire.Message) error {
			if m.Kind == wire.KindReference {
				return sr.skipReference(m)
			}
			if m.Kind != wire.KindEntry {
				return nil
			}
			if err := m.Entry(&e); err != nil {
				return err
			}
			return visit(&e)
		})
		if err != nil {
			return err
		}
		fields, paged := done.Control(ldap.ControlTypePaging)
		if !paged {
			if len(paging.Cookie) > 0 {
				return fmt.Errorf("%w: a page does not say whether it is the last", wire.ErrMalformed)
			}
			return nil
		}
		fields.Take(wire.TagInteger)
		paging.Cookie = []byte(fields.Take(wire.TagString))
		if len(paging.Cookie) == 0 {
			return fields.Err()
		}
	}
}

// collect returns all that a search finds. As nothing is passed on before the end, it can always start over.
func (sr *searcher) collect(ctx context.Context, v *view, search wire.Search) (records []connector.Record, err error) {
	err = sr.pool.use(ctx, func(s *wire.Socket) error {
		records = nil
		return sr.pages(ctx, s, search, func(e *wire.Entry) error {
			record, err := v.record(ctx, e)
			records = append(records, record)
			return err
		})
	})
	return records, err
}

// cutRange splits "member;range=0-1499" into "member" and "0-1499".
func cutRange(description string) (name, bounds string, ranged bool) {
	const option = ";range="
	at := strings.Index(strings.ToLower(description), option)
	if at < 0 {
		return description, "", false
	}
	bounds, rest, more := strings.Cut(description[at+len(option):], ";")
	name = description[:at]
	if more {
		name += ";" + rest
	}
	return name, bounds, true
}

// readRanges returns all values of an attribute of which the server sent the first range.
func (p *pool) readRanges(ctx context.Context, dn string, part wire.Attribute) ([]string, error) {
	var values []string
	name, _, _ := cutRange(part.Name)
	for {
		_, bounds, _ := cutRange(part.Name)
		low, high, _ := strings.Cut(bounds, "-")
		if low != strconv.Itoa(len(values)) || len(part.Values) == 0 && high != "*" {
			return nil, fmt.Errorf("%s of %s ended after %d values, before its last range; it may have changed meanwhile", name, dn, len(values))
		}
		values = append(values, part.Values...)
		if high == "*" {
			return values, nil
		}
		e, err := p.readEntry(ctx, dn, anyEntry, fmt.Sprintf("%s;range=%d-*", name, len(values)))
		if err != nil {
			return nil, explain("reading "+name+" of "+dn, err, "")
		}
		part = wire.Attribute{}
		if i := slices.IndexFunc(e.Attributes, func(a wire.Attribute) bool {
			given, _, ranged := cutRange(a.Name)
			return ranged && strings.EqualFold(given, name)
		}); i >= 0 {
			part = e.Attributes[i]
		}
	}
}

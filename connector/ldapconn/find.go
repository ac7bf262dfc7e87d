package ldapconn

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// query is one group of a link.
type query struct {
	filter string
	// dns, unless nil, are the only entries that can match.
	dns []string
	// checks are the criteria that the server has no rule for. It would answer that nothing matches.
	checks []check
}

type check struct {
	name      string
	attribute schema.Attribute
	operator  connector.Operator
	values    []string
}

func (c *conn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	var found []connector.Record
	for _, group := range link {
		q, possible, err := c.compile(group)
		if err != nil {
			return nil, err
		}
		if !possible {
			continue
		}
		records, err := c.run(ctx, q)
		if err != nil {
			return nil, c.searcher.explainSearch(err)
		}
		found = append(found, records...)
	}
	return ordered(found), nil
}

// ordered sorts by ID and drops repeats, since a server's own order depends on the filter.
func ordered(records []connector.Record) []connector.Record {
	slices.SortFunc(records, func(a, b connector.Record) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(records, func(a, b connector.Record) bool { return a.ID == b.ID })
}

func (c *conn) compile(group []connector.Criterion) (q query, possible bool, err error) {
	for _, criterion := range group {
		a, err := c.schema.Attribute(criterion.Attribute)
		if err != nil {
			return q, false, err
		}
		k := check{name: criterion.Attribute, attribute: a, operator: criterion.Operator}
		for value := range criterion.Values.Values() {
			if k.isPartial() {
				k.values = append(k.values, schema.Raw(value))
			} else if raw, _ := a.Encode(value); raw != "" {
				k.values = append(k.values, raw)
			}
		}
		switch filter := k.filter(); {
		case len(k.values) == 0 && k.operator == connector.NotEquals:
		case len(k.values) == 0:
			return q, false, nil
		case filter != "":
			q.filter += filter
		case a.ID == schema.DN && k.operator == connector.Equals && q.dns == nil:
			q.dns = k.values
		default:
			q.checks = append(q.checks, k)
			if a.ID != schema.DN && k.operator != connector.NotEquals {
				q.filter += "(" + a.Wire + "=*)"
			}
		}
	}
	return q, true, nil
}

func (k check) isPartial() bool {
	return k.operator == connector.Contains || k.operator == connector.StartsWith || k.operator == connector.EndsWith
}

// filter returns "" if the server cannot evaluate the criterion.
func (k check) filter() string {
	var terms strings.Builder
	a := k.attribute
	for _, raw := range k.values {
		v := ldap.EscapeFilter(raw)
		switch op := k.operator; {
		case a.Equality && (op == connector.Equals || op == connector.NotEquals):
			v = "=" + v
		case a.Substrings && op == connector.Contains:
			v = "=*" + v + "*"
		case a.Substrings && op == connector.StartsWith:
			v = "=" + v + "*"
		case a.Substrings && op == connector.EndsWith:
			v = "=*" + v
		case a.Ordering && op == connector.LessOrEqual:
			v = "<=" + v
		case a.Ordering && op == connector.GreaterOrEqual:
			v = ">=" + v
		case a.Ordering && a.Single && op == connector.Less:
			v = "<=" + v + ")(!(" + a.Wire + "=" + v + ")"
		case a.Ordering && a.Single && op == connector.Greater:
			v = ">=" + v + ")(!(" + a.Wire + "=" + v + ")"
		default:
			return ""
		}
		terms.WriteString("(&(" + a.Wire + v + "))")
	}
	if k.operator == connector.NotEquals {
		return "(!(|" + terms.String() + "))"
	}
	return "(|" + terms.String() + ")"
}

// holds compares keys, so that the attribute's rules of case and spacing still apply.
func (k check) holds(e *entry.Entry) bool {
	var have, want []entry.Value
	for value := range e.Get(extraName(k.name)).Values() {
		have = append(have, entry.Text(k.attribute.Key(schema.Raw(value))))
	}
	for _, raw := range k.values {
		want = append(want, entry.Text(k.attribute.Key(raw)))
	}
	link := connector.Link{{{Attribute: k.name, Operator: k.operator, Values: entry.List(want...)}}}
	return link.Matches(entry.New().Set(k.name, entry.List(have...)))
}

func (c *conn) run(ctx context.Context, q query) ([]connector.Record, error) {
	names := make([]string, len(q.checks))
	for i, k := range q.checks {
		names[i] = k.name
	}
	v, extra := c.view.with(names)
	search := c.searcher.search(q.filter, v.request)
	var (
		found []connector.Record
		err   error
	)
	if q.dns == nil {
		found, err = c.searcher.collect(ctx, v, search)
	}
	for _, dn := range q.dns {
		if !c.searcher.covers(c.schema.ID(dn)) {
			continue
		}
		search.Base, search.Scope = dn, ldap.ScopeBaseObject
		records, failure := c.searcher.collect(ctx, v, search)
		if code := resultCode(failure); code != ldap.LDAPResultNoSuchObject && code != ldap.LDAPResultInvalidDNSyntax {
			found, err = append(found, records...), errors.Join(err, failure)
		}
	}
	found = slices.DeleteFunc(found, func(r connector.Record) bool {
		return err != nil || slices.ContainsFunc(q.checks, func(k check) bool { return !k.holds(r.Entry) })
	})
	for _, record := range found {
		remove(record.Entry, extra)
	}
	return found, err
}

func remove(e *entry.Entry, names []string) {
	for _, name := range names {
		e.Remove(name)
	}
}

package ldapconn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
	"github.com/loopline/loopline/entry"
)

var (
	_ connector.Nester   = (*conn)(nil)
	_ connector.Follower = (*conn)(nil)
)

// newDN returns the name that an add or a rename gives its entry, or "".
func (p planner) newDN(change connector.Change) string {
	value := change.Entry.Get(schema.DN)
	for _, edit := range change.Edits {
		if p.schema.Given(edit.Name).ID == schema.DN {
			value = edit.New
		}
	}
	if value.IsEmpty() {
		return ""
	}
	dn, _ := p.soleDN(value) // the write itself reports a bad one
	return dn
}

func (c *conn) MissingParents(ctx context.Context, change connector.Change) (adds []connector.Change, err error) {
	dn := c.planner.newDN(change)
	for id := schema.Parent(c.schema.ID(dn)); id != c.baseID && schema.Within(id, c.baseID); id = schema.Parent(id) {
		if exists, _ := c.pool.facts.parents.Load(id); exists == true {
			break
		}
		child, err := c.planner.parseName(dn)
		if err != nil {
			return nil, err
		}
		dn = child.Parent().String()
		if exists, err := c.exists(ctx, dn, id); err != nil {
			return nil, err
		} else if exists {
			break
		}
		add, err := c.planner.unitAt(dn)
		if err != nil {
			return nil, err
		}
		adds = append(adds, add)
	}
	slices.Reverse(adds)
	return adds, nil
}

// exists looks for a parent. That one is missing is cached only in a dry run, since a real run goes on to add it.
func (c *conn) exists(ctx context.Context, dn, id string) (bool, error) {
	parents := &c.pool.facts.parents
	if exists, known := parents.Load(id); known {
		return exists == true, nil
	}
	_, err := c.pool.readEntry(ctx, dn, anyEntry, noAttributes)
	switch {
	case resultCode(err) == ldap.LDAPResultNoSuchObject:
		if c.env.DryRun {
			parents.Store(id, false)
		}
		return false, nil
	case err != nil:
		return false, explain("looking for the parent "+dn, err, "")
	}
	for ; id != ""; id = schema.Parent(id) {
		parents.Store(id, true)
	}
	return true, nil
}

// forgetParents is called after each write, which may have taken a parent away, or found that someone else has.
func (wr *writer) forgetParents(w *write, err error) {
	parents := &wr.pool.facts.parents
	if resultCode(err) == ldap.LDAPResultNoSuchObject {
		parents.Clear()
	} else if w.operation == entry.Delete || w.rename != nil {
		if _, known := parents.Load(wr.planner.schema.ID(w.from)); known {
			parents.Clear()
		}
	}
}

func (p planner) unitAt(dn string) (connector.Change, error) {
	name, err := p.parseName(dn)
	if err != nil {
		return connector.Change{}, err
	}
	if len(name.parts) != 1 || name.parts[0].ID != "ou" {
		return connector.Change{}, fmt.Errorf("the parent %s does not exist, and createParents adds only organizational units, whose names start with ou=", dn)
	}
	return connector.Change{
		Operation: entry.Add,
		Entry:     entry.New().SetString(schema.DN, dn).SetString("objectClass", "organizationalUnit").SetString("ou", name.parts[0].value),
		Link:      connector.Link{{{Attribute: schema.DN, Operator: connector.Equals, Values: entry.Text(dn)}}},
	}, nil
}

func (c *conn) Below(ctx context.Context, record connector.Record) ([]connector.Record, error) {
	dn := cmp.Or(record.Entry.String(schema.DN), record.ID)
	found, err := c.searcher.collect(ctx, c.view, wire.Search{Base: dn, Scope: ldap.ScopeWholeSubtree, Filter: anyEntry, Attributes: c.view.request})
	if err != nil && resultCode(err) != ldap.LDAPResultNoSuchObject {
		return nil, explain("reading what is below "+dn, err, "")
	}
	id := c.schema.ID(dn)
	found = slices.DeleteFunc(ordered(found), func(r connector.Record) bool { return r.ID == id })
	slices.SortStableFunc(found, func(a, b connector.Record) int { return cmp.Compare(len(b.ID), len(a.ID)) })
	return found, nil
}

// Follow moves an entry along with its parents. Only Active Directory is known to keep the values that name entries up to date.
func (c *conn) Follow(e *entry.Entry, newName func(id string) (entry.Value, bool)) {
	for name, values := range e.All() {
		a, err := c.schema.Attribute(name)
		if err != nil || !a.IsDN() || values.IsNull() || a.ID != schema.DN && c.schema.Vendor != schema.ActiveDirectory {
			continue
		}
		var followed []entry.Value
		changed := false
		for value := range values.Values() {
			dn := c.followed(value.String(), newName)
			changed = changed || dn != value.String()
			if dn != "" {
				followed = append(followed, entry.Text(dn))
			}
		}
		if changed && len(followed) == 1 {
			e.Set(name, followed[0])
		} else if changed && a.ID != schema.DN {
			e.Set(name, entry.List(followed...))
		}
	}
}

// followed returns what has become of a DN, or "" if its entry has been deleted.
func (c *conn) followed(dn string, newName func(id string) (entry.Value, bool)) string {
	depth := 0
	for id := c.schema.ID(dn); id != ""; id = schema.Parent(id) {
		if to, changed := newName(id); changed {
			old, err := c.planner.parseName(dn)
			if depth == 0 || to.IsNull() || err != nil {
				return to.String()
			}
			return old.DN[:depth].String() + "," + to.String()
		}
		depth++
	}
	return dn
}

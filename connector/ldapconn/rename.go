package ldapconn

import (
	"slices"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/ldapvalues"
)

// name is a DN with the attributes of its first part resolved.
type name struct {
	ldapvalues.DN
	parts []namePart
}

type namePart struct {
	schema.Attribute
	value string
}

func (p planner) parseName(text string) (name, error) {
	dn, err := ldapvalues.ParseDN(text)
	n := name{DN: dn}
	for _, rdn := range dn.RDN() {
		for _, part := range rdn {
			n.parts = append(n.parts, namePart{p.schema.Given(part.Type), part.Value})
		}
	}
	return n, err
}

// uses reports whether the value is in the name, so that the entry cannot be without it.
func (n name) uses(a schema.Attribute, value string) bool {
	return slices.ContainsFunc(n.parts, func(p namePart) bool { return p.ID == a.ID && p.among([]string{value}) })
}

func (p namePart) among(values []string) bool {
	key := p.Key(p.value)
	return slices.ContainsFunc(values, func(value string) bool { return p.Key(value) == key })
}

// planRename adds the rename, if the DN changes, and fits the edits of the naming attributes to what it leaves.
func (p planner) planRename(w *write, change connector.Change) error {
	from, err := p.parseName(w.from)
	if err != nil {
		return err
	}
	to, err := p.parseName(w.to)
	if err != nil {
		return err
	}
	if p.schema.Vendor == schema.ActiveDirectory && len(to.parts) == 1 {
		// There the naming attribute changes only by a rename, even in letter case.
		w.edits = slices.DeleteFunc(w.edits, func(e *edit) bool {
			follows := (e.ID == to.parts[0].ID || e.ID == "name") && to.parts[0].among(e.all)
			if follows && e.all[0] != to.parts[0].value {
				to.DN[0][0].Value = e.all[0]
				w.to = to.String()
			}
			return follows
		})
	}
	if w.from != w.to {
		w.rename = &ldap.ModifyDNRequest{DN: w.from, NewRDN: to.RDN().String(), DeleteOldRDN: p.dropsOldName(w, change, from, to)}
		if parent := to.Parent().String(); p.schema.ID(parent) != p.schema.ID(from.Parent().String()) {
			w.rename.NewSuperior = parent
		}
	}
	for _, e := range w.edits {
		for _, old := range from.parts {
			if old.ID == e.ID && w.rename != nil && w.rename.DeleteOldRDN && !to.uses(old.Attribute, old.value) {
				e.removed = e.lacking(e.removed, []string{old.value})
			}
		}
		for _, part := range to.parts {
			if part.ID != e.ID {
				continue
			}
			e.removed, e.added = e.lacking(e.removed, []string{part.value}), e.lacking(e.added, []string{part.value})
			if !part.among(e.all) && (!e.Single || len(e.all) == 0) {
				e.all = append(e.all, part.value)
			}
			// The rename brings the value as the DN spells it, which may not be as the map does.
			e.replace = e.replace || w.rename != nil && !slices.Contains(e.all, part.value)
		}
	}
	return nil
}

// dropsOldName reports whether the values of the old name are to leave the entry with it.
func (p planner) dropsOldName(w *write, change connector.Change, from, to name) bool {
	if p.schema.Vendor == schema.ActiveDirectory {
		return true
	}
	return !slices.ContainsFunc(from.parts, func(old namePart) bool {
		if to.uses(old.Attribute, old.value) {
			return false
		}
		// Where the name changes its attribute, the schema may require the old one, and the modify deals with it.
		if !slices.ContainsFunc(to.parts, func(part namePart) bool { return part.ID == old.ID }) {
			return true
		}
		if e := w.edit(old.ID); e != nil {
			return old.among(e.all)
		}
		// With no edit, a map that gives the attribute wants it as it is.
		isOld := func(name string) bool { return p.schema.Given(name).ID == old.ID }
		linked := slices.ContainsFunc(slices.Concat(change.Link...), func(k connector.Criterion) bool { return isOld(k.Attribute) })
		return !old.Single && !linked && slices.ContainsFunc(p.mapped, isOld)
	})
}

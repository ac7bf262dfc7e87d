package ldapconn

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/entry"
)

// write is a change, worked out as LDAP requests.
type write struct {
	operation entry.Operation
	reply     bool
	// from and to are the entry's DN before and after, and toID is its ID afterwards.
	from, to, toID string
	rename         *ldap.ModifyDNRequest
	edits          []*edit
	// footprint is set only for a write that is sent concurrently with others.
	footprint

	// mayHaveLanded says that a request was sent and not refused, and refused that the last one was.
	mayHaveLanded, refused bool
}

// edit is the change of one attribute, in octets.
type edit struct {
	schema.Attribute
	all, added, removed []string
	replace             bool
}

// planner turns changes into LDAP requests. It sends nothing.
type planner struct {
	schema *schema.Schema
	// mapped has the attributes that the step's map and link give.
	mapped []string
}

func (p planner) plan(change connector.Change) (*write, error) {
	w := &write{operation: change.Operation, reply: change.Reply}
	var err error
	if change.Operation == entry.Add {
		err = p.planAdd(w, change.Entry)
	} else {
		w.from = change.Target.Entry.String(schema.DN)
		if w.from == "" {
			w.from = change.Target.ID
		}
		w.to = w.from
		err = p.planModify(w, change)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.doing(), err)
	}
	w.toID = p.schema.ID(w.to)
	return w, nil
}

func (w *write) doing() string {
	switch {
	case w.from == "":
		return "adding an entry"
	case w.operation == entry.Add:
		return "adding " + w.to
	case w.operation == entry.Delete:
		return "deleting " + w.from
	default:
		return "modifying " + w.to
	}
}

func (p planner) planAdd(w *write, e *entry.Entry) (err error) {
	if w.to, err = p.soleDN(e.Get(schema.DN)); err != nil {
		return err
	}
	w.from = w.to
	for name, value := range e.All() {
		if value.IsEmpty() {
			continue
		}
		a, err := p.schema.Attribute(name)
		if err != nil {
			return err
		}
		values, err := encode(a, value.Values())
		if err != nil {
			return err
		}
		if same := w.edit(a.ID); same != nil {
			same.added = append(same.added, same.lacking(values, same.added)...)
		} else if a.ID != schema.DN {
			w.edits = append(w.edits, &edit{Attribute: a, added: values})
		}
	}
	return nil
}

func (p planner) soleDN(value entry.Value) (string, error) {
	if value.IsEmpty() || value.Len() != 1 {
		return "", errors.New("$dn must have one value, the entry's name; give it in the map, as $dn: dn`uid=${work.uid},ou=people,dc=example,dc=com`")
	}
	a, _ := p.schema.Attribute(schema.DN)
	dn, err := a.Encode(value.At(0))
	if err != nil {
		return "", fmt.Errorf("$dn: %w", err)
	}
	return dn, nil
}

func (p planner) planModify(w *write, change connector.Change) error {
	if w.from == "" {
		return errors.New("the target has no DN")
	}
	for _, given := range change.Edits {
		a, err := p.schema.Attribute(given.Name)
		if err != nil {
			return err
		}
		if a.ID == schema.DN {
			to, err := p.soleDN(given.New)
			if err != nil {
				return err
			}
			w.to = to
			continue
		}
		e := &edit{Attribute: a}
		if e.all, err = encode(a, given.New.Values()); err != nil {
			return err
		}
		if len(e.all) == 0 && a.Expires() {
			e.all = []string{schema.Never}
		}
		if e.added, err = encode(a, slices.Values(given.Added)); err != nil {
			return err
		}
		for _, value := range given.Removed {
			e.removed = append(e.removed, schema.Raw(value))
		}
		// Without an equality rule single values cannot be named, and a password may be there but not be readable.
		e.replace = len(e.added)+len(e.removed) == 0 || len(e.all) == 0 || a.Single || !a.Equality || a.Secret()
		// OpenLDAP scans all old values for each one that is named, which is too slow when most of a large group changes.
		if differing := len(e.added) + len(e.removed); p.schema.Vendor == schema.OpenLDAP && differing > valuesPerRequest && len(e.all) <= 2*differing {
			e.replace = e.replace || size(e.all) <= p.limits().bytes/2
		}
		if w.edit(a.ID) == nil {
			w.edits = append(w.edits, e)
		}
	}
	if change.Operation == entry.Delete {
		return nil
	}
	return p.planRename(w, change)
}

func (w *write) edit(id string) *edit {
	if i := slices.IndexFunc(w.edits, func(e *edit) bool { return e.ID == id }); i >= 0 {
		return w.edits[i]
	}
	return nil
}

// encode leaves out empty values, and those that the server would take for an earlier one.
func encode(a schema.Attribute, values iter.Seq[entry.Value]) ([]string, error) {
	var encoded []string
	for value := range values {
		raw, err := a.Encode(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.Wire, err)
		}
		if raw != "" {
			encoded = append(encoded, raw)
		}
	}
	if len(encoded) < 2 {
		return encoded, nil
	}
	return (&edit{Attribute: a}).lacking(encoded, nil), nil
}

// lacking returns the distinct values that others lacks.
func (e *edit) lacking(values, others []string) []string {
	seen := make(map[string]bool, len(values)+len(others))
	for _, raw := range others {
		seen[e.Key(raw)] = true
	}
	return slices.DeleteFunc(slices.Clone(values), func(raw string) bool {
		key := e.Key(raw)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

func size(values []string) (bytes int) {
	const overhead = 4
	for _, raw := range values {
		bytes += len(raw) + overhead
	}
	return bytes
}

const valuesPerRequest = 1000

// limits is the most that one request carries.
type limits struct{ values, bytes int }

func (p planner) limits() limits {
	if p.schema.Vendor == schema.OpenLDAP {
		// It rewrites the whole entry for each request, so few large ones are best. It accepts 16 MiB.
		return limits{values: math.MaxInt, bytes: 15 << 20}
	}
	return limits{values: valuesPerRequest, bytes: 1 << 20}
}

package ldapconn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
	"github.com/loopline/loopline/entry"
)

// writer sends the requests of one step's changes.
type writer struct {
	planner  planner
	pool     *pool
	readings *readings
	// searcher and view read an entry back for a reply.
	searcher *searcher
	view     *view
}

func (c *conn) Apply(ctx context.Context, change connector.Change) (connector.Record, error) {
	w, err := c.planner.plan(change)
	if err != nil {
		return connector.Record{}, err
	}
	return c.writer.perform(ctx, w)
}

// perform makes a write, and says by the kind of its error what a failure has left behind.
func (wr *writer) perform(ctx context.Context, w *write) (connector.Record, error) {
	record, err := wr.sendAll(ctx, w)
	wr.forgetParents(w, err)
	switch code := resultCode(err); {
	case err == nil:
	case w.mayHaveLanded && (w.operation == entry.Add || w.rename != nil):
		err = &connector.InDoubt{Err: err, ID: w.toID}
	case w.mayHaveLanded:
		err = &connector.InDoubt{Err: err}
	case w.operation == entry.Delete && code == ldap.LDAPResultNotAllowedOnNonLeaf:
		err = &connector.InUse{Err: err}
	case w.operation == entry.Delete && code == ldap.LDAPResultNoSuchObject && w.refused:
		err = &connector.Gone{Err: err}
	}
	return record, err
}

func (wr *writer) sendAll(ctx context.Context, w *write) (record connector.Record, err error) {
	requests := w.requests(wr.planner.limits())
	switch {
	case w.operation == entry.Delete:
		err = wr.send(ctx, w, func(l *ldap.Conn) error { return l.Del(ldap.NewDelRequest(w.from, nil)) })
	case w.operation == entry.Add:
		add := ldap.NewAddRequest(w.to, nil)
		if len(requests) > 0 {
			for _, change := range requests[0] {
				add.Attribute(change.Modification.Type, change.Modification.Vals)
			}
			requests = requests[1:]
		}
		finish := wr.readings.adding(w.toID)
		err = wr.send(ctx, w, func(l *ldap.Conn) error { return l.Add(add) })
		finish(err == nil)
	case w.rename != nil:
		if err := wr.send(ctx, w, func(l *ldap.Conn) error { return l.ModifyDN(w.rename) }); err != nil {
			return record, explain("renaming "+w.from+" to "+w.to, err, w.advice(err))
		}
	}
	for _, changes := range requests {
		if err == nil {
			err = wr.send(ctx, w, func(l *ldap.Conn) error { return l.Modify(&ldap.ModifyRequest{DN: w.to, Changes: changes}) })
		}
	}
	switch {
	case err != nil && w.rename != nil:
		return record, explain(w.from+" was renamed, but "+w.doing()+" failed", err, w.advice(err))
	case err != nil:
		return record, explain(w.doing(), err, w.advice(err))
	}
	record = connector.Record{ID: w.toID, Place: connector.Place{Source: w.to}}
	if w.reply && w.operation != entry.Delete {
		record.Entry, err = wr.readBack(ctx, w.to)
	}
	return record, err
}

// send may wait for a connection, but sends the request only once.
func (wr *writer) send(ctx context.Context, w *write, request func(*ldap.Conn) error) error {
	return wr.pool.use(ctx, func(s *wire.Socket) error {
		if i := slices.IndexFunc(w.edits, func(e *edit) bool { return e.WriteOnly() }); i >= 0 && !s.Encrypted() {
			return fmt.Errorf("%s is sent only over TLS; use ldaps:// or startTLS", w.edits[i].Wire)
		}
		err := s.Do(ctx, request)
		w.refused = resultCode(err) != 0
		w.mayHaveLanded = w.mayHaveLanded || !w.refused
		if err != nil && resultCode(err) == 0 {
			return permanentError{fmt.Errorf("%w, so it is not known whether the change was made", err)}
		}
		return err
	})
}

func (wr *writer) readBack(ctx context.Context, dn string) (*entry.Entry, error) {
	v := newView(wr.pool, slices.Concat(wr.view.names, []string{"*", "+"}))
	records, err := wr.searcher.collect(ctx, v, wire.Search{Base: dn, Filter: anyEntry, Attributes: v.request})
	if err == nil && len(records) == 0 {
		err = errors.New("bindDN may not see it")
	}
	if err != nil {
		return nil, explain("reading "+dn+" for reply", err, "")
	}
	return records[0].Entry, nil
}

// requests returns the edits as one request, or as several if they are too large. Then the first has some values of
// each attribute, as an add needs, and removals come last, so that no attribute is empty on the way.
func (w *write) requests(most limits) [][]ldap.Change {
	var first, later, removals []ldap.Change
	for _, e := range w.edits {
		change := func(operation uint, values []string) ldap.Change {
			return ldap.Change{Operation: operation, Modification: ldap.PartialAttribute{Type: e.Wire, Vals: values}}
		}
		operation, values, removed := uint(ldap.AddAttribute), e.added, most.split(e.removed)
		if e.replace {
			operation, values, removed = ldap.ReplaceAttribute, e.all, nil
		}
		parts := most.split(values)
		if e.replace && len(parts) == 0 {
			parts = [][]string{nil}
		}
		for _, part := range removed {
			if len(removed) == 1 && len(parts) <= 1 {
				first = append(first, change(ldap.DeleteAttribute, part))
			} else {
				removals = append(removals, change(ldap.DeleteAttribute, part))
			}
		}
		for i, part := range parts {
			if i == 0 {
				first = append(first, change(operation, part))
			} else {
				later = append(later, change(ldap.AddAttribute, part))
			}
		}
	}
	var requests [][]ldap.Change
	if len(first) > 0 {
		requests = append(requests, first)
	}
	return slices.AppendSeq(requests, slices.Chunk(append(later, removals...), 1))
}

func (most limits) split(values []string) (parts [][]string) {
	for len(values) > 0 {
		count, bytes := 1, size(values[:1])
		for ; count < min(len(values), most.values); count++ {
			bytes += size(values[count : count+1])
			if bytes > most.bytes {
				break
			}
		}
		parts, values = append(parts, values[:count]), values[count:]
	}
	return parts
}

// advice says what a refusal means for this write, and names its attributes, which not every server does.
func (w *write) advice(err error) string {
	var written, cleared []string
	for _, e := range w.edits {
		written = append(written, e.Wire)
		if e.replace && len(e.all) == 0 {
			cleared = append(cleared, e.Wire)
		}
	}
	switch code := resultCode(err); {
	case code == ldap.LDAPResultNoSuchObject && w.operation == entry.Add:
		return "the parent entry, or one that a value names, does not exist; createParents: true adds missing units below base"
	case code == ldap.LDAPResultNoSuchObject && w.rename != nil && w.rename.NewSuperior != "" && !w.mayHaveLanded:
		return "the entry or its new parent does not exist; createParents: true adds missing units below base"
	case code == ldap.LDAPResultEntryAlreadyExists && w.operation != entry.Add:
		return "another entry has this $dn or account name; build it from a value that is unique"
	case code == ldap.LDAPResultEntryAlreadyExists:
		return "another entry has this $dn or account name, though link, base or filter did not find it"
	case code == ldap.LDAPResultObjectClassViolation && len(cleared) > 0:
		return "the schema may not let " + strings.Join(cleared, ", ") + " be empty: a default in the map can name a placeholder"
	case len(written) > 0 && usualAdvice(code) == "":
		return "the attributes written were " + strings.Join(written, ", ")
	default:
		return ""
	}
}

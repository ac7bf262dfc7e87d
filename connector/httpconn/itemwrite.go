package httpconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/collection"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/entry"
)

func (c *itemConn) Apply(ctx context.Context, change connector.Change) (record connector.Record, err error) {
	var item collection.Item
	switch change.Operation {
	case entry.Add:
		item, err = c.add(ctx, change)
	case entry.Modify:
		item, err = c.modify(ctx, change)
	default:
		item.ID = change.Target.ID
		if _, _, err = c.send(ctx, http.MethodDelete, item.ID, nil); httpclient.HasStatus(err, http.StatusNotFound) {
			err = c.checkGone(ctx, item.ID, err)
		}
	}
	if err != nil {
		return record, c.collection.Failed(err)
	}
	linked := change.Operation == entry.Add && len(change.Link) > 0 && c.lists()
	if item.ID != "" && (!linked || c.isListed(ctx, item)) {
		c.collection.Wrote(item)
	}
	return connector.Record{ID: item.ID, Entry: item.Entry.Clone()}, nil
}

// checkGone tells an entry that has gone from an address that was never right, at which every delete would seem to succeed.
func (c *itemConn) checkGone(ctx context.Context, id string, cause error) error {
	c.collection.Forget()
	items, err := c.collection.All(ctx, c)
	if err != nil || slices.ContainsFunc(items, func(item collection.Item) bool { return item.ID == id }) {
		return fmt.Errorf("%w; the list may still have that entry, so check item.id", cause)
	}
	return &connector.Gone{Err: cause}
}

// ApplyAll sends each entry by itself, as a collection takes one at a time.
func (c *itemConn) ApplyAll(ctx context.Context, changes []connector.Change) (records []connector.Record, err error) {
	for i, change := range changes {
		record, err := c.Apply(ctx, change)
		if err != nil {
			return records, &connector.BatchError{Index: i, Err: err}
		}
		records = append(records, record)
	}
	return records, nil
}

func (c *itemConn) add(ctx context.Context, change connector.Change) (collection.Item, error) {
	if err := c.refuseHiddenTwin(ctx, change); err != nil {
		return collection.Item{}, err
	}
	sent := entry.New()
	for name, value := range change.Entry.All() {
		if !value.IsEmpty() || value.IsArray() {
			sent.SetExact(name, c.kinds.typed(name, value.Clone()))
		}
	}
	answer, header, err := c.send(ctx, http.MethodPost, "", sent)
	if err != nil {
		return collection.Item{}, err
	}
	for name, value := range answer.All() {
		sent.Set(name, value)
	}
	id := cmp.Or(c.idOf(answer), collection.Located(header.Get("Location"), c.address), c.idOf(sent))
	if id != "" && c.idOf(sent) != id {
		sent.SetString(c.config.Item.ID, id)
	}
	if id != "" || len(change.Link) == 0 {
		return collection.Item{ID: id, Entry: sent}, nil
	}
	found, err := c.query(ctx, change.Link)
	if len(found) != 1 || err != nil {
		c.collection.Forget()
		found, err = c.collection.Find(ctx, c, change.Link)
	}
	if len(found) != 1 {
		return collection.Item{}, &connector.InDoubt{Err: errors.Join(errors.New("the server took the entry, but its answer has no id, and the link does not find it"), err)}
	}
	return found[0], nil
}

func (c *itemConn) modify(ctx context.Context, change connector.Change) (collection.Item, error) {
	method, id := strings.ToUpper(cmp.Or(c.config.Item.Modify, http.MethodPatch)), change.Target.ID
	whole, sent := change.Target.Entry.Clone(), entry.New()
	if method == http.MethodPut {
		// A list may leave attributes out, and a PUT would then clear them.
		current, err := c.get(ctx, id)
		switch {
		case httpclient.HasStatus(err, http.StatusMethodNotAllowed):
		case err != nil:
			return collection.Item{}, err
		default:
			whole = current
		}
		sent = whole
	}
	for _, edit := range change.Edits {
		value := c.kinds.typed(edit.Name, edit.New.Clone())
		switch {
		case value.IsArray():
		case value.IsEmpty():
			value = entry.JSONNull()
		case edit.Old.IsArray():
			value = entry.Array(slices.Collect(value.Values())...)
		}
		name := spelling(whole, edit.Name)
		whole.Set(name, value)
		sent.Set(name, value)
	}
	answer, _, err := c.send(ctx, method, id, sent)
	if err != nil {
		return collection.Item{}, err
	}
	if c.idOf(answer) == c.idOf(whole) {
		for name, value := range answer.All() {
			whole.Set(name, value)
		}
	}
	if renamed := c.idOf(whole); renamed != id && renamed != "" {
		c.collection.Wrote(collection.Item{ID: id})
		id = renamed
	}
	return collection.Item{ID: id, Entry: whole}, nil
}

// spelling returns a name as the server has it, since JSON tells letter case apart.
func spelling(e *entry.Entry, name string) string {
	names := e.Names()
	if at := slices.IndexFunc(names, func(have string) bool { return strings.EqualFold(have, name) }); at >= 0 && !slices.Contains(names, name) {
		return names[at]
	}
	return name
}

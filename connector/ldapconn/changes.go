package ldapconn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// A position, in format 1, is the mark "cookie" and a mark for each entry. Every value starts with the byte 1.
// For syncrepl and dirsync, the rest of the cookie is the server's, an entry's key is its UUID or GUID in hex, and
// the rest of its value is the entry in the form of entrycodec. For timestamp, see [watermark].
const (
	markVersion = 1
	cookieKey   = "cookie"
)

// feed is one reading of changes. It gathers them in rounds, each of which ends at a cookie.
type feed struct {
	*conn
	guard  func(deletes, entries int) error
	emit   emit
	cookie []byte
	// known holds each entry's mark as of the records passed on so far.
	known map[string][]byte
}

// round is what changed between two cookies. Nothing of it is passed on until it is complete, so a lost connection
// only costs the round.
type round struct {
	cookie []byte
	// changed is in order of arrival, and marks has the latest state of each entry, which is nil if it has gone.
	changed []string
	marks   map[string][]byte
	// whole means that the entries which marks lacks have gone too.
	whole bool
}

func newRound(cookie []byte) *round { return &round{cookie: cookie, marks: map[string][]byte{}} }

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	f := &feed{conn: c, guard: from.Guard, known: make(map[string][]byte, len(from.Marks))}
	for key, value := range from.Marks {
		switch {
		case len(value) == 0 || value[0] != markVersion:
			return nil, errors.New("the stored position is damaged, or needs a later Loopline")
		case key == cookieKey:
			f.cookie = value[1:]
		default:
			f.known[key] = value
		}
	}
	poll := map[string]func(context.Context) error{"syncrepl": f.syncrepl, "dirsync": f.dirsync, "timestamp": f.timestamp}[c.config.Changes]
	if poll == nil {
		return nil, errors.New("resume needs changes, which is syncrepl, dirsync or timestamp")
	}
	return newStream(ctx, func(ctx context.Context, emit emit) error {
		f.emit = emit
		for {
			if err := poll(ctx); err != nil || !c.config.Follow {
				return err
			}
			if err := pause(ctx, cmp.Or(c.config.Interval, defaultInterval)); err != nil {
				return err
			}
		}
	}), nil
}

// withFallback runs read from the cookie and, if the server refuses that, from the start.
func (f *feed) withFallback(read func() error) error {
	err := read()
	if _, explained := errors.AsType[*refusal](err); resultCode(err) != 0 && !explained && len(f.cookie) > 0 {
		f.log.Warn("the server refused the stored cookie, so all entries are read again", "cause", f.explainSearch(err))
		f.cookie = nil
		return read()
	}
	return err
}

// see notes an entry's present values. Those that were passed on before are not kept twice.
func (f *feed) see(r *round, key string, e *entry.Entry) {
	mark := entrycodec.Append([]byte{markVersion}, e)
	if bytes.Equal(mark, f.known[key]) {
		mark = f.known[key]
	} else {
		r.changed = append(r.changed, key)
	}
	r.marks[key] = mark
}

func (f *feed) seeGiven(ctx context.Context, r *round, key string, e *wire.Entry) error {
	record, err := f.view.record(ctx, e)
	if err == nil {
		f.see(r, key, record.Entry)
	}
	return err
}

// finish passes a round on. Deletes come first: after an add, the delete of an earlier entry with the same name
// would remove the newcomer from the target. The cookie comes last, so a crash repeats and never misses.
func (f *feed) finish(r *round) error {
	deletes, err := f.deletes(r)
	if err != nil {
		return err
	}
	if len(deletes) > 0 {
		if err := f.guard(len(deletes), len(f.known)); err != nil {
			return err
		}
	}
	for _, record := range deletes {
		delete(f.known, record.Progress.Marks[0].Key)
		if err := f.emit(record); err != nil {
			return err
		}
	}
	for _, key := range r.changed {
		mark, operation := r.marks[key], entry.Modify
		if mark == nil || bytes.Equal(mark, f.known[key]) {
			continue
		}
		if f.known[key] == nil {
			operation = entry.Add
		}
		record, err := f.tagged(operation, mark, connector.Mark{Key: key, Value: mark})
		if err != nil {
			return err
		}
		f.known[key] = mark
		if err := f.emit(record); err != nil {
			return err
		}
	}
	return f.advance(r.cookie, nil)
}

// deletes returns children before their parents.
func (f *feed) deletes(r *round) ([]connector.Record, error) {
	var deletes []connector.Record
	candidates := r.marks
	if r.whole {
		candidates = f.known
	}
	for key := range candidates {
		if last := f.known[key]; last != nil && r.marks[key] == nil {
			record, err := f.tagged(entry.Delete, last, connector.Mark{Key: key})
			if err != nil {
				return nil, err
			}
			deletes = append(deletes, record)
		}
	}
	slices.SortFunc(deletes, func(a, b connector.Record) int { return cmp.Or(len(b.ID)-len(a.ID), cmp.Compare(a.ID, b.ID)) })
	return deletes, nil
}

func (f *feed) tagged(operation entry.Operation, stored []byte, mark connector.Mark) (connector.Record, error) {
	e, err := entrycodec.Decode(stored[1:])
	if err != nil {
		return connector.Record{}, err
	}
	e.Operation = operation
	dn := e.String(schema.DN)
	return connector.Record{
		Entry: e, ID: f.schema.ID(dn), Place: connector.Place{Source: dn}, Progress: &connector.Progress{Marks: []connector.Mark{mark}},
	}, nil
}

// advance passes on a new cookie, together with further marks.
func (f *feed) advance(cookie []byte, marks []connector.Mark) error {
	if len(cookie) > 0 && !bytes.Equal(cookie, f.cookie) {
		f.cookie = cookie
		marks = append(marks, connector.Mark{Key: cookieKey, Value: append([]byte{markVersion}, cookie...)})
	}
	if len(marks) == 0 {
		return nil
	}
	return f.emit(connector.Record{Progress: &connector.Progress{Marks: marks}})
}

// take removes an attribute that [view.with] added, and returns its first value.
func take(record connector.Record, name string) (string, error) {
	value := record.Entry.Get(borrowed(name)).At(0)
	record.Entry.Remove(borrowed(name))
	if value.IsNull() {
		return "", fmt.Errorf("%s has no %s that bindDN may read, which changes needs", record.Place, name)
	}
	return schema.Raw(value), nil
}

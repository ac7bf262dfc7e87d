package ldapconn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
)

// feed is one reading of changes. It gathers them in rounds, each of which ends at a cookie.
type feed struct {
	*conn
	guard  func(deletes, entries int) error
	emit   emit
	cookie []byte
	// tested has the attributes in the filter.
	tested  []string
	auditor auditor
	// known holds each entry's mark as of the records passed on so far.
	known map[string][]byte
	// owedNow has, until the first round ends, the present mark of each owed entry, or nil if it was not found.
	owedNow map[string][]byte
	// inBurst says that records have been passed on since a round last ended.
	inBurst bool
}

func (c *conn) Resume(ctx context.Context, from connector.Position) (connector.Iterator, error) {
	f := &feed{conn: c, guard: from.Guard, tested: filterAttributes(c.config.filter()), auditor: auditor{conn: c}, known: make(map[string][]byte, len(from.Marks))}
	for key, value := range from.Marks {
		switch {
		case !isValidMark(value):
			return nil, errors.New("the stored position is damaged, or needs a later Loopline")
		case key == cookieKey:
			f.cookie = value[1:]
		case key == auditKey:
			f.auditor.last = parseAudit(value[1:])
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
		if err := f.findOwed(ctx); err != nil {
			return err
		}
		return repeat(ctx, cmp.Or(c.config.Interval, defaultInterval), func() (bool, error) { return c.config.Follow, poll(ctx) })
	}), nil
}

var errAgain = errors.New("to be done again")

// repeat calls work, with a pause after each call, for as long as it asks for that and does not fail.
func repeat(ctx context.Context, pause time.Duration, work func() (again bool, err error)) error {
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		again, err := work()
		if again && err == nil {
			return none, errAgain
		}
		return none, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(pause)), backoff.WithMaxElapsedTime(0))
	return err
}

// findOwed looks for the owed entries, which the server need not mention again. Without a cookie it gives all anyway.
func (f *feed) findOwed(ctx context.Context) (err error) {
	var keys []string
	for key, mark := range f.known {
		if isOwed(mark) {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 || len(f.cookie) == 0 || f.config.Changes == "timestamp" {
		return nil
	}
	r := newRound(nil)
	if f.config.Changes == "dirsync" {
		err = f.readObjects(ctx, r, keys)
	} else {
		err = f.readContent(ctx, r)
	}
	f.owedNow = make(map[string][]byte, len(keys))
	for _, key := range keys {
		f.owedNow[key] = r.marks[key]
	}
	return err
}

// withFallback runs read from the cookie and, if the server refuses that, from the start.
func (f *feed) withFallback(read func() error) error {
	err := read()
	if isRefusedSearch(err) && len(f.cookie) > 0 {
		f.log.Warn("the server refused the stored cookie, so all entries are read again", "cause", f.searcher.explainSearch(err))
		f.cookie = nil
		return read()
	}
	return err
}

// emitRecord hands a record to the reader.
func (f *feed) emitRecord(record connector.Record) error {
	f.inBurst = true
	return f.emit(record)
}

// advance ends a round. It passes on a new cookie, together with further marks.
func (f *feed) advance(cookie []byte, marks []connector.Mark) error {
	if len(cookie) > 0 && !bytes.Equal(cookie, f.cookie) {
		f.cookie = cookie
		marks = append(marks, connector.Mark{Key: cookieKey, Value: append([]byte{settledMark}, cookie...)})
	}
	endsBurst := f.config.Follow && f.inBurst
	if len(marks) == 0 && !endsBurst {
		return nil
	}
	f.inBurst = false
	return f.emit(connector.Record{Progress: &connector.Progress{Marks: marks, EndsBurst: f.config.Follow}})
}

// take removes an attribute that [view.with] added, and returns its first value.
func take(record connector.Record, name string) (string, error) {
	value := record.Entry.Get(extraName(name)).At(0)
	record.Entry.Remove(extraName(name))
	if value.IsNull() {
		return "", fmt.Errorf("%s has no %s that bindDN may read, which changes needs", record.Place, name)
	}
	return schema.Raw(value), nil
}

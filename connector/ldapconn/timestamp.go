package ldapconn

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/ldapconn/internal/schema"
	"github.com/loopline/loopline/connector/ldapconn/ldapvalues"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// overlap is how late a change may appear after its timestamp, through a slow write or replication.
const overlap = 5 * time.Minute

// owedPrefix starts the key that marks an entry as owed. It is not the entry's own key, which expires with the overlap.
const owedPrefix = "owed "

// watermark is the cookie of a timestamp feed, as JSON. Entries at or after Since are read again, so each of those
// has a mark, with a digest of its ID as key and one of its values as value, that keeps it from being passed on twice.
type watermark struct {
	Since time.Time `json:"since"`
	// Newest is the latest timestamp seen, and SeenAt our own clock by then. Together they bound the server's clock.
	Newest time.Time `json:"newest"`
	SeenAt time.Time `json:"seenAt"`
}

// next returns the watermark after a search that ran from start to end.
func (w watermark) next(newest, start, end time.Time) watermark {
	if newest.After(w.Newest) {
		w.Newest, w.SeenAt = newest, end
	}
	if w.Newest.IsZero() {
		return w
	}
	serverAtStart := w.Newest.Add(start.Sub(w.SeenAt))
	since := slices.MinFunc([]time.Time{w.Newest.Add(time.Second), serverAtStart.Add(-overlap), start.Add(-overlap)}, time.Time.Compare)
	since = since.Truncate(time.Second)
	if since.After(w.Since) {
		w.Since = since
	}
	return w
}

const digestSize = 16

func digest(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:digestSize]
}

func (f *feed) timestamp(ctx context.Context) error {
	modified, created := "modifyTimestamp", "createTimestamp"
	if f.schema.Vendor == schema.ActiveDirectory {
		modified, created = "whenChanged", "whenCreated"
	}
	var last watermark
	filter := ""
	if len(f.cookie) > 0 {
		if err := json.Unmarshal(f.cookie, &last); err != nil {
			return fmt.Errorf("the stored position is damaged: %w", err)
		}
	}
	// A new memberOf leaves the timestamp as it was. So all entries are read, and keep their marks to be compared with.
	if !last.Since.IsZero() && !f.missesMemberOf {
		filter = "(" + modified + ">=" + f.schema.FormatTime(last.Since) + ")"
	}
	v, _ := f.view.with([]string{modified, created})
	start := time.Now().UTC()
	records, err := f.searcher.collect(ctx, v, f.searcher.search(filter, v.request))
	if err != nil {
		return f.searcher.explainSearch(err)
	}
	end := time.Now().UTC()

	var newest time.Time
	read := make(map[string]bool, len(records))
	for _, record := range records {
		changedAt, err := takeTime(record, modified)
		if err != nil {
			return err
		}
		if changedAt.After(newest) {
			newest = changedAt
		}
		createdAt, err := takeTime(record, created)
		isOld := err != nil || createdAt.Before(last.Since)
		operation := entry.Add
		if isOld {
			operation = entry.Modify
		}
		key := timestampKey(record)
		read[key] = true
		if err := f.emitIfNew(key, operation, record); err != nil {
			return err
		}
	}
	if err := f.emitOwed(ctx); err != nil {
		return err
	}
	var expired []connector.Mark
	for key := range f.known {
		if !read[key] {
			delete(f.known, key)
			expired = append(expired, connector.Mark{Key: key})
		}
	}
	cookie, err := json.Marshal(last.next(newest, start, end))
	return errors.Join(err, f.advance(cookie, expired))
}

func timestampKey(record connector.Record) string {
	return hex.EncodeToString(digest([]byte(record.ID)))
}

// emitIfNew passes an entry on, unless that was done with the same values. The operation is for one without a mark.
func (f *feed) emitIfNew(key string, operation entry.Operation, record connector.Record) error {
	mark, owedKey := append([]byte{settledMark}, digest(entrycodec.Append(nil, record.Entry))...), owedPrefix+key
	switch {
	case f.known[owedKey] != nil:
		operation = operationAfter(f.known[owedKey])
	case bytes.Equal(mark, f.known[key]):
		return nil
	case f.known[key] != nil:
		operation = entry.Modify
	}
	record.Entry.Operation = operation
	record.Progress = &connector.Progress{
		Marks: []connector.Mark{{Key: key, Value: mark}, {Key: owedKey}},
		Doubt: []connector.Mark{{Key: key}, {Key: owedKey, Value: owed(operation, []byte(record.Place.Source))}},
	}
	f.known[key] = mark
	delete(f.known, owedKey)
	return f.emitRecord(record)
}

// emitOwed passes on the owed entries that are older than the watermark. One that has gone is forgotten, as any other is.
func (f *feed) emitOwed(ctx context.Context) error {
	var names []string
	for _, mark := range f.known {
		if isOwed(mark) {
			names = append(names, string(contentOf(mark)))
		}
	}
	slices.Sort(names)
	for _, dn := range names {
		records, err := f.Find(ctx, connector.Link{{{Attribute: schema.DN, Operator: connector.Equals, Values: entry.Text(dn)}}})
		if err != nil {
			return err
		}
		for _, record := range records {
			if err := f.emitIfNew(timestampKey(record), entry.Modify, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func takeTime(record connector.Record, name string) (time.Time, error) {
	text, err := take(record, name)
	if err != nil {
		return time.Time{}, err
	}
	return ldapvalues.ParseTime(text)
}

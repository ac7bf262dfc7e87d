// Package group turns the records of a source into one entry for each value of some attributes.
package group

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// defaultMemory is how much of the records is gathered at once. It is small, so that the processor's cache holds much of it.
const defaultMemory = 8 << 20

// Options describe one reading.
type Options struct {
	*program.Group
	// Map turns a record into what its group holds. It may return the record itself.
	Map func(ctx context.Context, record connector.Record) (*entry.Entry, error)
	// KeepsRows makes [Iterator.Rows] work.
	KeepsRows bool
	// MayReadAhead means that the source never waits for more records, as a pipe does.
	MayReadAhead bool
	// Memory replaces the default bound, in bytes.
	Memory int
}

// Iterator gives the groups in the order of their first records. Any error but [io.EOF] means a broken source.
type Iterator struct {
	Options
	source connector.Iterator
	layout *entry.Layout
	codec  codec

	// read counts the source's records, and given those that have left in a group.
	read, given uint64
	// origin is the source of the first record's place, which the others mostly share.
	origin string
	// had marks the attributes of By that some record has had.
	had         []bool
	key, record []byte
	// failure has ended the reading.
	failure error
	at      connector.Place

	gatherer gatherer
	// gathered has the whole groups, once the source has been read.
	gathered groups
	// open has the records of the group in hand of a sorted source, and passed the digests of all its keys so far.
	open, openKey []byte
	passed        map[[2]uint64]struct{}
	seeds         [2]maphash.Seed
	// ready has the groups of a sorted source that were read ahead.
	ready [][]byte
}

var (
	_ parsers.Columned = (*Iterator)(nil)
	_ connector.Sizer  = (*Iterator)(nil)
)

// New returns the groups of a source, which it closes.
func New(source connector.Iterator, options Options) *Iterator {
	return &Iterator{
		Options: options, source: source, layout: entry.NewLayout(append(slices.Clip(options.By), options.Into)...), had: make([]bool, len(options.By)),
		gatherer: gatherer{memory: cmp.Or(options.Memory, defaultMemory)},
		passed:   map[[2]uint64]struct{}{}, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
	}
}

// Columns returns the attributes of a group.
func (it *Iterator) Columns() []string { return it.layout.Names() }

// Fraction says how much of the source has been given in groups.
func (it *Iterator) Fraction() float64 {
	given := float64(it.given) / float64(max(it.read, 1))
	if !it.Sorted {
		return given // no group comes until all has been read
	}
	if sizer, ok := it.source.(connector.Sizer); ok && sizer.Fraction() >= 0 {
		return given * sizer.Fraction()
	}
	return -1
}

// Close ends the reading.
func (it *Iterator) Close() error { return errors.Join(it.source.Close(), it.gatherer.close()) }

// Next returns a group, at the place of its first record.
func (it *Iterator) Next(ctx context.Context) (connector.Record, error) {
	var records []byte
	switch {
	case it.Sorted:
		records = it.nextSorted(ctx)
	case it.failure == nil:
		records, it.failure = it.nextGathered(ctx)
	}
	if records == nil {
		return connector.Record{Place: it.at}, cmp.Or(it.failure, io.EOF)
	}
	return it.unpack(string(records))
}

// take reads a record into key and record. It reports false at the end of the source.
func (it *Iterator) take(ctx context.Context) (bool, error) {
	record, err := it.source.Next(ctx)
	for err == nil && record.Entry == nil {
		record, err = it.source.Next(ctx)
	}
	if err == io.EOF { //nolint:errorlint // one that wraps it comes from a source that was cut off
		return false, it.checkNames()
	}
	it.at = record.Place
	var mapped *entry.Entry
	if err == nil {
		mapped, err = it.Map(ctx, record)
	}
	if err != nil {
		return false, lacking(record, err)
	}
	if it.read == 0 {
		it.origin = record.Place.Source
	}
	it.read++
	it.key = it.key[:0]
	for i, name := range it.By {
		value, there := mapped.Lookup(name)
		it.key, it.had[i] = packed.AppendPart(it.key, value.String()), it.had[i] || there
	}
	it.pack(record, mapped)
	return true, ctx.Err()
}

// lacking turns a record's error into one that breaks the source, since some group would lack that record.
func lacking(record connector.Record, cause error) error {
	bad, unreadable := errors.AsType[*parsers.BadRecord](cause)
	if record.Entry == nil && !unreadable || errs.IsFatal(cause) {
		return cause
	}
	refused := &errs.RefusedRow{Row: errs.Row{Place: record.Place, Entry: record.Entry, Original: record.Original}, Message: cause.Error() + "; a group would lack this record"}
	if unreadable {
		refused.Raw, refused.Cells = bad.Raw, bad.Cells
	}
	return refused
}

func (it *Iterator) checkNames() error {
	if at := slices.Index(it.had, false); at >= 0 && it.read > 1 {
		return errs.Fatal(fmt.Errorf("group: no record has %s, so all would be one group", it.By[at]))
	}
	return nil
}

// The flags before a packed record.
const (
	ownSource = 1 << iota
	withRow
	withOriginal
)

func (it *Iterator) pack(record connector.Record, mapped *entry.Entry) {
	flags := byte(0)
	if record.Place.Source != it.origin {
		flags |= ownSource
	}
	if it.KeepsRows && mapped != record.Entry {
		flags |= withRow
	}
	if record.Original != nil {
		flags |= withOriginal
	}
	it.record = it.codec.pack(binary.AppendUvarint(append(it.record[:0], flags), uint64(record.Place.Line)), mapped)
	if flags&ownSource != 0 {
		it.record = packed.AppendPart(it.record, record.Place.Source)
	}
	if flags&withRow != 0 {
		it.record = it.codec.pack(it.record, record.Entry)
	}
	if flags&withOriginal != 0 {
		it.record = it.codec.pack(it.record, record.Original)
	}
}

// each visits packed records, with each as it came if that was kept.
func (it *Iterator) each(records string, visit func(mapped *entry.Entry, row errs.Row)) error {
	u := it.codec.unpacker(records)
	for u.Rest != "" {
		flags := u.Number()
		row := errs.Row{Place: connector.Place{Source: it.origin, Line: int(u.Number())}}
		mapped := u.entry()
		row.Entry = mapped
		if flags&ownSource != 0 {
			row.Place.Source = u.Part()
		}
		if flags&withRow != 0 {
			row.Entry = u.entry()
		}
		if flags&withOriginal != 0 {
			row.Original = u.entry()
		}
		visit(mapped, row)
	}
	if u.Damaged {
		return errDamaged
	}
	return nil
}

func (it *Iterator) unpack(records string) (record connector.Record, err error) {
	var members []entry.Value
	err = it.each(records, func(mapped *entry.Entry, row errs.Row) {
		if members == nil {
			record.Place = row.Place
		}
		members = append(members, entry.Nested(mapped))
	})
	if err != nil {
		return record, err
	}
	it.given += uint64(len(members))
	values := make([]entry.Value, 0, len(it.By)+1)
	for _, name := range it.By {
		values = append(values, members[0].Entry().Get(name).Clone())
	}
	record.Entry = it.layout.New(append(values, entry.Array(members...)))
	if it.KeepsRows {
		record.ID = records // which tells the group from all others, and lets Rows do without any memory of it
	}
	return record, nil
}

// Rows returns the records of a group as they came. It may be called from any goroutine.
func (it *Iterator) Rows(group connector.Record) (rows []errs.Row) {
	_ = it.each(group.ID, func(_ *entry.Entry, row errs.Row) { rows = append(rows, row) }) // it has been unpacked once already
	return rows
}

// nextSorted reads ahead as far as the memory allows, so that a small source that is unsorted or broken gives no group at all.
func (it *Iterator) nextSorted(ctx context.Context) []byte {
	if len(it.ready) == 0 {
		for size := 0; it.failure == nil && (size == 0 || it.MayReadAhead && size < it.gatherer.memory); {
			var records []byte
			if records, it.failure = it.nextAdjacent(ctx); records != nil {
				it.ready, size = append(it.ready, records), size+len(records)
			} else if it.failure != io.EOF { //nolint:errorlint // one that wraps it comes from a source that was cut off
				it.ready = nil
			}
		}
	}
	if len(it.ready) == 0 {
		return nil
	}
	records := it.ready[0]
	it.ready[0], it.ready = nil, it.ready[1:]
	return records
}

func (it *Iterator) nextAdjacent(ctx context.Context) ([]byte, error) {
	for {
		more, err := it.take(ctx)
		done := it.open
		switch {
		case err != nil:
			return nil, err
		case !more:
			return done, io.EOF
		case done != nil && bytes.Equal(it.openKey, it.key):
			it.open = append(it.open, it.record...)
			continue
		}
		digest := [2]uint64{maphash.Bytes(it.seeds[0], it.key), maphash.Bytes(it.seeds[1], it.key)}
		if _, again := it.passed[digest]; again {
			return nil, fmt.Errorf("group: this record's %s came before, and then others, so the source is not sorted: take out sorted", strings.Join(it.By, " and "))
		}
		it.passed[digest] = struct{}{}
		it.open, it.openKey = slices.Clone(it.record), append(it.openKey[:0], it.key...)
		if done != nil {
			return done, nil
		}
	}
}

func (it *Iterator) nextGathered(ctx context.Context) (records []byte, err error) {
	if it.gathered == nil {
		if it.gathered, err = it.gather(ctx); err != nil {
			return nil, err
		}
		it.at = connector.Place{}
	}
	_, records, err = it.gathered.next()
	return records, err
}

// gather reads the whole source.
func (it *Iterator) gather(ctx context.Context) (groups, error) {
	var item []byte
	for {
		if more, err := it.take(ctx); err != nil {
			return nil, err
		} else if !more {
			return it.gatherer.finish(ctx)
		}
		item = appendItem(item[:0], it.key, it.read, it.record)
		if err := it.gatherer.addItem(it.key, it.read, item); err != nil {
			return nil, err
		}
	}
}

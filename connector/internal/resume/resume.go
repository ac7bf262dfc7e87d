// Package resume goes on with a source that can only be read from its start.
//
// Its one mark, under the key "read", has format 1: the byte 1, the number of records passed, and the CRC-64 (ECMA)
// of those records, both as eight big-endian bytes. The digest is of records and not of bytes, since a parser reads
// ahead. So a last line that later gains its newline is unchanged, and one that gains more text is not.
package resume

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc64"
	"io"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/parsers"
)

const (
	key      = "read"
	version  = 1
	markSize = 17
)

type position struct{ records, digest uint64 }

// Start returns a reading of what follows the position, or of everything if what comes before it has changed.
func Start(ctx context.Context, source connector.Iterable, from connector.Position) (connector.Iterator, error) {
	it := &iterator{source: source, table: crc64.MakeTable(crc64.ECMA)}
	if mark, ok := from.Marks[key]; ok {
		if len(mark) != markSize || mark[0] != version {
			return nil, errors.New("the stored position has a format that this release does not know; upgrade, or reset the step's state")
		}
		it.stored = position{binary.BigEndian.Uint64(mark[1:]), binary.BigEndian.Uint64(mark[9:])}
	}
	var err error
	if it.Iterator, err = source.Iterate(ctx); err != nil {
		return nil, err
	}
	return it, nil
}

type iterator struct {
	connector.Iterator
	source      connector.Iterable
	stored, now position
	table       *crc64.Table
	scratch     []byte
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if it.stored.records > 0 {
		if place, err := it.catchUp(ctx); err != nil {
			return connector.Record{Place: place}, err
		}
	}
	record, err := it.Iterator.Next(ctx)
	if it.count(record, err) {
		record.Progress = it.progress()
	}
	return record, err
}

func (it *iterator) catchUp(ctx context.Context) (connector.Place, error) {
	for it.now.records < it.stored.records {
		record, err := it.Iterator.Next(ctx)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			break
		}
		if !it.count(record, err) {
			return record.Place, err
		}
	}
	if it.now != it.stored {
		again, err := it.source.Iterate(ctx)
		if err != nil {
			return connector.Place{}, err
		}
		it.Close()
		it.Iterator, it.now = again, position{}
	}
	it.stored = position{}
	return connector.Place{}, nil
}

// count moves past a good or a bad record, and reports false for anything else.
func (it *iterator) count(record connector.Record, err error) bool {
	if err == nil {
		it.scratch = entrycodec.Append(it.scratch[:0], record.Entry)
	} else if bad, ok := errors.AsType[*parsers.BadRecord](err); ok {
		it.scratch = append(append(it.scratch[:0], 0), bad.Raw...)
	} else {
		return false
	}
	it.now = position{it.now.records + 1, crc64.Update(it.now.digest, it.table, it.scratch)}
	return true
}

func (it *iterator) progress() *connector.Progress {
	var block struct { // one allocation instead of three
		progress connector.Progress
		marks    [1]connector.Mark
		value    [markSize]byte
	}
	block.value[0] = version
	binary.BigEndian.PutUint64(block.value[1:], it.now.records)
	binary.BigEndian.PutUint64(block.value[9:], it.now.digest)
	block.marks[0] = connector.Mark{Key: key, Value: block.value[:]}
	block.progress.Marks = block.marks[:]
	return &block.progress
}

func (it *iterator) Columns() []string { return rows.Columns(it.Iterator) }

func (it *iterator) Fraction() float64 {
	if sizer, ok := it.Iterator.(connector.Sizer); ok {
		return sizer.Fraction()
	}
	return -1
}

package main

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// digest stands for a collection of records, in any order.
type digest struct {
	records int
	sum     uint64
}

func (d *digest) add(record ...string) {
	hash := sha256.Sum256([]byte(strings.Join(record, "\x00")))
	d.records++
	d.sum += binary.LittleEndian.Uint64(hash[:])
}

func digestOf(rows iter.Seq[[]string]) (d digest) {
	for row := range rows {
		d.add(row...)
	}
	return d
}

func (s *site) expect(what string, got, want digest) {
	if got != want || want.records == 0 {
		s.ok(fmt.Errorf("%s: its %d records are not the %d that it should have", what, got.records, want.records))
	}
}

// sameFiles gives a check that two files are equal, byte for byte.
func (s *site) sameFiles(a, b string) func() {
	sum := func(name string) string {
		hash := sha256.New()
		s.read(name, func(r io.Reader) error {
			_, err := io.Copy(hash, r)
			return err
		})
		return string(hash.Sum(nil))
	}
	return func() {
		if sum(a) != sum(b) {
			s.ok(fmt.Errorf("%s and %s differ", a, b))
		}
	}
}

// csvDigest leaves out the header.
func (s *site) csvDigest(name string) (d digest) {
	s.read(name, func(r io.Reader) error {
		reader := csv.NewReader(r)
		_, err := reader.Read()
		for err == nil {
			var row []string
			if row, err = reader.Read(); err == nil {
				d.add(row...)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return d
}

// queryDigest takes every cell as text.
func (s *site) queryDigest(db *sql.DB, query string) (d digest) {
	rows, err := db.QueryContext(s.bench.ctx, query)
	if err != nil {
		s.ok(err)
		return d
	}
	defer rows.Close()
	names, err := rows.Columns()
	row, cells := make([]string, len(names)), make([]any, len(names))
	for i := range row {
		cells[i] = &row[i]
	}
	for s.ok(err) && rows.Next() {
		err = rows.Scan(cells...)
		d.add(row...)
	}
	s.ok(rows.Err())
	return d
}

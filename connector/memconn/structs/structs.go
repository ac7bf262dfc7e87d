// Package structs takes a program's own structs into a line and out of it. Fields are named by the csv tags of
// github.com/gocarina/gocsv, and travel as text, just as they would through a CSV file.
package structs

import (
	"fmt"
	"io"
	"iter"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/gocarina/gocsv"

	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
)

// From returns a connector that streams the structs as entries. For a slice, pass [slices.Values] of it.
func From[T any](items iter.Seq[T]) memconn.Config {
	return memconn.Config{Stream: func(yield func(*entry.Entry, error) bool) {
		var layout *entry.Layout
		for item := range items {
			names, cells, err := marshal(item)
			if err != nil {
				yield(nil, err)
				return
			}
			if layout == nil {
				layout = entry.NewLayout(names...)
			}
			e := layout.New(nil)
			for i, cell := range cells {
				e.Append(names[i], entry.Text(cell))
			}
			if !yield(e, nil) {
				return
			}
		}
	}}
}

// Collect returns a struct for each entry, such as those of a [memconn.Table]. An attribute without a field is left
// out, and a field without a value keeps its zero value.
//
// Numbers are decimal, so 010 is ten. A value that its field cannot hold exactly, such as 1.9 for an int or several
// values for a string, is an error.
func Collect[T any](entries []*entry.Entry) ([]T, error) {
	var header sheet
	if err := gocsv.MarshalCSV([]T{}, &header); err != nil {
		return nil, err
	}
	var fields []field
	for i, name := range header[0] {
		fields = append(fields, field{name, i, echo[T](name, i, "007") == "7", echo[T](name, i, "[ ]") == "[]"})
	}
	items := make([]T, len(entries))
	for i, e := range entries {
		var err error
		if items[i], err = convert[T](e, fields); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return items, nil
}

// field is a column of gocsv's. It does not tell their types, so they are found by what it makes of a sample.
type field struct {
	name             string
	column           int
	isNumber, isList bool
}

func echo[T any](name string, column int, sample string) string {
	item, err := unmarshal[T]([]string{name}, []string{sample})
	if err != nil {
		return ""
	}
	_, cells, err := marshal(item)
	if err != nil {
		return ""
	}
	return cells[column]
}

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

func number(text string) *big.Rat {
	if text = strings.TrimSpace(text); !decimal.MatchString(text) {
		return nil
	}
	n, _ := new(big.Rat).SetString(text)
	return n
}

func (f field) cell(value entry.Value) (string, error) {
	switch {
	case f.isList:
		return entry.List(slices.Collect(value.Values())...).String(), nil
	case value.Len() > 1:
		return "", fmt.Errorf("%s has %d values, and its field holds one", f.name, value.Len())
	}
	text := value.At(0).String()
	if !f.isNumber {
		return text, nil
	}
	n := number(text)
	if n == nil {
		return "", fmt.Errorf("%s is %q, which is not a number", f.name, text)
	}
	digits, _ := n.FloatPrec()
	return n.FloatString(digits), nil
}

func convert[T any](e *entry.Entry, fields []field) (item T, err error) {
	given := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return e.Get(f.name).IsEmpty() })
	if len(given) == 0 {
		given = fields[:min(len(fields), 1)] // so that a pointer type gets its struct
	}
	names, cells := make([]string, len(given)), make([]string, len(given))
	for i, f := range given {
		if names[i] = f.name; !e.Get(f.name).IsEmpty() {
			if cells[i], err = f.cell(e.Get(f.name)); err != nil {
				return item, err
			}
		}
	}
	if item, err = unmarshal[T](names, cells); err != nil {
		return item, fmt.Errorf("with the columns %s: %w", strings.Join(names, ", "), err)
	}
	_, held, err := marshal(item)
	if err != nil {
		return item, err
	}
	for i, f := range given {
		if n := number(held[f.column]); f.isNumber && cells[i] != "" && (n == nil || n.Cmp(number(cells[i])) != 0) {
			return item, fmt.Errorf("%s is %s, which its field would hold as %s", f.name, cells[i], held[f.column])
		}
	}
	return item, nil
}

func marshal[T any](item T) (names, cells []string, err error) {
	var rows sheet
	if err := gocsv.MarshalCSV([]T{item}, &rows); err != nil {
		return nil, nil, err
	}
	return rows[0], rows[1], nil
}

func unmarshal[T any](names, cells []string) (item T, err error) {
	var items []T
	if err := gocsv.UnmarshalCSV(&sheet{names, cells}, &items); err != nil {
		return item, err
	}
	return items[0], nil
}

// sheet passes rows to and from gocsv, with no CSV text between.
type sheet [][]string

func (s *sheet) Write(row []string) error {
	*s = append(*s, slices.Clone(row))
	return nil
}

func (*sheet) Flush() {}

func (*sheet) Error() error { return nil }

func (s *sheet) ReadAll() ([][]string, error) { return *s, nil }

func (s *sheet) Read() ([]string, error) {
	if len(*s) == 0 {
		return nil, io.EOF
	}
	row := (*s)[0]
	*s = (*s)[1:]
	return row, nil
}

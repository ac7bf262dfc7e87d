package mysql

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
	"github.com/loopline/loopline/connector/sqlconn/internal/schema"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/sqltx"
)

const (
	// linksPerQuery stays below the 1000 values from which MariaDB turns a list into a temporary table.
	linksPerQuery = 512
	// fewLinks are not worth a try by range, and rangePause is how many batches pass after a try that did not pay.
	fewLinks, rangePause = 64, 32
)

// search is one batch of lookups. It gives each row that the server sends to the links that have its key.
type search struct {
	dialect.Lookup
	session *dialect.Session
	// read is what the source reads and the links' columns, which have these places in it.
	read   []*schema.Column
	places []int

	// Links with one key form a chain, from the first to the next. waiting has the first of each that has yet to be answered.
	first   map[string]int
	next    []int
	keys    []string
	waiting []int
}

func (mysqlDialect) FindAll(ctx context.Context, c *dialect.Session, lookup dialect.Lookup) error {
	if slices.ContainsFunc(lookup.Columns, func(col *schema.Column) bool { return !col.ComparesExactly() }) || lookup.Source.Query {
		return findEach(ctx, c, lookup)
	}
	s := newSearch(c, lookup)
	if err := s.tryRange(ctx); err != nil {
		return err
	}
	for links := range slices.Chunk(s.waiting, linksPerQuery) {
		strays, err := s.ask(ctx, s.selectListed(links), func(int) {})
		if err != nil {
			return err
		}
		if strays > 0 {
			return fmt.Errorf("the server matched a row of %s to a link that Loopline takes as different", s.Source.Label)
		}
	}
	return nil
}

// findEach asks for one link at a time, since only the server can tell which a row matches.
func findEach(ctx context.Context, c *dialect.Session, lookup dialect.Lookup) error {
	s := lookup.Source
	for link := range lookup.Len() {
		if slices.ContainsFunc(lookup.Link(link), entry.Value.IsNull) {
			continue
		}
		b := c.SelectFrom(s, s.List)
		for i, col := range lookup.Columns {
			b.Add(" AND ").Has(col, col.Param(lookup.Link(link)[i]))
		}
		err := c.Tx.Read(ctx, b.OrderBy(s.Order).Statement(), schema.EachRow(len(s.Read), func(cells []any) (bool, error) {
			lookup.Found(link, cells)
			return true, nil
		}))
		if err != nil {
			return err
		}
	}
	return nil
}

func newSearch(c *dialect.Session, lookup dialect.Lookup) *search {
	count := lookup.Len()
	s := &search{Lookup: lookup, session: c, first: make(map[string]int, count), next: make([]int, count), keys: make([]string, count)}
	s.read, s.places = withColumns(lookup.Source.Read, lookup.Columns)
	for link := range count {
		if slices.ContainsFunc(lookup.Link(link), entry.Value.IsNull) {
			continue
		}
		key := linkKey(lookup.Columns, lookup.Link(link))
		if head, seen := s.first[key]; seen {
			s.next[link], s.next[head] = s.next[head], link
		} else {
			s.first[key], s.keys[link] = link, key
			s.waiting = append(s.waiting, link)
		}
	}
	return s
}

// ask runs a query, tells of the first link that each row answers, and counts the rows that answer none.
func (s *search) ask(ctx context.Context, query *dialect.Builder, answered func(link int)) (strays int, err error) {
	// Working out a key may ask the server, so the rows are read first.
	all := make([]any, 0, min(len(s.waiting), 2*linksPerQuery)*len(s.read))
	err = s.session.Tx.Read(ctx, query.Statement(), schema.EachRow(len(s.read), func(cells []any) (bool, error) {
		all = append(all, cells...)
		return true, nil
	}))
	if err != nil {
		return 0, err
	}
	values := make([]entry.Value, len(s.places))
	for cells := range slices.Chunk(all, len(s.read)) {
		for i, at := range s.places {
			values[i] = s.read[at].Decode(cells[at])
		}
		link, ok := s.first[linkKey(s.Columns, values)]
		if !ok {
			strays++
			continue
		}
		answered(link)
		for more := true; more; link, more = s.next[link], s.next[link] != 0 {
			s.Found(link, cells)
		}
	}
	return strays, nil
}

// tryRange reads from the lowest link to the highest, which costs the server far less than a list if the source comes in the
// order of a unique column. The links that it does not answer go on waiting.
func (s *search) tryRange(ctx context.Context) error {
	col := s.Columns[0]
	if len(s.waiting) < fewLinks || len(s.Columns) > 1 || !s.isUnique() || col.Kind != schema.KindInt && !col.Loose {
		return nil
	}
	pause, _ := sqltx.Cached(s.session.Tx, "range pause "+s.Source.Quoted+col.Quoted, func() (*atomic.Int64, error) { return new(atomic.Int64), nil })
	if pause.Add(-1) >= 0 {
		return nil
	}
	order := func(a, b int) int {
		if col.Kind == schema.KindInt {
			return cmp.Compare(s.Values[a].Int(), s.Values[b].Int())
		}
		return strings.Compare(s.keys[a], s.keys[b])
	}
	lowest, highest := s.Values[slices.MinFunc(s.waiting, order)], s.Values[slices.MaxFunc(s.waiting, order)]
	b := s.selectRows().Add(col.Quoted, " BETWEEN ").Bind(col.Param(lowest), col.Cast).Add(" AND ").Bind(col.Param(highest), col.Cast)
	asked, answered := len(s.waiting), make([]bool, len(s.next))
	if _, err := s.ask(ctx, b.Window(2*asked, 0), func(link int) { answered[link] = true }); err != nil {
		return err
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(link int) bool { return answered[link] })
	if len(s.waiting) > asked/2 {
		pause.Store(rangePause)
	}
	return nil
}

// isUnique reports whether a link has at most one match.
func (s *search) isUnique() bool {
	return s.Source.HasUniqueKeyIn(func(col *schema.Column) bool { return slices.Contains(s.Columns, col) })
}

func (s *search) selectRows() *dialect.Builder {
	return s.session.SelectFrom(s.Source, schema.SelectList(s.read)).Add(" AND ")
}

func (s *search) selectListed(links []int) *dialect.Builder {
	b := s.selectRows()
	// The last link fills the list up, so that a few prepared statements serve all batches.
	addIn(b, s.Columns, 1<<bits.Len(uint(len(links)-1)), func(row, i int) any {
		return s.Columns[i].Param(s.Link(links[min(row, len(links)-1)])[i])
	})
	if !s.isUnique() {
		b.OrderBy(s.Source.Order)
	}
	return b
}

func linkKey(columns []*schema.Column, values []entry.Value) string {
	if len(columns) == 1 {
		return columns[0].Key(values[0])
	}
	var key []byte
	for i, col := range columns {
		key = schema.AppendCell(key, col.Key(values[i]))
	}
	return string(key)
}

// withColumns adds to a list the columns that it lacks, and returns the place of each.
func withColumns(list, columns []*schema.Column) (all []*schema.Column, places []int) {
	all = slices.Clip(list)
	for _, col := range columns {
		if !slices.Contains(all, col) {
			all = append(all, col)
		}
		places = append(places, slices.Index(all, col))
	}
	return all, places
}

// addIn adds the condition that the columns have the cells of one of so many rows.
func addIn(b *dialect.Builder, columns []*schema.Column, rows int, cell func(row, column int) any) {
	if len(columns) == 1 {
		b.Add(columns[0].Quoted, " IN (")
		for row := range rows {
			b.Separate(row, ", ").Bind(cell(row, 0), columns[0].Cast)
		}
	} else {
		// Not every server uses an index for a list of rows.
		b.Add("(")
		for row := range rows {
			addEqual(b.Separate(row, " OR "), columns, func(i int) any { return cell(row, i) })
		}
	}
	b.Add(")")
}

func addEqual(b *dialect.Builder, columns []*schema.Column, cell func(column int) any) {
	for i, col := range columns {
		b.Separate(i, " AND ").Add(col.Quoted, " = ").Bind(cell(i), col.Cast)
	}
}

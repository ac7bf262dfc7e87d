package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/entry"
)

// Table describes a table, a view or a query's result. It does not change once it is made.
type Table struct {
	// Label names it in messages, and Quoted in SQL.
	Label, Quoted string
	Missing       bool
	Columns       []*Column
	layout        *entry.Layout

	// Key tells the rows apart: the primary key, else a unique one that is never null, else the row's address. For
	// a view it is all the columns, and for a query none.
	Key []*Column
	// Keyed says that Key is a declared one, and View that it is all the columns.
	Keyed, View bool
	// Rowid says that Key is SQLite's rowid, under any name.
	Rowid bool
	// OneRow, if set, ends a statement that must touch only one of several rows that are alike.
	OneRow string
	// Uncounted says that the database reports no rows for any write, as SQLite does for a view.
	Uncounted bool

	Indexes []Index
	// Unpredictable says why the effect of a write cannot be told from the write, or is empty.
	Unpredictable string
	// Cascades says that a foreign key carries changes into or out of the table.
	Cascades bool
	// Restricted says that the user has been granted single columns to read.
	Restricted bool
}

// Index is an index or a constraint.
type Index struct {
	Columns []*Column
	// Exclusive is set for a unique or exclusion constraint, and Whole for an index on plain columns of all rows.
	Exclusive, Whole, Unique bool
}

func (t *Table) SetColumns(columns []*Column) error {
	names := make([]string, len(columns))
	for i, col := range columns {
		names[i], col.Index = col.Name, i
	}
	t.Columns, t.layout = columns, entry.NewLayout(names...)
	for i, name := range names {
		if t.layout.Index(name) != i {
			return fmt.Errorf("%s has two columns named %q; give one another name with AS in a query", t.Label, name)
		}
	}
	return nil
}

func (t *Table) Column(name string) (*Column, error) {
	if i := t.layout.Index(name); i >= 0 {
		return t.Columns[i], nil
	}
	return nil, fmt.Errorf("%s has no column %q; its columns are %s", t.Label, name, strings.Join(t.layout.Names(), ", "))
}

// Readable returns the names of the columns that the user may read.
func (t *Table) Readable() (names []string) {
	for _, col := range t.Columns {
		if !col.Unreadable {
			names = append(names, col.Name)
		}
	}
	return names
}

// ChooseKey picks the key from the indexes. Without one it is the address, if rows have any, or else all the columns.
func (t *Table) ChooseKey(address []*Column) {
	for _, index := range t.Indexes {
		if index.Exclusive {
			involved := index.Columns
			if !index.Whole || slices.ContainsFunc(involved, func(col *Column) bool { return col.Computed }) {
				involved = t.Columns
			}
			for _, col := range involved {
				col.Unique = true
			}
		}
		if !t.Keyed && index.Unique && index.Whole && !slices.ContainsFunc(index.Columns, func(col *Column) bool { return !col.NotNull || col.Unreadable }) {
			t.Key, t.Keyed = index.Columns, true
		}
	}
	switch {
	case t.Keyed:
		t.View = false
	case t.View || t.Restricted || address == nil: // an address needs the right to read the whole table
		t.View = true
		t.Key = slices.DeleteFunc(slices.Clone(t.Columns), func(col *Column) bool { return col.Unreadable })
	default:
		t.Key = address
	}
}

// UniqueKeys returns each set of columns whose values no two rows share.
func (t *Table) UniqueKeys() (keys [][]*Column) {
	for _, index := range t.Indexes {
		if index.Unique && index.Whole {
			keys = append(keys, index.Columns)
		}
	}
	return keys
}

// HasUniqueKeyIn reports whether the columns that are chosen include all of some unique key.
func (t *Table) HasUniqueKeyIn(chosen func(*Column) bool) bool {
	isLeftOut := func(col *Column) bool { return !chosen(col) }
	return slices.ContainsFunc(t.UniqueKeys(), func(key []*Column) bool { return !slices.ContainsFunc(key, isLeftOut) })
}

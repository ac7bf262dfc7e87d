package schema

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Write is a change whose values are held as its table holds them.
type Write struct {
	*connector.Change
	// Values has a place for each column. For a modify, Edited says which of them count, and for an add which nulls do.
	Values []entry.Value
	Edited []bool
}

// Hold returns a change as the table would hold it.
func (t *Table) Hold(change *connector.Change) (Write, error) {
	w := Write{Change: change}
	set := func(name string, value entry.Value) error {
		col, err := t.Column(name)
		if err != nil {
			return err
		}
		if w.Edited != nil {
			w.Edited[col.Index] = true
		}
		w.Values[col.Index], err = col.HoldAll(value)
		return err
	}
	switch change.Operation {
	case entry.Add:
		w.Values = make([]entry.Value, len(t.Columns))
		for name, value := range change.Entry.All() {
			if value.IsNull() && !value.IsArray() {
				continue
			}
			if err := set(name, value); err != nil {
				return w, err
			}
		}
		for i, col := range t.Columns {
			if col.Array && col.NotNull && !col.HasDefault && w.Values[i].IsNull() {
				w.Values[i] = entry.List()
			}
		}
		if change.Link != nil {
			t.overrideDefaults(&w)
		}
	case entry.Modify:
		w.Values, w.Edited = make([]entry.Value, len(t.Columns)), make([]bool, len(t.Columns))
		for _, edit := range change.Edits {
			if err := set(edit.Name, edit.New); err != nil {
				return w, err
			}
		}
	case entry.Delete:
	default:
		return w, fmt.Errorf("%q is not an operation", change.Operation)
	}
	return w, nil
}

// Gives reports whether an add has a value for the column.
func (w Write) Gives(col *Column) bool {
	return col.Index >= 0 && (w.Values[col.Index].Kind() != entry.KindNull || w.Edited != nil && w.Edited[col.Index])
}

// IdentifyAdd returns the ID of the row that an add will make, if the add alone tells it.
func (t *Table) IdentifyAdd(w Write) (connector.Record, bool) {
	if !t.Keyed || t.Unpredictable != "" || slices.ContainsFunc(t.Key, func(col *Column) bool { return !w.Gives(col) || !col.RoundTrips() }) {
		return connector.Record{}, false
	}
	return t.Identify(func(i int) (entry.Value, any) {
		col := t.Key[i]
		return w.Values[col.Index], col.Param(w.Values[col.Index])
	}), true
}

// IsNumbered reports whether the server numbers a column of the key for an add.
func (t *Table) IsNumbered(w Write) bool {
	return slices.ContainsFunc(t.Key, func(col *Column) bool { return col.AutoIncrement && !w.Gives(col) })
}

// Numbered returns an add with the number that the server gave it. It takes the bits of one that has no sign.
func (t *Table) Numbered(w Write, number int64) Write {
	w.Values = slices.Clone(w.Values)
	for _, col := range t.Key {
		if col.AutoIncrement && !w.Gives(col) {
			w.Values[col.Index] = entry.Int(number)
			if number < 0 {
				w.Values[col.Index], _ = entry.Decimal(strconv.FormatUint(uint64(number), 10))
			}
		}
	}
	return w
}

// Given returns the columns for which at least one of the adds has a value.
func (t *Table) Given(adds []Write) (columns []*Column) {
	for _, col := range t.Columns {
		if slices.ContainsFunc(adds, func(w Write) bool { return w.Gives(col) }) {
			columns = append(columns, col)
		}
	}
	return columns
}

package schema

// Relations is what ties a table's rows to those of other tables.
type Relations struct {
	All []Relation
	// Opaque says that a write may depend on any other, as through a function in a default.
	Opaque bool
	// Cascades says that a delete, or the change of a unique column, may be carried into another table.
	Cascades bool
	// Obstacle says why the table's lookups or writes cannot be foreseen, or is empty.
	Obstacle string
}

// Relation is one side of a foreign key, or a sequence that a column draws from.
type Relation struct {
	// Name is the same for all tables that take part.
	Name     string
	Columns  []*Column
	Sequence bool
}

// Add gives a relation its next column. A catalog lists the columns of one relation one after another.
func (r *Relations) Add(name string, isSequence bool, col *Column) {
	if len(r.All) == 0 || r.All[len(r.All)-1].Name != name {
		r.All = append(r.All, Relation{Name: name, Sequence: isSequence})
	}
	last := &r.All[len(r.All)-1]
	last.Columns = append(last.Columns, col)
}

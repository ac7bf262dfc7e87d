package entry

// spareValues is the room that a new entry has for attributes that a line adds.
const spareValues = 2

// Blank returns an entry of this layout, and its values, all null, to be filled in.
func (l *Layout) Blank() (*Entry, []Value) {
	e := allocate(len(l.names) + spareValues)
	e.layout, e.values = l, e.values[:len(l.names)]
	return e, e.values
}

type withRoom[T any] struct {
	entry Entry
	room  T
}

// allocate makes an entry and at least so many values in one piece. Entries do not share a block as texts do, since
// then each would keep alive all that a line has put into its neighbours.
func allocate(values int) *Entry {
	switch {
	case values <= 5:
		both := new(withRoom[[5]Value])
		both.entry.values = both.room[:]
		return &both.entry
	case values <= 8:
		both := new(withRoom[[8]Value])
		both.entry.values = both.room[:]
		return &both.entry
	case values <= 12:
		both := new(withRoom[[12]Value])
		both.entry.values = both.room[:]
		return &both.entry
	case values <= 16:
		both := new(withRoom[[16]Value])
		both.entry.values = both.room[:]
		return &both.entry
	default:
		return &Entry{values: make([]Value, values)}
	}
}

package connector

import "context"

// Resumer is a [Conn] that can read only what no earlier run committed.
type Resumer interface {
	// Resume starts a reading whose records, bad ones too, carry their [Progress].
	Resume(ctx context.Context, from Position) (Iterator, error)
}

// Position is what earlier runs stored for one step and one source.
type Position struct {
	// Marks holds every stored mark by its key, and is the connector's to keep. It is empty on a first run.
	// Later releases must go on reading what earlier ones stored, so a value starts with a version.
	Marks map[string][]byte
	// Guard must be asked before passing on the deletes that the system announces: how many there are, out of how many
	// known entries. Its error ends the reading.
	Guard func(deletes, entries int) error
}

// Mark is one keyed part of a [Position]. A nil Value removes it.
type Mark struct {
	Key   string
	Value []byte
}

// Progress says what follows from being done with a record.
type Progress struct {
	// Marks are stored, in the order of the records, once the targets have committed this record and all before it.
	Marks []Mark
	// Again withholds the marks of a record that was skipped or failed, so that it is offered again.
	Again bool
	// Doubt is stored in place of Marks if a target may hold the record though Marks were not stored. A later reading
	// then passes the entry on, or its delete, even if the source has taken the change back. It has the keys of Marks.
	Doubt []Mark
	// Inferred marks the delete of an entry that a full read lacked, which was one of Among known entries. The engine puts it
	// off until the burst or the feed ends, and may drop it. So the marks of an earlier record must make each later
	// reading pass it on again, until its own are stored.
	Inferred bool
	Among    int
	// EndsBurst is set on a record without an entry, when a source that follows has passed on all that it has for now.
	EndsBurst bool
	// Settle, if set, is called after the marks are stored, for a record that committed or failed. It is not called
	// for a skipped record or in a dry run, and may be called after the connection has closed.
	Settle func(committed bool) error
}

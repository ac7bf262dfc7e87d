package errs

import (
	"sync/atomic"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// Row is a record of a source as it came.
type Row struct {
	Place connector.Place
	// Entry is nil if the record could not be read. Raw then has its text, and Cells its parts, so far as they are known.
	Entry *entry.Entry
	// Original is as in a [connector.Record].
	Original *entry.Entry
	Raw      string
	Cells    []string
	// Header is that of the row's table.
	Header Header
}

// Header describes one table of a source. It is zero for a source without columns.
type Header struct {
	Columns   []string
	Delimiter string
	// IsReport means that the table is an error report that was sent back.
	IsReport bool
}

// Rows are the rows of one file that a failure concerns.
type Rows struct {
	List []Row
	// Item numbers the entry or group that they made within its reading. It is 0 if that is not known.
	Item int
	// MayFailAgain means that only an iteration of an inner loop has failed, and the rows go on to the next.
	MayFailAgain bool
	// FailsFile means that the file's other rows were not taken either.
	FailsFile bool
	// WholeGroup is what a report says of the rows if they are all those of a group.
	WholeGroup string
	// Complete is set once no more rows of the file can fail.
	Complete *atomic.Bool
}

// RefusedRow is the error of one row that breaks its whole source.
type RefusedRow struct {
	Row
	Message string
}

func (r *RefusedRow) Error() string { return r.Message }

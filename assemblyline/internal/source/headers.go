package source

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/errorreport"
	"github.com/loopline/loopline/parsers"
)

// Headers has the header of each table in a reading, such as a zip's members, for errors.report. It is safe for concurrent use.
type Headers struct {
	// bySource maps the Source of a record's place to its *errs.Header.
	bySource sync.Map
	// report names a table that is a report which was sent back, until TakeReport is called.
	report    atomic.Pointer[string]
	hasReport atomic.Bool
}

// Note keeps the header of the table that source names.
func (h *Headers) Note(source string, columns []string, delimiter string) {
	header := &errs.Header{Columns: columns, Delimiter: delimiter, IsReport: errorreport.HasColumns(columns)}
	if _, known := h.bySource.LoadOrStore(source, header); !known && header.IsReport {
		h.report.Store(&source)
		h.hasReport.Store(true)
	}
}

// HasReport reports whether any of the tables is a report.
func (h *Headers) HasReport() bool { return h.hasReport.Load() }

// Of returns the header of a table, which is zero if none was noted.
func (h *Headers) Of(source string) errs.Header {
	if header, ok := h.bySource.Load(source); ok {
		return *header.(*errs.Header)
	}
	return errs.Header{}
}

// TakeReport returns the name of a report that was noted since the last call, or "".
func (h *Headers) TakeReport() string {
	if source := h.report.Swap(nil); source != nil {
		return *source
	}
	return ""
}

// NoteHeaders makes the reading fill its Headers. It must come before anything that reads ahead, since an iterator tells only
// the header of the record that it gave last.
func (r *Reading) NoteHeaders() {
	r.Iterator = &headerNoter{Iterator: r.Iterator, reading: r}
}

type headerNoter struct {
	connector.Iterator
	reading *Reading
	source  string
}

func (n *headerNoter) Next(ctx context.Context) (connector.Record, error) {
	record, err := n.Iterator.Next(ctx)
	if record.Place.Source != n.source {
		n.source = record.Place.Source
		delimiter := ""
		if delimited, ok := n.Iterator.(parsers.Delimited); ok {
			delimiter = delimited.Delimiter()
		}
		n.reading.Headers.Note(n.source, n.Columns(), delimiter)
	}
	return record, err
}

func (n *headerNoter) Columns() []string {
	if columned, ok := n.Iterator.(parsers.Columned); ok {
		return columned.Columns()
	}
	return nil
}

func (n *headerNoter) Fraction() float64 {
	if sizer, ok := n.Iterator.(connector.Sizer); ok {
		return sizer.Fraction()
	}
	return -1
}

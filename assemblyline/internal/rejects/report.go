package rejects

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
	"github.com/loopline/loopline/internal/errorreport"
	"github.com/loopline/loopline/internal/formula"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/spool"
)

// maxColumns bounds a report on records whose names are data. It is the most that a spreadsheet shows.
const maxColumns = 16_000

// extensions matches those of a format and of its packing.
var extensions = regexp.MustCompile(`(?i)(\.[a-z][a-z0-9]{0,5})??(\.(gz|zip|pgp|gpg|asc))*$`)

// Reports writes, for each source file with failed rows, a table that its sender can read. It is safe for concurrent use.
type Reports struct {
	// Folder is empty for no reports.
	Folder string

	mu      sync.Mutex
	pending []*table
}

// table is one report. Its rows wait, since a later one may bring further columns.
type table struct {
	source    string
	complete  *atomic.Bool
	delimiter string
	columns   []string
	// repeats maps an index in columns to how often the source's header has that name, if more than once.
	repeats map[int]int
	rows    spool.Spool
	// open collects the errors of each row that may fail again, so that the row is written once: a report that is sent back would
	// otherwise deliver it twice. byPosition has the same errors, by the row's index in rows.
	open       map[rowID]*rowErrors
	byPosition map[int]*rowErrors
	// beyondASCII means that some row or error needs more than ASCII.
	beyondASCII bool
}

// rowID names a row by its reading, its item and its place in that.
type rowID struct {
	reading           *atomic.Bool
	item, index, line int
}

// rowErrors are the errors of one row.
type rowErrors struct {
	messages []string
	more     bool
	// ending says what the row can stand for if it is sent back.
	ending string
}

func (f *rowErrors) add(message, ending string) {
	const mostShown = 10
	f.ending = cmp.Or(ending, f.ending)
	switch {
	case slices.Contains(f.messages, message):
	case len(f.messages) < mostShown:
		f.messages = append(f.messages, message)
	default:
		f.more = true
	}
}

func (f *rowErrors) String() string {
	text := strings.Join(f.messages, "; ")
	if f.more {
		text += "; and more"
	}
	return text + f.ending
}

func endingOf(rows *errs.Rows) string {
	switch {
	case rows.FailsFile:
		return errorreport.WholeFile
	case slices.ContainsFunc(rows.List, func(row errs.Row) bool { return row.Place.Source != rows.List[0].Place.Source }):
		return errorreport.SplitGroup
	default:
		return rows.WholeGroup
	}
}

// Add notes the rows of a failure.
func (r *Reports) Add(rows *errs.Rows, message string) error {
	if r.Folder == "" || rows == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	ending := endingOf(rows)
	for i, row := range rows.List {
		at := slices.IndexFunc(r.pending, func(t *table) bool { return t.source == row.Place.Source })
		if at < 0 {
			at, r.pending = len(r.pending), append(r.pending, newTable(row))
		}
		r.pending[at].complete = rows.Complete
		if err := r.pending[at].note(rows, i, message, ending); err != nil {
			return fmt.Errorf("errors.report: %w", err)
		}
	}
	return nil
}

func newTable(first errs.Row) *table {
	return &table{
		source: first.Place.Source, delimiter: cmp.Or(first.Header.Delimiter, ","), columns: slices.Clone(first.Header.Columns),
		repeats: map[int]int{}, open: map[rowID]*rowErrors{}, byPosition: map[int]*rowErrors{},
	}
}

// note adds one of the rows. If the table has that row already, it adds only the error.
func (t *table) note(rows *errs.Rows, index int, message, ending string) error {
	t.beyondASCII = t.beyondASCII || isBeyondASCII(message)
	row := rows.List[index]
	id := rowID{rows.Complete, rows.Item, index, row.Place.Line}
	if known := t.open[id]; known != nil {
		known.add(message, ending)
		return nil
	}
	own := &rowErrors{}
	own.add(message, ending)
	if rows.MayFailAgain && rows.Item > 0 {
		t.open[id], t.byPosition[t.rows.Len()] = own, own
	}
	return t.add(row, own.String())
}

func (t *table) add(row errs.Row, message string) error {
	values := cmp.Or(row.Original, row.Entry)
	if values == nil {
		values = t.unreadable(row)
	}
	for name, value := range values.All() {
		t.beyondASCII = t.beyondASCII || isBeyondASCII(value.String())
		if len(t.columns) < maxColumns {
			t.columns = code.AppendName(t.columns, name)
		}
		if row.Header.Columns != nil && !value.IsArray() && value.Len() > 1 {
			at := slices.Index(t.columns, name)
			t.repeats[at] = max(t.repeats[at], value.Len())
		}
	}
	line := ""
	if row.Place.Line > 0 {
		line = strconv.Itoa(row.Place.Line)
	}
	return t.rows.Append(entrycodec.Append(nil, entry.New().Set("values", entry.Nested(values)).SetString("line", line).SetString("error", message)))
}

func isBeyondASCII(text string) bool { return utf8.RuneCountInString(text) != len(text) }

// unreadable lays a bad record out under the columns. What is left over goes into the last.
func (t *table) unreadable(row errs.Row) *entry.Entry {
	values, cells := entry.New(), row.Cells
	if len(t.columns) == 0 || len(cells) == 0 {
		if row.Raw != "" {
			values.SetString("raw", row.Raw)
		}
		return values
	}
	last := len(t.columns) - 1
	if len(cells) > last {
		cells = append(slices.Clone(cells[:last]), strings.Join(cells[last:], t.delimiter))
	}
	for i, cell := range cells {
		values.SetString(t.columns[i], cell)
	}
	return values
}

// Publish writes the reports that are complete, or with all set every one.
func (r *Reports) Publish(all bool) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = slices.DeleteFunc(r.pending, func(t *table) bool {
		due := all || t.complete.Load()
		if due {
			err = errors.Join(err, t.publish(r.Folder), t.rows.Close())
		}
		return due
	})
	if err != nil {
		return fmt.Errorf("errors.report: %w", err)
	}
	return nil
}

// reportName returns the name of a source's report, which is never a path.
func reportName(source string) string {
	// A file's part, such as a sheet, follows it in brackets.
	file, part := source, ""
	if at := strings.LastIndex(source, "["); at > 0 && strings.HasSuffix(source, "]") {
		file, part = source[:at], "-"+stem(source[at+1:len(source)-1])
	}
	return cmp.Or(strings.TrimLeft(stem(file), "."), "report") + part + ".csv"
}

func stem(path string) string {
	return extensions.ReplaceAllString(path[strings.LastIndexAny(path, `/\:`)+1:], "")
}

func (t *table) publish(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	path := filepath.Join(folder, reportName(t.source))
	file, err := move.CreatePrivateTemp(path)
	if err != nil {
		return err
	}
	if err = errors.Join(t.write(file), file.Sync(), file.Close()); err == nil {
		err = move.Beside(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

func (t *table) write(file io.Writer) error {
	// Without a byte-order mark, Excel and a line with another encoding would both misread UTF-8.
	if t.beyondASCII || slices.ContainsFunc(t.columns, isBeyondASCII) {
		if _, err := io.WriteString(file, "\uFEFF"); err != nil {
			return err
		}
	}
	out := csv.NewWriter(file)
	out.Comma, _ = utf8.DecodeRuneInString(t.delimiter)
	write := func(cells []string) {
		for i, cell := range cells {
			cells[i] = formula.Escape(cell)
		}
		_ = out.Write(cells) // Error reports it
	}
	var header []string
	for at, name := range t.columns {
		header = append(header, slices.Repeat([]string{name}, max(1, t.repeats[at]))...)
	}
	for _, name := range []string{errorreport.LineColumn, errorreport.ErrorColumn} {
		for code.HasName(t.columns, name) {
			name = "_" + name
		}
		header = append(header, name)
	}
	write(header)
	for position := range t.rows.Len() {
		data, err := t.rows.Next()
		if err != nil {
			return err
		}
		row, err := entrycodec.Decode(data)
		if err != nil {
			return err
		}
		message := row.String("error")
		if all := t.byPosition[position]; all != nil {
			message = all.String()
		}
		write(append(t.appendCells(header[:0], row.Get("values").Entry()), row.String("line"), message))
	}
	out.Flush()
	return out.Error()
}

// appendCells lays a row out under the columns. A repeated column takes one value each time.
func (t *table) appendCells(cells []string, values *entry.Entry) []string {
	for at, name := range t.columns {
		value, width := values.Get(name), max(1, t.repeats[at])
		if value.IsArray() || value.Len() > width {
			cells = append(append(cells, value.String()), make([]string, width-1)...)
			continue
		}
		for i := range width {
			cells = append(cells, value.At(i).String())
		}
	}
	return cells
}

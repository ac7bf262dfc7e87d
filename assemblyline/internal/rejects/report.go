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
	rows      spool.Spool
	// beyondASCII means that some row or error needs more than ASCII.
	beyondASCII bool
}

// Add notes the rows of a failure.
func (r *Reports) Add(rows *errs.Rows, message string) error {
	if r.Folder == "" || rows == nil {
		return nil
	}
	if rows.FailsFile {
		message += errorreport.WholeFile
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, row := range rows.List {
		at := slices.IndexFunc(r.pending, func(t *table) bool { return t.source == row.Place.Source })
		if at < 0 {
			at, r.pending = len(r.pending), append(r.pending, &table{source: row.Place.Source, delimiter: cmp.Or(row.Header.Delimiter, ","), columns: slices.Clone(row.Header.Columns)})
		}
		r.pending[at].complete = rows.Complete
		if err := r.pending[at].add(row, message); err != nil {
			return fmt.Errorf("errors.report: %w", err)
		}
	}
	return nil
}

func (t *table) add(row errs.Row, message string) error {
	values := cmp.Or(row.Original, row.Entry)
	if values == nil {
		values = t.unreadable(row)
	}
	t.beyondASCII = t.beyondASCII || isBeyondASCII(message)
	for name, value := range values.All() {
		t.beyondASCII = t.beyondASCII || isBeyondASCII(value.String())
		if len(t.columns) < maxColumns {
			t.columns = code.AppendName(t.columns, name)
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
	header := slices.Clone(t.columns)
	for _, name := range []string{errorreport.LineColumn, errorreport.ErrorColumn} {
		for code.HasName(t.columns, name) {
			name = "_" + name
		}
		header = append(header, name)
	}
	write(header)
	for range t.rows.Len() {
		data, err := t.rows.Next()
		if err != nil {
			return err
		}
		row, err := entrycodec.Decode(data)
		if err != nil {
			return err
		}
		cells := header[:0]
		for _, name := range t.columns {
			value := row.Get("values").Entry().Get(name)
			if !value.IsArray() && value.Len() < 2 {
				value = value.At(0)
			}
			cells = append(cells, value.String())
		}
		write(append(cells, row.String("line"), row.String("error")))
	}
	out.Flush()
	return out.Error()
}

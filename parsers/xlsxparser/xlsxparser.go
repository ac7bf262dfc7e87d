// Package xlsxparser reads and writes the sheets of an Excel workbook.
package xlsxparser

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

const defaultMaxUnpackedSize = 1 << 30

// allSheets is the name that stands for every visible sheet, and sheetAttribute then tells each entry's.
const allSheets, sheetAttribute = "*", "$sheet"

var (
	_ parsers.Adapter    = Config{}
	_ parsers.PartWriter = Config{}
	_ parsers.Parted     = (*reader)(nil)
)

// Config is the xlsx format. The zero Config reads the first visible sheet, which has a header.
type Config struct {
	Sheet           string   `setting:"sheet" doc:"The sheet's name, or * to read all the visible ones. Without it, reading takes the first visible sheet, and writing uses Sheet1."`
	NoHeader        bool     `setting:"header,not" default:"true" doc:"The first row names the columns. Saying true settles a doubt about which row that is."`
	Columns         []string `setting:"columns" doc:"The names of the columns, in order."`
	SkipRows        int      `setting:"skipRows" doc:"How many rows to pass over at the top when reading."`
	Footer          string   `setting:"footer,tuning" doc:"A regular expression for a last row that is no entry, and must be there. A group named count must equal the number of records. With false, a last row of totals is read."`
	Separator       string   `setting:"separator" doc:"The text that joins and splits several values in one cell."`
	Nulls           []string `setting:"nulls" doc:"The texts that mean no value when reading, such as n/a. Letter case counts."`
	MaxRecordSize   int      `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest row to read, in bytes."`
	MaxUnpackedSize int64    `setting:"maxUnpackedSize,tuning" default:"1073741824" doc:"The largest workbook to read, in bytes when unpacked."`

	// SureHeader is an explicit header: true. Of two rows that could be the header it takes the first, and it lets Columns
	// replace a row that could be a record.
	SureHeader bool `setting:"-,given=header"`
}

// Check reports wrong settings.
func (c Config) Check() error {
	var err error
	if c.MaxUnpackedSize < 0 {
		err = fmt.Errorf("maxUnpackedSize is %d; it must be a positive number of bytes", c.MaxUnpackedSize)
	}
	return errors.Join(err, table.Check(c.Columns, c.SkipRows, c.Footer), textio.Check("", c.MaxRecordSize))
}

// NewReader starts reading a sheet, whose row numbers stand for lines. The reader is [parsers.Columned], and
// an [io.Closer], as a large workbook is kept in a temporary file.
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	return adapted{Config: c}.NewReader(r)
}

// Adapt returns the format for a line that uses only some columns. An error cell in another then fails no record.
func (c Config) Adapt(options parsers.ReadOptions) parsers.Parser { return adapted{c, options.Used} }

type adapted struct {
	Config
	used []string
}

func (a adapted) NewReader(r io.Reader) (parsers.Reader, error) {
	if err := a.Check(); err != nil {
		return nil, err
	}
	footer, err := table.ParseFooter(a.Footer)
	return &reader{config: a.Config, source: r, options: table.Options{
		Columns: a.Columns, Separator: a.Separator, Footer: footer, Nulls: a.Nulls, Used: a.used, Ragged: true,
		NoHeader: a.NoHeader, SureHeader: a.SureHeader, Skipped: a.SkipRows > 0,
	}}, err
}

// NewWriter starts a workbook, which reaches w when the writer is closed. It cannot be appended to.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	if err := c.checkWriting(options); err != nil {
		return nil, err
	}
	return newWriter(c, w, options.Columns)
}

// PartName returns the name of the sheet that is written.
func (c Config) PartName() string { return cmp.Or(c.Sheet, defaultSheet) }

// CheckPartName reports a name that Excel does not allow.
func (c Config) CheckPartName() error {
	const longest, forbidden = 31, `:\/?*[]`
	switch name := c.PartName(); {
	case name == allSheets:
		return errors.New("sheet: * is for reading; to write several sheets, name each in a step, or by params")
	case len(utf16.Encode([]rune(name))) > longest || strings.ContainsAny(name, forbidden) || strings.Trim(name, "'") != name:
		return fmt.Errorf("sheet is %q; a sheet's name has at most %d characters, none of %s, and no ' at its ends", name, longest, forbidden)
	default:
		return nil
	}
}

// AddPart starts the sheet in the workbook of another writer.
func (c Config) AddPart(document parsers.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	first, ok := document.(*writer)
	if !ok {
		return nil, errors.New("a sheet can only be added to a workbook")
	}
	if err := c.checkWriting(options); err != nil {
		return nil, err
	}
	return first.addSheet(c, options.Columns)
}

func (c Config) checkWriting(options parsers.WriteOptions) error {
	if options.Existing != nil {
		return errors.New("a workbook cannot be appended to; turn append off, or use csv")
	}
	return errors.Join(c.CheckPartName(), c.Check(), table.CheckWritable(c.Footer))
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string {
	return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
}

// Package xlsxparser reads and writes one sheet of an Excel workbook.
package xlsxparser

import (
	"errors"
	"fmt"
	"io"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

const defaultMaxUnpackedSize = 1 << 30

// Config is the xlsx format. The zero Config reads the first visible sheet, which has a header.
type Config struct {
	Sheet           string   `setting:"sheet" doc:"The sheet's name. Without it, reading takes the first visible sheet, and writing uses Sheet1."`
	NoHeader        bool     `setting:"header,not" default:"true" doc:"The first row names the columns."`
	Columns         []string `setting:"columns" doc:"The names of the columns, in order."`
	SkipRows        int      `setting:"skipRows" doc:"How many rows to pass over at the top when reading."`
	Separator       string   `setting:"separator" doc:"The text that joins and splits several values in one cell."`
	MaxRecordSize   int      `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest row to read, in bytes."`
	MaxUnpackedSize int64    `setting:"maxUnpackedSize,tuning" default:"1073741824" doc:"The largest workbook to read, in bytes when unpacked."`
}

// Check reports wrong settings.
func (c Config) Check() error {
	var err error
	if c.MaxUnpackedSize < 0 {
		err = fmt.Errorf("maxUnpackedSize is %d; it must be a positive number of bytes", c.MaxUnpackedSize)
	}
	return errors.Join(err, table.Check(c.Columns, c.SkipRows), textio.Check("", c.MaxRecordSize))
}

// NewReader starts reading a sheet, whose row numbers stand for lines. The reader is [parsers.Columned], and
// an [io.Closer], as a large workbook is kept in a temporary file.
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return &reader{config: c, source: r}, nil
}

// NewWriter starts a workbook, which reaches w when the writer is closed. It cannot be appended to.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if options.Existing != nil {
		return nil, errors.New("a workbook cannot be appended to; turn append off, or use csv")
	}
	return newWriter(c, w, options.Columns)
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string {
	return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
}

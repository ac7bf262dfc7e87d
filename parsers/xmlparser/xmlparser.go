// Package xmlparser reads and writes XML, one record at a time.
package xmlparser

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/textio"
	"github.com/loopline/loopline/parsers/internal/xmlstream"
)

// Config is the xml format. The zero Config reads each child of the root as an entry.
type Config struct {
	Record        string            `setting:"record" doc:"The element that is one entry: a name, or a path such as users/user. Without it, reading takes each child of the root, and writing uses entry."`
	Fields        map[string]string `setting:"fields" doc:"Further attributes to read: a name and a path from the record, such as phone[@type='work'], address/@kind or ../Account/Number."`
	Root          string            `setting:"root" default:"entries" doc:"The element that is written around the records."`
	Namespaces    map[string]string `setting:"namespaces,tuning" doc:"The prefixes that the written root declares, and their URIs; the empty prefix is the default. Reading goes by names without prefixes."`
	Single        bool              `setting:"single" doc:"The document is one entry, which is its root element."`
	Encoding      string            `setting:"encoding" doc:"The character set, if not the one that the document declares or UTF-8. A byte-order mark wins over it."`
	MaxRecordSize int               `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest record to read, in bytes."`
}

// Check reports wrong settings.
func (c Config) Check() error {
	_, recordErr := parseRecordPath(c.Record)
	_, fieldsErr := compileFields(c.Fields)
	errs := []error{recordErr, fieldsErr, namespaces(c.Namespaces).check(), textio.Check(c.Encoding, c.MaxRecordSize)}
	if err := namespaces(c.Namespaces).checkName(cmp.Or(c.Root, defaultRoot)); err != nil {
		errs = append(errs, fmt.Errorf("root is %q: %w", c.Root, err))
	}
	if c.Single && (c.Record != "" && c.Root != "" || strings.Contains(strings.TrimPrefix(c.Record, "/"), "/")) {
		errs = append(errs, errors.New("single: the root is then the entry, so give root and no record"))
	}
	return errors.Join(errs...)
}

// NewReader starts reading a document.
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	if c.Single {
		c.Record = "/*"
	}
	path, err := parseRecordPath(c.Record)
	if err != nil {
		return nil, err
	}
	fields, err := compileFields(c.Fields)
	if err != nil {
		return nil, err
	}
	text, err := textio.NewReader(r, c.Encoding, c.MaxRecordSize)
	if err != nil {
		return nil, err
	}
	records := newReader(xmlstream.New(text), path, fields)
	if c.Record == "" {
		return &listReader{records: records}, nil
	}
	return records, nil
}

// NewWriter starts a document. XML cannot be appended to.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if options.Existing != nil {
		return nil, errors.New("an XML document cannot be appended to; turn append off, or use csv or jsonl")
	}
	if c.Single {
		c.Record, c.Root = cmp.Or(c.Root, c.Record), ""
	}
	return newWriter(c, w, options.Single || c.Single)
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "application/xml" }

// WritesSingle reports whether a document is one entry.
func (c Config) WritesSingle() bool { return c.Single }

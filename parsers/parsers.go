// Package parsers is the contract between a format, such as CSV, and the connectors that carry it. Each
// subpackage is one format.
//
// A parser is a struct of settings, declared as package connector describes. It may have a method
// Check() error, as a connector may.
//
// A format needs a [Parser], a [Reader] and a [Writer]. Every other interface here is optional.
package parsers

import (
	"errors"
	"fmt"
	"io"

	"github.com/loopline/loopline/entry"
)

// Parser turns bytes into entries and back. It is never changed by use, and may be used concurrently.
type Parser interface {
	// NewReader starts reading. It reports wrong settings; faults in the data come from Read.
	NewReader(r io.Reader) (Reader, error)
	// NewWriter starts a document, or goes on with one. It reports a format that cannot be appended to.
	NewWriter(w io.Writer, options WriteOptions) (Writer, error)
}

// Reader streams the entries of one document. A Reader that holds temporary files is also an [io.Closer].
type Reader interface {
	// Read returns the next entry, which is the caller's, and the line on which it starts, from 1.
	//
	// [io.EOF] means that the document is whole and has ended. After a [*BadRecord] reading goes on with
	// the next record. Any other error means a broken source. With an error, line says where it lies;
	// the caller puts the file's name and the line before the message.
	Read() (e *entry.Entry, line int, err error)
}

// Adapter is a [Parser] that reads better for knowing what the connector knows.
type Adapter interface {
	// Adapt returns the parser for such a reading. It keeps only the options that matter to it.
	Adapt(options ReadOptions) Parser
}

// ReadOptions tells an [Adapter] about a reading.
type ReadOptions struct {
	// Used names the attributes that the line uses, or is nil for all. A fault in another need not fail its record.
	Used []string
	// Live is set for a source such as a pipe, whose next record may be long in coming.
	Live bool
	// MayBeReport is set if the line writes error reports, so that the data may be one that was sent back.
	MayBeReport bool
}

// MediaTyper is a [Parser] whose format has a name in HTTP, for the headers Content-Type and Accept.
type MediaTyper interface {
	MediaType() string
}

// JSONLiner is a [Parser] that can say whether its documents have one JSON record on each line, as a rejects file has.
type JSONLiner interface {
	IsJSONLines() bool
}

// SingleWriter is a [Parser] that can say whether a document that it writes takes only one entry.
type SingleWriter interface {
	WritesSingle() bool
}

// ErrSecondEntry is the error of such a document's writer for a further entry.
var ErrSecondEntry = errors.New("the document is a single entry, and an earlier entry of this run has filled it; " +
	"give each entry its own filePath by params, or take out single")

// Lister is a [Reader] whose format tells a list of one entry from an entry by itself, as JSON does.
type Lister interface {
	// IsList is called after the last read.
	IsList() bool
}

// Verbatim is a [Reader] of a table that can say how its rows were written, so that they can go back to their sender.
type Verbatim interface {
	// Original returns the entry just read with each cell as it stood, or nil if the parser's settings change no cell.
	Original() *entry.Entry
}

// Delimited is a [Reader], or a connector's iterator, of a table whose cells are separated by a delimiter.
type Delimited interface {
	// Delimiter is called after the first read. It is empty if there is none.
	Delimiter() string
}

// Columned is a [Reader], or a connector's iterator or connection, whose entries have a fixed set of
// attributes: a header, or a table's columns. The engine uses it to catch a misspelt name. A [Writer] that takes its
// columns from the first entry should be one too, so that another writer can be given the same.
type Columned interface {
	// Columns returns the names, or nil if there is no such set. It is called after the first read or write.
	Columns() []string
}

// WriteOptions tells a writer what the connector knows.
type WriteOptions struct {
	// Columns are the names that the step's map writes, or nil if only the entries will tell.
	Columns []string
	// Existing reads the non-empty document that the output is appended to, or is nil for a new document.
	// A format with a header takes its columns from there.
	Existing io.Reader
	// Single asks for a document that is one entry, not a list of one, where the format can tell them apart.
	Single bool
}

// Writer writes the entries of one document.
type Writer interface {
	// Write adds an entry, and does not keep it. If the entry cannot be written as it is, the error names the
	// attribute, nothing of the entry is written, and the writer can go on.
	Write(e *entry.Entry) error
	// Flush passes on what is buffered, so far as the format allows.
	Flush() error
	// Close ends the document and flushes. It does not close the underlying writer.
	Close() error
}

// WriteChecker is a [Writer] that can check an entry at less cost than writing it. Without it, an entry that must wait
// for the end of its cycle is checked by a second writer, whose output is thrown away.
type WriteChecker interface {
	// CheckWrite returns the error that Write would, in a document that has that many entries before this one. It
	// writes no entry, but the first may name the columns, as it does in Write.
	CheckWrite(e *entry.Entry, before int) error
}

// BadRecord is the error for one record that cannot be read, in a source that can be read on.
type BadRecord struct {
	// Raw is the record as it stood, so far as it is known, for the rejects file.
	Raw string
	// Cells are its parts, if the format is a table.
	Cells []string
	Err   error
}

// BadRecordf returns a [*BadRecord] with a formatted cause.
func BadRecordf(raw, format string, args ...any) error {
	return &BadRecord{Raw: raw, Err: fmt.Errorf(format, args...)}
}

// Error returns the cause.
func (b *BadRecord) Error() string { return b.Err.Error() }

// Unwrap returns the cause.
func (b *BadRecord) Unwrap() error { return b.Err }

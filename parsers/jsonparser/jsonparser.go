// Package jsonparser reads and writes JSON: one document with [Config], or one object a line with [Lines].
package jsonparser

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/internal/textio"
)

// Config is the json format. The zero Config reads an array of objects, or one object.
type Config struct {
	Record        string   `setting:"record" doc:"The dotted path to the array of entries, such as data.items."`
	Arrays        []string `setting:"arrays" doc:"The attributes that are written as arrays even with one value."`
	WriteNulls    bool     `setting:"writeNulls" doc:"Write every attribute with no value as null. Otherwise only a null that JSON gave is written."`
	Single        bool     `setting:"single,tuning" doc:"Write a document that is one entry, and not a list."`
	Encoding      string   `setting:"encoding" default:"utf-8" doc:"The character set, such as windows-1252. A byte-order mark wins over it."`
	MaxRecordSize int      `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest record to read, in bytes."`
}

// Check reports wrong settings.
func (c Config) Check() error {
	var err error
	if c.Record != "" && slices.Contains(strings.Split(c.Record, "."), "") {
		err = fmt.Errorf("record is %q; it must be names joined by dots, such as data.items", c.Record)
	}
	return errors.Join(err, textio.Check(c.Encoding, c.MaxRecordSize))
}

// NewReader starts reading a document.
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	text, err := c.open(r)
	if err != nil {
		return nil, err
	}
	return &documentReader{cursor: cursor{text: text}, path: c.Record}, nil
}

func (c Config) open(r io.Reader) (*textio.Reader, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return textio.NewReader(r, c.Encoding, c.MaxRecordSize)
}

// NewWriter starts a document. JSON cannot be appended to.
func (c Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	if options.Existing != nil {
		return nil, errors.New("a JSON document cannot be appended to; turn append off, or use jsonl")
	}
	objects, err := newObjectWriter(c, w, nil)
	if err != nil {
		return nil, err
	}
	return &documentWriter{objectWriter: objects, single: options.Single || c.Single}, nil
}

// Lines is the jsonl format: one JSON object on each line.
type Lines struct {
	Record        string   `setting:"record" doc:"The dotted path to the entry, or the array of entries, within each line."`
	Arrays        []string `setting:"arrays" doc:"The attributes that are written as arrays even with one value."`
	WriteNulls    bool     `setting:"writeNulls" doc:"Write every attribute with no value as null. Otherwise only a null that JSON gave is written."`
	Encoding      string   `setting:"encoding" default:"utf-8" doc:"The character set, such as windows-1252. A byte-order mark wins over it."`
	MaxRecordSize int      `setting:"maxRecordSize,tuning" default:"16777216" doc:"The largest record to read, in bytes."`
}

// Check reports wrong settings.
func (l Lines) Check() error { return l.config().Check() }

func (l Lines) config() Config {
	return Config{Record: l.Record, Arrays: l.Arrays, WriteNulls: l.WriteNulls, Encoding: l.Encoding, MaxRecordSize: l.MaxRecordSize}
}

// IsJSONLines returns true.
func (Lines) IsJSONLines() bool { return true }

// NewReader starts reading lines.
func (l Lines) NewReader(r io.Reader) (parsers.Reader, error) {
	text, err := l.config().open(r)
	if err != nil {
		return nil, err
	}
	return &linesReader{text: text, path: l.Record}, nil
}

// NewWriter starts writing lines, or goes on after the existing ones.
func (l Lines) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	objects, err := newObjectWriter(l.config(), w, options.Existing)
	if err != nil {
		return nil, err
	}
	return linesWriter{objects}, nil
}

// step reports whether a key is the next step of a path, and returns the rest. A key may itself have dots.
func step(path, key string) (rest string, ok bool) {
	if len(path) < len(key) || !strings.EqualFold(path[:len(key)], key) {
		return "", false
	}
	if len(path) == len(key) {
		return "", true
	}
	return strings.CutPrefix(path[len(key):], ".")
}

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "application/json" }

// MediaType returns the name of the format in HTTP.
func (Lines) MediaType() string { return "application/x-ndjson" }

// WritesSingle reports whether a document is one entry.
func (c Config) WritesSingle() bool { return c.Single }

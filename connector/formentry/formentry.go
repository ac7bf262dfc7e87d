// Package formentry is the connector "formEntry": it parses a value, such as XML in one column, instead of a file.
package formentry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/parsers"
)

var (
	_ connector.Connector = Config{}
	_ connector.Locator   = Config{}

	_ connector.Iterable = (*conn)(nil)
	_ connector.Repeater = (*conn)(nil)
	_ connector.Finder   = (*conn)(nil)
	_ parsers.Columned   = (*conn)(nil)
	_ parsers.Columned   = (*iterator)(nil)
)

// byteOrderMark tells a parser that text is already decoded, whatever its settings or an XML declaration say.
const byteOrderMark = "\uFEFF"

// Config is the settings of a formEntry connector.
type Config struct {
	EntryRawData entry.Value    `setting:"entryRawData,select" doc:"The text or bytes to parse; several values are parsed one after another, and a null or blank one gives no entries."`
	Parser       parsers.Parser `setting:"parser,required" doc:"The format of the data."`
}

// Modes returns Iterate and Lookup.
func (Config) Modes() connector.Mode { return connector.Iterate | connector.Lookup }

// Traits says that one value is too little to judge a source by.
func (Config) Traits() connector.Traits { return connector.Traits{Excerpt: true} }

// Location has only a selection, since a value has no name outside the line.
func (c Config) Location() connector.Location {
	return connector.Location{Selection: settings.Identity(c)}
}

// Open returns a connection that reads the value.
func (c Config) Open(_ context.Context, env connector.Env) (connector.Conn, error) {
	if c.Parser == nil {
		return nil, errors.New("parser: it must be given, such as csv or xml")
	}
	c.Parser = rows.Adapt(c.Parser, parsers.ReadOptions{Used: rows.Used(env)})
	return &conn{config: c}, nil
}

type conn struct {
	config  Config
	columns []string // of the last lookup
}

func (*conn) Close() error { return nil }

func (*conn) Repeatable() bool { return true }

func (c *conn) Columns() []string { return c.columns }

func (c *conn) Iterate(context.Context) (connector.Iterator, error) {
	return &iterator{config: c.config}, nil
}

func (c *conn) Find(ctx context.Context, link connector.Link) ([]connector.Record, error) {
	it := iterator{config: c.config}
	defer it.Close()
	var found []connector.Record
	for {
		record, err := it.Next(ctx)
		switch {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a fault, not the end
			c.columns = it.Columns()
			return found, nil
		case err != nil && record.Place.Line > 0:
			return nil, fmt.Errorf("entryRawData, %s: %w", record.Place, err)
		case err != nil:
			return nil, err
		case link.Matches(record.Entry):
			found = append(found, record)
		}
	}
}

type iterator struct {
	config  Config
	next    int // the value to parse after this one
	text    strings.Reader
	reader  parsers.Reader
	reading bool
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	for {
		if !it.reading {
			if err := it.start(); err != nil {
				return connector.Record{}, err
			}
		}
		e, line, err := it.reader.Read()
		record := connector.Record{Entry: e, Place: connector.Place{Line: line}}
		if err == nil {
			return record, nil
		}
		if _, ok := errors.AsType[*parsers.BadRecord](err); ok {
			return record, err
		}
		if closeErr := it.Close(); closeErr != nil {
			return record, closeErr
		}
		if err != io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			// The value is all there, so it is wrong and not cut off by a fault that may pass.
			return record, &parsers.BadRecord{Raw: it.config.EntryRawData.At(it.next - 1).String(), Err: err}
		}
	}
}

// start goes to the next value that is not blank, or returns [io.EOF].
func (it *iterator) start() error {
	for it.next < it.config.EntryRawData.Len() {
		data := it.open(it.config.EntryRawData.At(it.next))
		it.next++
		if data == nil {
			continue
		}
		reader, err := it.config.Parser.NewReader(data)
		if err == nil {
			it.reader, it.reading = reader, true
		}
		return err
	}
	return io.EOF
}

func (it *iterator) open(value entry.Value) io.Reader {
	if value.Kind() == entry.KindBytes {
		data := value.Bytes()
		if len(bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark)))) == 0 {
			return nil
		}
		return bytes.NewReader(data)
	}
	text := strings.TrimPrefix(value.String(), byteOrderMark)
	if strings.TrimSpace(text) == "" {
		return nil
	}
	it.text.Reset(byteOrderMark + text)
	return &it.text
}

func (it *iterator) Columns() []string {
	if it.config.EntryRawData.Len() > 1 {
		return nil // each value has a header of its own
	}
	return rows.Columns(it.reader)
}

func (it *iterator) Close() error {
	wasReading := it.reading
	it.reading = false
	if closer, ok := it.reader.(io.Closer); ok && wasReading {
		return closer.Close()
	}
	return nil
}

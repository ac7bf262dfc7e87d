package fileconn

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/ability"
	"github.com/loopline/loopline/parsers"
)

// iterator is one reading of a file.
type iterator struct {
	conn    *conn
	name    string
	source  source
	content content
	// archive is set for a zip. member names the one in hand, and inside is its content.
	archive *archive
	member  string
	inside  *content

	// data is what reader parses.
	data   io.Reader
	reader parsers.Reader
	// verbatim is the reader, if the originals of its rows are wanted.
	verbatim parsers.Verbatim
	// parted is the reader, if it may read several tables.
	parted  parsers.Parted
	headers headers
	// part is the table that the last record was in, and partName is how a place names it.
	part, partName string
	// tables says of each member or sheet so far whether it had entries.
	tables map[string]bool
}

var _ ability.Tabled = (*iterator)(nil)

func (it *iterator) startParser(parser parsers.Parser, data io.Reader, taken io.Writer) error {
	it.data = data
	data = bufio.NewReaderSize(data, it.bufferSize())
	if taken != nil {
		data = io.TeeReader(data, taken)
	}
	reader, err := it.conn.adapt(parser, it.source.mayBlock && it.source.size < 0).NewReader(data)
	if err != nil {
		return err
	}
	it.reader = reader
	it.parted, _ = reader.(parsers.Parted)
	if it.conn.env.WantsOriginals {
		it.verbatim, _ = reader.(parsers.Verbatim)
	}
	return nil
}

func (it *iterator) startMember(ctx context.Context) error {
	if err := it.closeParser(); err != nil {
		return err
	}
	m, inside, err := it.archive.open()
	if err != nil {
		return err
	}
	it.member, it.partName, it.inside = m.name, "", inside
	if err := it.conn.unwrap(ctx, inside, it.conn.config.packingOf(m.name).layers); err != nil {
		return err
	}
	it.archive.unpacked.Reader = inside.Reader
	return it.startParser(m.parser, &it.archive.unpacked, nil)
}

// bufferSize keeps the system calls few, since text is decoded in small pieces.
func (it *iterator) bufferSize() int {
	const full = 64 << 10
	if it.source.size < 0 {
		return full
	}
	return int(min(it.source.size, full))
}

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	it.source.ctx = ctx
	e, line, err := it.read()
	for err == io.EOF && it.archive != nil && it.archive.next < len(it.archive.members) { //nolint:errorlint // a wrapped EOF is a fault, not the end
		if err := it.startMember(ctx); err != nil {
			it.data, it.reader, it.parted = nil, brokenReader{err}, nil
		}
		e, line, err = it.read()
	}
	record := connector.Record{Entry: e, Place: connector.Place{Source: it.name, Line: line}}
	if err == nil && it.verbatim != nil {
		record.Original = it.verbatim.Original()
	}
	if it.archive == nil && it.parted == nil {
		return record, err
	}
	record.Place.Source = it.nameOfPart()
	if err == nil && record.Place.Source != it.name {
		if record.Place.Source != it.headers.part {
			it.noteTable(it.part, true)
		}
		if err = it.headers.enter(record.Place.Source, it.Columns); err != nil {
			record.Entry = nil
		}
	}
	return record, err
}

func (it *iterator) read() (*entry.Entry, int, error) {
	e, line, err := it.reader.Read()
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
		it.noteEmptyTables()
	}
	if err == io.EOF && it.data != io.Reader(&it.source) { //nolint:errorlint // a wrapped EOF is a fault, not the end
		// A checksum comes last, and a format that shows its own end may not read so far.
		if _, restErr := io.Copy(io.Discard, it.data); restErr != nil {
			err = restErr
		}
	}
	return e, line, err
}

// brokenReader stands for a member that cannot be opened.
type brokenReader struct{ err error }

func (r brokenReader) Read() (*entry.Entry, int, error) { return nil, 0, r.err }

// nameOfPart names the table in hand, such as a.zip[b.csv], a.xlsx[North] or a.zip[b.xlsx:North].
func (it *iterator) nameOfPart() string {
	part := ""
	if it.parted != nil {
		part = it.parted.Part()
	}
	if it.partName == "" || part != it.part {
		it.part, it.partName = part, it.name
		if within := it.nameWithin(part); within != "" {
			it.partName += "[" + within + "]"
		}
	}
	return it.partName
}

func (it *iterator) nameWithin(part string) string { return strings.Trim(it.member+":"+part, ":") }

func (it *iterator) noteTable(part string, hadEntries bool) {
	name := it.nameWithin(part)
	if name == "" {
		return
	}
	if it.tables == nil {
		it.tables = map[string]bool{}
	}
	it.tables[name] = it.tables[name] || hadEntries
}

// noteEmptyTables adds the tables of the document that has just ended, which no record has named.
func (it *iterator) noteEmptyTables() {
	parts := []string{""}
	if it.parted != nil && it.parted.Parts() != nil {
		parts = it.parted.Parts()
	}
	for _, part := range parts {
		it.noteTable(part, false)
	}
}

func (it *iterator) Tables() map[string]bool { return it.tables }

func (it *iterator) Columns() []string { return rows.Columns(it.reader) }

func (it *iterator) Delimiter() string { return rows.Delimiter(it.reader) }

func (it *iterator) Fraction() float64 {
	data := &it.content
	if it.inside != nil {
		data = it.inside
	}
	if it.source.size <= 0 {
		return -1
	}
	return min(1, float64(data.stored())/float64(it.source.size))
}

func (it *iterator) closeParser() (err error) {
	if closer, ok := it.reader.(io.Closer); ok {
		err = closer.Close()
	}
	if it.inside != nil {
		err = errors.Join(err, it.inside.close())
	}
	return err
}

func (it *iterator) Close() error {
	err := errors.Join(it.closeParser(), it.content.close())
	if file := it.source.file; file != nil {
		it.source.file = nil
		err = errors.Join(err, file.Close())
	}
	return err
}

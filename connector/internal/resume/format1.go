package resume

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/loopline/loopline/parsers"
)

const (
	// leadingRecords is how many records stay below the header of an excerpt, so that a parser detects the same dialect.
	leadingRecords = 4
	// maxExcerpt and maxParsed bound the search, in bytes. They allow for a last record of about 20 KiB.
	maxExcerpt = 1 << 20
	maxParsed  = 256 << 20
)

// recordLines says which lines make an excerpt of a file: its top, and then its last committed record.
type recordLines struct {
	// topEnd is the first line after the top, and last the line on which that record starts.
	topEnd, last int
	// records counts those of the excerpt, with the last.
	records int
}

func (l *recordLines) add(line int) {
	if l.records <= leadingRecords {
		l.records++
		l.topEnd = line
	}
	l.last = line
}

// findCut reports whether the file, had it ended inside the last committed record, would have given the stored digest.
// Format 1 does not say where the file ended, so each byte of that record is tried. earlier is the digest before it.
func findCut(ctx context.Context, file File, lines recordLines, earlier, stored uint64) (bool, error) {
	data, err := file.Open(ctx)
	if err != nil {
		return false, err
	}
	defer data.Close()
	text, top, err := excerpt(bufio.NewReaderSize(data, maxExcerpt), lines)
	if err != nil {
		return false, err
	}
	for cut, parsed := top+1, 0; cut <= len(text) && parsed < maxParsed && ctx.Err() == nil; cut++ {
		digest, records := digestLast(file.Parser(), text[:cut], earlier)
		if records > lines.records {
			break
		}
		if records == lines.records && digest == stored {
			return true, nil
		}
		parsed += cut
	}
	return false, ctx.Err()
}

// excerpt returns the file's top followed by the text from the last record on, and the size of the top.
func excerpt(data *bufio.Reader, lines recordLines) (text []byte, top int, err error) {
	lineEnd := byte('\n')
	if start, _ := data.Peek(maxExcerpt); !bytes.Contains(start, []byte{lineEnd}) { // an error comes again below
		lineEnd = '\r'
	}
	for line := 1; line < lines.last; {
		part, err := data.ReadSlice(lineEnd)
		switch {
		case err == nil:
		case errors.Is(err, io.EOF): // the parser counts other things than lines, such as a sheet's rows
			return nil, 0, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, 0, err
		}
		if line < lines.topEnd && len(text) < maxExcerpt {
			text = append(text, part...)
		}
		if err == nil {
			line++
		}
	}
	rest, err := io.ReadAll(io.LimitReader(data, maxExcerpt))
	return append(text, rest...), len(text), err
}

// digestLast parses text, and returns the digest that its last record gives after earlier, and the number of records.
func digestLast(parser parsers.Parser, text []byte, earlier uint64) (digest uint64, records int) {
	reader, err := parser.NewReader(bytes.NewReader(text))
	if err != nil {
		return 0, 0
	}
	if closer, ok := reader.(io.Closer); ok {
		defer closer.Close()
	}
	var c counter
	for {
		c.digest = earlier
		if e, _, err := reader.Read(); !c.count(e, err) {
			return digest, records
		}
		digest = c.digest
		records++
	}
}

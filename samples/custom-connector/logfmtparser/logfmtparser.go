// Package logfmtparser reads and writes one entry a line, as in: id=7 name="Ada Example". A repeated name gives
// several values.
package logfmtparser

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// Config is the logfmt format.
type Config struct {
	MaxRecordSize int `setting:"maxRecordSize,tuning" default:"65536" doc:"The longest line to read, in bytes."`
}

// NewReader starts reading lines.
func (c Config) NewReader(r io.Reader) (parsers.Reader, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, cmp.Or(c.MaxRecordSize, bufio.MaxScanTokenSize))
	return &reader{lines: lines}, nil
}

// NewWriter starts writing lines, or goes on after the existing ones.
func (Config) NewWriter(w io.Writer, options parsers.WriteOptions) (parsers.Writer, error) {
	out := bufio.NewWriter(w)
	if options.Existing == nil {
		return writer{out}, nil
	}
	return writer{out}, out.WriteByte('\n') // the last line may lack its end, and an empty one does no harm
}

type reader struct {
	lines  *bufio.Scanner
	number int
}

func (r *reader) Read() (*entry.Entry, int, error) {
	// After a failure the scanner still gives what it has, which is not a whole line.
	for r.number++; r.lines.Scan() && r.lines.Err() == nil; r.number++ {
		if line := strings.TrimSpace(r.lines.Text()); line != "" {
			e, err := parse(line)
			return e, r.number, err
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return nil, r.number, errors.New("the line is longer than maxRecordSize")
	}
	return nil, r.number, cmp.Or(r.lines.Err(), io.EOF)
}

func parse(line string) (*entry.Entry, error) {
	e := entry.New()
	for rest := line; rest != ""; rest = strings.TrimLeft(rest, " ") {
		name, after, found := strings.Cut(rest, "=")
		if !found || !isBare(name) {
			return nil, parsers.BadRecordf(line, "%.40q does not start with name=", rest)
		}
		var text string
		if !strings.HasPrefix(after, `"`) {
			text, rest, _ = strings.Cut(after, " ")
		} else if quoted, err := strconv.QuotedPrefix(after); err != nil {
			return nil, parsers.BadRecordf(line, "the quotes of %s do not close", name)
		} else {
			text, _ = strconv.Unquote(quoted)
			rest = after[len(quoted):]
		}
		e.Append(name, entry.Text(text))
	}
	return e, nil
}

// isBare reports whether text needs no quotes.
func isBare(text string) bool {
	return text != "" && !strings.ContainsAny(text, " =") && strconv.Quote(text) == `"`+text+`"`
}

type writer struct{ out *bufio.Writer }

func (w writer) Write(e *entry.Entry) error {
	var pairs []string
	for name, values := range e.All() {
		if !isBare(name) {
			return fmt.Errorf("attribute %q: logfmt cannot hold that name", name)
		}
		for value := range values.Values() {
			text := value.String()
			if !isBare(text) {
				text = strconv.Quote(text)
			}
			pairs = append(pairs, name+"="+text)
		}
	}
	_, err := fmt.Fprintln(w.out, strings.Join(pairs, " "))
	return err
}

func (w writer) Flush() error { return w.out.Flush() }

func (w writer) Close() error { return w.out.Flush() }

package fileconn

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/parsers"
)

// part is a further part of a written file, such as a workbook's second sheet. The lock of its outputs guards it.
type part struct {
	file    *output
	parser  parsers.Parser
	staging staging
	writer  parsers.Writer
}

// partFor returns the part of the file that a step with another parser than its first writes, or an error if there is none.
func (f *output) partFor(parser parsers.Parser) (*part, error) {
	if !isOtherPart(f.parser, parser) {
		return nil, conflict(f.name, f.parser, parser)
	}
	if at := slices.IndexFunc(f.parts, func(p *part) bool { return !isOtherPart(p.parser, parser) }); at >= 0 {
		if !sameParser(f.parts[at].parser, parser) {
			return nil, conflict(f.name, f.parts[at].parser, parser)
		}
		return f.parts[at], nil
	}
	p := &part{file: f, parser: parser}
	p.staging.newProbe = func(columns []string) (parsers.Writer, error) {
		if err := (fileSink{f}).checkPath(); err != nil {
			return nil, f.cannotWrite(err)
		}
		return parser.NewWriter(io.Discard, parsers.WriteOptions{Columns: columns})
	}
	f.parts = append(f.parts, p)
	return p, nil
}

// isOtherPart reports whether two parsers write different parts of one kind of document.
func isOtherPart(known, parser parsers.Parser) bool {
	mine, parted := parser.(parsers.PartWriter)
	return parted && reflect.TypeOf(known) == reflect.TypeOf(parser) && !strings.EqualFold(known.(parsers.PartWriter).PartName(), mine.PartName())
}

// conflict says why a second parser cannot write what a first does.
func conflict(name string, first, second parsers.Parser) error {
	a, okA := first.(parsers.PartWriter)
	b, okB := second.(parsers.PartWriter)
	if okA && okB && a.PartName() != b.PartName() && strings.EqualFold(a.PartName(), b.PartName()) {
		return fmt.Errorf("parser: %s cannot have both %q and %q, which differ only in letter case", name, a.PartName(), b.PartName())
	}
	return fmt.Errorf("parser: steps that write to %s must have the same parser settings", name)
}

// startParts starts a file's parts up to that one, or all of them, so that they stand in the order of their steps.
func (f *output) startParts(last *part) (err error) {
	for _, p := range f.parts {
		if p.writer == nil {
			if p.writer, err = p.parser.(parsers.PartWriter).AddPart(f.writer, parsers.WriteOptions{Columns: p.staging.columns()}); err != nil {
				return f.cannotWrite(err)
			}
		}
		if p == last {
			break
		}
	}
	return nil
}

var _ connector.Sink = (*part)(nil)

// locked runs one use of the part.
func (p *part) locked(use func() error) error {
	p.file.all.mu.Lock()
	defer p.file.all.mu.Unlock()
	if err := (fileSink{p.file}).checkOpen(); err != nil {
		return err
	}
	return use()
}

func (p *part) stage(e *entry.Entry) error {
	return p.locked(func() error { return p.staging.stage(e, p.writer) })
}

func (p *part) add(e *entry.Entry) error {
	return p.locked(func() error { return p.staging.add(e, p.writer, p.write) })
}

func (p *part) Write(e *entry.Entry) error {
	return p.locked(func() error { return p.staging.release(e, p.write) })
}

func (p *part) Drop() {
	p.file.all.mu.Lock()
	defer p.file.all.mu.Unlock()
	p.staging.drop()
}

func (p *part) markSecret() { fileSink{p.file}.markSecret() }

func (p *part) write(e *entry.Entry) error {
	f := p.file
	if err := f.all.touch(f); err != nil {
		return err
	}
	if f.public && (f.secret || redact.HasSecret(e)) {
		f.makePrivate()
	}
	if err := f.startParts(p); err != nil {
		return err
	}
	return p.writer.Write(e)
}

// headers holds the tables of one reading, such as a workbook's sheets, to the columns that the line needs.
type headers struct {
	needed []string
	// part is the one in hand, and first has the columns of the first.
	part  string
	first []string
}

// enter is told the part that a record is in. The engine has checked the first part's columns.
func (h *headers) enter(part string, columns func() []string) error {
	if part == h.part {
		return nil
	}
	own := columns()
	if h.part == "" {
		h.first = own
	}
	h.part = part
	has := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(have string) bool { return strings.EqualFold(have, name) })
	}
	for _, name := range h.needed {
		if own != nil && has(h.first, name) && !has(own, name) {
			return fmt.Errorf("this table has no column %s, which the line reads. Found: %s. If it is optional, give the map item a default, or read it with getString",
				name, strings.Join(own, ", "))
		}
	}
	return nil
}

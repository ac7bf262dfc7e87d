package fixedparser

import (
	"fmt"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers/internal/table"
	"github.com/loopline/loopline/parsers/internal/textio"
)

type writer struct {
	columns
	out    *textio.Writer
	header *table.Header
	values []entry.Value
	line   []byte
}

func (w *writer) writeHeader() error {
	for i, name := range w.names {
		fitting, _, _ := cut(name, w.widths[i])
		w.values[i] = entry.Text(fitting)
	}
	return w.writeValues()
}

func (w *writer) Write(e *entry.Entry) error {
	if err := w.header.Cells(e, w.values); err != nil {
		return err
	}
	return w.writeValues()
}

func (w *writer) writeValues() error {
	w.line = w.line[:0]
	for i, value := range w.values {
		cell, rest, lacking := cut(value.String(), w.widths[i])
		if rest != "" {
			return fmt.Errorf("attribute %q is longer than its column of %d characters", w.names[i], w.widths[i])
		}
		if err := w.out.CheckLine(cell); err != nil {
			return fmt.Errorf("attribute %q: %w", w.names[i], err)
		}
		w.line = append(w.line, cell...)
		for range lacking {
			w.line = append(w.line, ' ')
		}
	}
	return w.out.WriteLine(w.line)
}

func (w *writer) Flush() error { return w.out.Flush() }

func (w *writer) Close() error { return w.out.Close() }

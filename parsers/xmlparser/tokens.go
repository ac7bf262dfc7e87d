package xmlparser

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/loopline/loopline/parsers/internal/textio"
)

// tokens gives a document's tokens, and holds them to proper nesting and to the limits.
type tokens struct {
	text    *textio.Reader
	decoder *xml.Decoder
	open    []xml.Name

	window []byte
	at     int // in the window, which starts where the current record does
}

func newTokens(text *textio.Reader) *tokens {
	t := &tokens{text: text, open: make([]xml.Name, 0, 4)}
	t.decoder = xml.NewDecoder(t)
	t.decoder.CharsetReader = t.declare
	return t
}

func (t *tokens) declare(charset string, _ io.Reader) (io.Reader, error) {
	// A declaration that could be read bytewise is not in UTF-16, whatever it says.
	if strings.HasPrefix(strings.ToLower(charset), "utf-16") {
		return t, nil
	}
	err := t.text.Declare(charset, t.at)
	t.window = t.text.Window()
	return t, err
}

// ReadByte spares the decoder a buffer of its own.
func (t *tokens) ReadByte() (byte, error) {
	if t.at >= len(t.window) {
		err := t.text.Widen(t.at)
		if t.window = t.text.Window(); err != nil {
			return 0, err
		}
	}
	t.at++
	return t.window[t.at-1], nil
}

func (t *tokens) Read(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	if p[0], err = t.ReadByte(); err != nil {
		return 0, err
	}
	return 1, nil
}

// release ends a record, or what lies between records.
func (t *tokens) release() error {
	err := t.text.CheckSize(t.at)
	t.text.Advance(t.at)
	t.window, t.at = t.text.Window(), 0
	return err
}

func (t *tokens) line() int {
	line, _ := t.decoder.InputPos()
	return line
}

// next returns [io.EOF] only outside all elements. Raw tokens keep their prefixes, as paths need them.
func (t *tokens) next() (xml.Token, error) {
	token, err := t.decoder.RawToken()
	if err != nil {
		return nil, t.explain(err)
	}
	switch token := token.(type) {
	case xml.StartElement:
		if t.open = append(t.open, token.Name); len(t.open) > textio.MaxDepth {
			return nil, textio.ErrTooDeep
		}
	case xml.EndElement:
		last := len(t.open) - 1
		if last < 0 {
			return nil, fmt.Errorf("not well-formed XML: </%.80s> closes nothing", fullName(token.Name))
		}
		if t.open[last] != token.Name {
			return nil, fmt.Errorf("not well-formed XML: <%.80s> is closed by </%.80s>", fullName(t.open[last]), fullName(token.Name))
		}
		t.open = t.open[:last]
	}
	return token, nil
}

func (t *tokens) explain(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	cut := errors.Is(err, io.EOF) || isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF")
	switch {
	case cut && len(t.open) > 0:
		return fmt.Errorf("the document is cut short: it ends inside <%.80s>", fullName(t.open[len(t.open)-1]))
	case isSyntax:
		return fmt.Errorf("not well-formed XML: %.200s", syntax.Msg)
	}
	return err
}

func fullName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

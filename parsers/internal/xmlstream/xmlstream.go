// Package xmlstream gives the tokens of an XML document, and checks their nesting and the limits on size and depth.
package xmlstream

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/loopline/loopline/parsers/internal/textio"
)

// BytesPerNode is what an element or an attribute counts towards a record's size limit, as each takes far more memory than its text.
const BytesPerNode = 64

// Tokens is one document.
type Tokens struct {
	text    *textio.Reader
	decoder *xml.Decoder
	open    []xml.Name

	scanner scanner
	// scanned and scannedLines count the bytes and lines that the scanner read in place of the decoder.
	scanned      int64
	scannedLines int
	// decoderIsMidToken means that the decoder has begun the next token: it has taken its "<", or owes the end of an empty element.
	decoderIsMidToken bool

	window []byte
	at     int // in the window, which starts where the current record does

	released int64 // bytes before the window
	nodes    int   // elements and attributes of the current record
	// The decoder builds all of a tag's attributes before it returns. To bound their memory, checkTag counts the equals signs
	// from tokenStart on as the text arrives. counted is how far it has come.
	tokenStart, counted, attributes int
}

// New starts reading text.
func New(text *textio.Reader) *Tokens {
	t := &Tokens{text: text, open: make([]xml.Name, 0, 4)}
	t.decoder = xml.NewDecoder(t)
	t.decoder.CharsetReader = t.declare
	return t
}

func (t *Tokens) declare(charset string, _ io.Reader) (io.Reader, error) {
	// A declaration that could be read bytewise is not in UTF-16, whatever it says.
	if strings.HasPrefix(strings.ToLower(charset), "utf-16") {
		return t, nil
	}
	err := t.text.Declare(charset, t.at)
	t.window = t.text.Window()
	return t, err
}

var version11 = regexp.MustCompile(`^\s*<\?xml\s+version\s*=\s*["']1\.1["']`)

// acceptVersion11 shows the decoder a declaration of XML 1.1 as one of 1.0, which is the only version that it takes.
func (t *Tokens) acceptVersion11() {
	const longest = 256
	for len(t.text.Window()) < longest && bytes.IndexByte(t.text.Window(), '>') < 0 {
		if t.text.Widen(0) != nil {
			break // the error comes again when the decoder gets there
		}
	}
	t.window = t.text.Window()
	if found := version11.Find(t.window[:min(len(t.window), longest)]); found != nil {
		found[len(found)-len(`1"`)] = '0'
	}
}

// ReadByte gives the decoder its input. With this method it does not buffer, so the scanner can take over after any token.
func (t *Tokens) ReadByte() (byte, error) {
	if t.at >= len(t.window) {
		if err := t.checkTag(); err != nil {
			return 0, err
		}
		err := t.text.Widen(t.at)
		t.window = t.text.Window()
		if err != nil {
			return 0, err
		}
	}
	t.at++
	return t.window[t.at-1], nil
}

func (t *Tokens) checkTag() error {
	start := t.tokenStart
	if start+1 >= t.at || t.window[start] != '<' || t.window[start+1] == '!' || t.window[start+1] == '?' {
		return nil
	}
	t.attributes += bytes.Count(t.window[t.counted:t.at], []byte{'='})
	t.counted = t.at
	return t.checkNodes(t.nodes + t.attributes)
}

// Count adds elements or attributes to those of the current record, and refuses it if they are too many.
func (t *Tokens) Count(nodes int) error {
	t.nodes += nodes
	return t.checkNodes(t.nodes)
}

func (t *Tokens) checkNodes(nodes int) error {
	if most := max(t.text.Limit(), textio.DefaultMaxRecordSize) / BytesPerNode; nodes > most {
		return fmt.Errorf("%w allows: it has more than %d elements and attributes", textio.ErrTooLarge, most)
	}
	return nil
}

// CheckSize refuses a record of size bytes if that is over the limit.
func (t *Tokens) CheckSize(size int) error { return t.text.CheckSize(size) }

// Read is needed only to make Tokens an [io.Reader]. The decoder calls ReadByte.
func (t *Tokens) Read(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	if p[0], err = t.ReadByte(); err != nil {
		return 0, err
	}
	return 1, nil
}

// Release frees the text of the tokens so far, and checks its size. Call it after each record, and between records.
func (t *Tokens) Release() error {
	size := t.offset()
	t.text.Advance(size)
	t.released += int64(size)
	t.window, t.at, t.nodes = t.text.Window(), t.at-size, 0
	return t.text.CheckSize(size)
}

// offset returns where in the window the next token starts.
func (t *Tokens) offset() int { return int(t.decoder.InputOffset() + t.scanned - t.released) }

// Open returns the open elements, from the root inwards.
func (t *Tokens) Open() []xml.Name { return t.open }

// Line returns the line on which the next token starts.
func (t *Tokens) Line() int {
	line, _ := t.decoder.InputPos()
	return line + t.scannedLines
}

// Next returns the next token, or [io.EOF] outside all elements. A name's Space is its prefix and not a URI, as paths need that.
func (t *Tokens) Next() (xml.Token, error) {
	token := t.scan()
	if token == nil {
		var err error
		if token, err = t.decode(); err != nil {
			return nil, t.explain(err)
		}
	}
	switch token := token.(type) {
	case xml.StartElement:
		t.open = append(t.open, token.Name)
		if len(t.open) > textio.MaxDepth {
			return nil, textio.ErrTooDeep
		}
		if err := t.Count(1 + len(token.Attr)); err != nil {
			return nil, err
		}
	case xml.EndElement:
		last := len(t.open) - 1
		if last < 0 {
			return nil, fmt.Errorf("not well-formed XML: </%.80s> closes nothing", FullName(token.Name))
		}
		if t.open[last] != token.Name {
			return nil, fmt.Errorf("not well-formed XML: <%.80s> is closed by </%.80s>", FullName(t.open[last]), FullName(token.Name))
		}
		t.open = t.open[:last]
	}
	return token, nil
}

// scan returns the next token if the scanner can read it, and else nil.
func (t *Tokens) scan() xml.Token {
	if t.decoderIsMidToken {
		return nil
	}
	token, size := t.scanner.scan(t.window[t.at:])
	for _, char := range t.window[t.at : t.at+size] {
		if char == '\n' {
			t.scannedLines++
		}
	}
	t.at += size
	t.scanned += int64(size)
	return token
}

// decode has encoding/xml read the next token.
func (t *Tokens) decode() (xml.Token, error) {
	if t.decoder.InputOffset() == 0 {
		t.acceptVersion11()
	}
	t.tokenStart, t.counted, t.attributes = t.offset(), t.at, 0
	token, err := t.decoder.RawToken()
	t.decoderIsMidToken = err != nil || t.offset() != t.at
	if start, ok := token.(xml.StartElement); ok {
		t.scanner.learn(start)
		t.decoderIsMidToken = bytes.HasSuffix(t.window[:t.at], []byte("/>"))
	}
	return token, err
}

func (t *Tokens) explain(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	cut := errors.Is(err, io.EOF) || isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF")
	switch {
	case cut && len(t.open) > 0:
		return fmt.Errorf("the document is cut short: it ends inside <%.80s>", FullName(t.open[len(t.open)-1]))
	case isSyntax:
		return fmt.Errorf("not well-formed XML: %.200s", syntax.Msg)
	}
	return err
}

// FullName returns a name with its prefix.
func FullName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

// CheckText reports text that XML cannot hold.
func CheckText(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("it is not UTF-8 text")
	}
	for _, char := range text {
		if char < ' ' && char != '\t' && char != '\n' && char != '\r' || char == 0xFFFE || char == 0xFFFF {
			return fmt.Errorf("it has the character %U, which XML cannot hold", char)
		}
	}
	return nil
}

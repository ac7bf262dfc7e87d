// Package textio reads and writes the text under every text format: encodings, line numbers and size limits.
package textio

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// DefaultMaxRecordSize is the default of every format's maxRecordSize.
	DefaultMaxRecordSize = 16 << 20
	// MaxDepth is the deepest nesting that any format reads or writes.
	MaxDepth = 100

	utf8Mark    = "\xef\xbb\xbf"
	utf16LEMark = "\xff\xfe"
	utf16BEMark = "\xfe\xff"
)

// Check reports a fault in the two settings that all text formats have.
func Check(encodingName string, maxRecordSize int) error {
	if maxRecordSize < 0 {
		return fmt.Errorf("maxRecordSize is %d; it must be a positive number of bytes", maxRecordSize)
	}
	_, err := lookup(encodingName)
	return err
}

// lookup returns nil for UTF-8, which needs no decoder.
func lookup(name string) (encoding.Encoding, error) {
	switch strings.ToLower(name) {
	case "", "utf-8", "utf8":
		return nil, nil
	case "utf-16", "utf16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	}
	found, _ := ianaindex.IANA.Encoding(name)
	if found == nil {
		found, _ = htmlindex.Get(name) // knows everyday names such as cp1252
	}
	if found == nil || found == encoding.Replacement {
		return nil, fmt.Errorf("encoding %q is not known; use a name such as utf-8, windows-1252 or utf-16le", name)
	}
	return found, nil
}

// marked returns the encoding of the byte-order mark that starts head, and the mark's size, which is 0 for none.
func marked(head []byte) (name string, size int) {
	switch {
	case bytes.HasPrefix(head, []byte(utf8Mark)):
		return "utf-8", len(utf8Mark)
	case bytes.HasPrefix(head, []byte(utf16LEMark)):
		return "utf-16le", len(utf16LEMark)
	case bytes.HasPrefix(head, []byte(utf16BEMark)):
		return "utf-16be", len(utf16BEMark)
	}
	return "", 0
}

// strictDecoder makes invalid UTF-8 of the U+FFFD that x/text puts for bytes that do not decode, so that the
// reader's one check finds them.
type strictDecoder struct {
	transform.Transformer
	genuine []byte // U+FFFD as the source spells it, if it can
}

func newStrictDecoder(e encoding.Encoding) strictDecoder {
	genuine, _ := e.NewEncoder().Bytes([]byte("\uFFFD"))
	return strictDecoder{e.NewDecoder(), bytes.TrimPrefix(genuine, []byte(utf16LEMark))}
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	replacement := []byte("\uFFFD")
	at := bytes.Index(dst[:nDst], replacement)
	if at >= 0 && len(d.genuine) == utf16Unit {
		at = d.firstFalseInUTF16(dst[:nDst], src[:nSrc])
	} else if at >= 0 && len(d.genuine) > 0 && bytes.Count(dst[:nDst], replacement) <= bytes.Count(src[:nSrc], d.genuine) {
		at = -1
	}
	if at >= 0 {
		dst[at] = 0xff
	}
	return nDst, nSrc, err
}

const utf16Unit = 2

// firstFalseInUTF16 returns the offset of the first U+FFFD that the source does not have in that place, or -1.
func (d strictDecoder) firstFalseInUTF16(decoded, source []byte) int {
	for at, char := range string(decoded) {
		if char == utf8.RuneError && !bytes.HasPrefix(source, d.genuine) {
			return at
		}
		source = source[min(len(source), utf16Unit*utf16.RuneLen(char)):]
	}
	return -1
}

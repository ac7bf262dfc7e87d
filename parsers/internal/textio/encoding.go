// Package textio reads and writes the text under every text format: encodings, line numbers and size limits.
package textio

import (
	"fmt"
	"strings"

	"github.com/loopline/loopline/internal/entrybuild"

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
	MaxDepth = entrybuild.MaxDepth

	byteOrderMark = "\uFEFF"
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

// fallback decodes a document that has no byte-order mark, and notes that it was used.
type fallback struct {
	transform.Transformer
	used bool
}

func (u *fallback) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	u.used = true
	return u.Transformer.Transform(dst, src, atEOF)
}

// head keeps the first bytes that are written to it, as many as a byte-order mark can have.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), len(byteOrderMark)-len(*h))]...)
	return len(p), nil
}

package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxMessage bounds one entry as the server sends it.
const maxMessage = 256 << 20

// The universal tags that LDAP uses.
const (
	TagBoolean  = 0x01
	TagInteger  = 0x02
	TagString   = 0x04
	TagEnum     = 0x0a
	TagSequence = 0x30
	TagSet      = 0x31
)

// ErrMalformed means that the peer does not speak LDAP.
var ErrMalformed = errors.New("the answer is not valid LDAP")

// Decoder reads BER elements without copying them. After a fault it gives zero values, and Err reports it.
type Decoder struct {
	data   string
	failed *bool
}

// NewDecoder returns a decoder of the elements in data.
func NewDecoder(data string) Decoder { return Decoder{data: data, failed: new(bool)} }

// Err reports a fault of this decoder or of any that Enter derived from the same one.
func (d *Decoder) Err() error {
	if *d.failed {
		return ErrMalformed
	}
	return nil
}

// More reports whether an element is left.
func (d *Decoder) More() bool { return d.data != "" }

// Tag returns the tag of the next element, or 0.
func (d *Decoder) Tag() byte {
	if d.data == "" {
		return 0
	}
	return d.data[0]
}

// Take returns the content of the next element, which must have the tag.
func (d *Decoder) Take(tag byte) string {
	if len(d.data) < 2 || d.data[0] != tag {
		return d.fail()
	}
	size, rest := uint64(d.data[1]), d.data[2:]
	if size >= 0x80 {
		digits := int(size & 0x7f)
		if digits == 0 || digits > 8 || digits > len(rest) {
			return d.fail()
		}
		size, rest = unsigned(rest[:digits]), rest[digits:]
	}
	if size > uint64(len(rest)) {
		return d.fail()
	}
	d.data = rest[size:]
	return rest[:size]
}

// Optional is Take for an element that may be absent.
func (d *Decoder) Optional(tag byte) string {
	if d.Tag() != tag {
		return ""
	}
	return d.Take(tag)
}

// Bool reads a boolean that has a default.
func (d *Decoder) Bool(absent bool) bool {
	if d.Tag() != TagBoolean {
		return absent
	}
	return d.Number(TagBoolean) != 0
}

// Number reads an integer that is not negative.
func (d *Decoder) Number(tag byte) uint64 { return unsigned(d.Take(tag)) }

// Enter returns a decoder of the elements inside the next one.
func (d *Decoder) Enter(tag byte) Decoder { return Decoder{data: d.Take(tag), failed: d.failed} }

func (d *Decoder) fail() string {
	d.data, *d.failed = "", true
	return ""
}

func unsigned(digits string) (n uint64) {
	for i := range len(digits) {
		n = n<<8 | uint64(digits[i])
	}
	return n
}

// readMessage returns one whole LDAPMessage, its header included.
func readMessage(r *bufio.Reader) (string, error) {
	header, err := r.Peek(2)
	if err != nil {
		return "", err
	}
	if header[0] != TagSequence || header[1] == 0x80 || header[1] > 0x88 {
		return "", ErrMalformed
	}
	size := uint64(header[1])
	if size > 0x80 {
		if header, err = r.Peek(2 + int(size&0x7f)); err != nil {
			return "", err
		}
		size = unsigned(string(header[2:]))
	}
	if size > maxMessage {
		return "", fmt.Errorf("%w, or holds an entry of over %d MiB", ErrMalformed, maxMessage>>20)
	}
	total := len(header) + int(size)
	if total > r.Size() {
		var message strings.Builder
		_, err := io.CopyN(&message, r, int64(total))
		return message.String(), err
	}
	whole, err := r.Peek(total)
	if err != nil {
		return "", err
	}
	message := string(whole)
	_, err = r.Discard(total)
	return message, err
}

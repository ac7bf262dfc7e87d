package xmlstream

import (
	"bytes"
	"encoding/xml"
)

// maxNames and maxNameSize bound the names that a scanner remembers, whatever the document brings.
const maxNames, maxNameSize = 4096, 256

// scanner reads the tags and the text that make up nearly all of a document, many times as fast as encoding/xml. It gives the
// token that encoding/xml would, or nil for one that is rare, malformed or not fully buffered, which encoding/xml then reads.
// It accepts only names that encoding/xml has accepted before, so it needs no rules for names and no error messages.
type scanner struct {
	names map[string]*knownName
	// last is the name that was read last.
	last *knownName
	// pendingEnd is the end token of an element such as <a/>, whose start token was returned last.
	pendingEnd xml.Token
	decoded    []byte
}

type knownName struct {
	spelling string
	name     xml.Name
	// start and end are made once, since putting a token into an interface allocates.
	start, end xml.Token
	// next is the name that came after this one last time. Records are alike, so it mostly spares a look in the map.
	next *knownName
}

// learn notes the names of a start tag that encoding/xml has accepted.
func (s *scanner) learn(start xml.StartElement) {
	s.learnName(start.Name)
	for _, attribute := range start.Attr[:min(len(start.Attr), maxNames)] {
		s.learnName(attribute.Name)
	}
}

func (s *scanner) learnName(name xml.Name) {
	spelling := FullName(name)
	if len(spelling) > maxNameSize || s.names[spelling] != nil {
		return
	}
	if s.names == nil || len(s.names) >= maxNames {
		s.names, s.last = map[string]*knownName{}, &knownName{}
	}
	s.names[spelling] = &knownName{spelling: spelling, name: name, start: xml.StartElement{Name: name}, end: xml.EndElement{Name: name}}
}

// scan returns the token that text starts with and its size, or nil. The text is valid UTF-8.
func (s *scanner) scan(text []byte) (token xml.Token, size int) {
	switch {
	case s.pendingEnd != nil:
		token, s.pendingEnd = s.pendingEnd, nil
		return token, 0
	case len(text) < 2 || s.names == nil:
		return nil, 0
	case text[0] != '<':
		if data, end := s.characters(text, 0, '<'); end > 0 {
			return xml.CharData(data), end
		}
		return nil, 0
	case text[1] == '/':
		return s.endTag(text)
	default:
		return s.startTag(text)
	}
}

func (s *scanner) endTag(text []byte) (xml.Token, int) {
	known, at := s.name(text, len("</"), s.last)
	at = skipSpace(text, at)
	if known == nil || byteAt(text, at) != '>' {
		return nil, 0
	}
	return known.end, at + 1
}

func (s *scanner) startTag(text []byte) (xml.Token, int) {
	element, at := s.nextName(text, len("<"))
	if element == nil {
		return nil, 0
	}
	var attributes []xml.Attr
	for at = skipSpace(text, at); byteAt(text, at) != '>'; at = skipSpace(text, at) {
		if byteAt(text, at) == '/' && byteAt(text, at+1) == '>' {
			s.pendingEnd = element.end
			at++
			break
		}
		var attribute xml.Attr
		attribute, at = s.attribute(text, at)
		if at < 0 {
			return nil, 0
		}
		attributes = append(attributes, attribute)
	}
	if attributes == nil {
		return element.start, at + 1
	}
	return xml.StartElement{Name: element.name, Attr: attributes}, at + 1
}

// attribute returns the attribute at an offset and the offset after it, or -1.
func (s *scanner) attribute(text []byte, at int) (xml.Attr, int) {
	known, at := s.nextName(text, at)
	at = skipSpace(text, at)
	if known == nil || byteAt(text, at) != '=' {
		return xml.Attr{}, -1
	}
	at = skipSpace(text, at+1)
	quote := byteAt(text, at)
	if quote != '"' && quote != '\'' {
		return xml.Attr{}, -1
	}
	value, end := s.characters(text, at+1, quote)
	if end < 0 {
		return xml.Attr{}, -1
	}
	return xml.Attr{Name: known.name, Value: string(value)}, end + 1
}

func (s *scanner) nextName(text []byte, at int) (known *knownName, end int) {
	known, end = s.name(text, at, s.last.next)
	if known != nil {
		s.last.next = known
		s.last = known
	}
	return known, end
}

// name returns the name at an offset, or nil if it is not known, and the offset after it. The guess may be nil.
func (s *scanner) name(text []byte, at int, guess *knownName) (*knownName, int) {
	end := at
	for end < len(text) && isNameByte[text[end]] {
		end++
	}
	if guess != nil && guess.spelling != "" && guess.spelling == string(text[at:end]) {
		return guess, end
	}
	return s.names[string(text[at:end])], end
}

// characters decodes the text from an offset up to the byte stop, and returns the offset of that, or -1. The data is valid until
// the next call.
func (s *scanner) characters(text []byte, from int, stop byte) (data []byte, end int) {
	s.decoded = s.decoded[:0]
	for at := from; at < len(text); at++ {
		char := text[at]
		if !isSpecial[char] {
			continue
		}
		switch rest := text[at:]; char {
		case stop:
			if len(s.decoded) == 0 {
				return text[from:at:at], at
			}
			s.decoded = append(s.decoded, text[from:at]...)
			return s.decoded, at
		case '"', '\'':
		case ']', 0xEF:
			if bytes.HasPrefix(rest, []byte("]]>")) || bytes.HasPrefix(rest, []byte("\uFFFE")) || bytes.HasPrefix(rest, []byte("\uFFFF")) {
				return nil, -1
			}
		default:
			unescaped, size := unescape(rest)
			if size == 0 {
				return nil, -1
			}
			s.decoded = append(append(s.decoded, text[from:at]...), unescaped)
			from = at + size
			at = from - 1
		}
	}
	return nil, -1
}

var escapes = [...]struct {
	spelling string
	char     byte
}{{"\r\n", '\n'}, {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}

// unescape returns the byte that the start of text stands for and the size of its spelling, or 0.
func unescape(text []byte) (char byte, size int) {
	for _, escape := range escapes {
		if size := len(escape.spelling); len(text) >= size && string(text[:size]) == escape.spelling {
			return escape.char, size
		}
	}
	return 0, 0
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r') {
		at++
	}
	return at
}

// byteAt returns 0 past the end.
func byteAt(text []byte, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

// isNameByte has the bytes that do not end a name, and isSpecial those that may end text, start an escape or be forbidden.
var isNameByte, isSpecial = func() (isNameByte, isSpecial [256]bool) {
	for i := range 256 {
		char := byte(i)
		isNameByte[i] = char >= 0x80 || (char|0x20)-'a' < 26 || char-'0' < 10 || bytes.IndexByte([]byte("_:.-"), char) >= 0
		isSpecial[i] = char < ' ' && char != '\t' && char != '\n' || bytes.IndexByte([]byte("<&]\"'\xEF"), char) >= 0
	}
	return isNameByte, isSpecial
}()

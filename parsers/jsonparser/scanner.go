package jsonparser

import (
	"errors"
	"fmt"
	"io"

	"github.com/loopline/loopline/parsers/internal/textio"
)

var errCut = errors.New("the JSON document is cut short")

// scanner walks the parts of a document that are too large to hold: the containers around the records.
type scanner struct {
	text *textio.Reader
}

// peek passes over white space, and returns the next byte or [io.EOF].
func (s scanner) peek() (byte, error) {
	for {
		window := s.text.Window()
		for at, char := range window {
			if char != ' ' && char != '\n' && char != '\r' && char != '\t' {
				s.text.Advance(at)
				return char, nil
			}
		}
		s.text.Advance(len(window))
		if err := s.text.Widen(0); err != nil {
			return 0, err
		}
	}
}

// peekInside is peek where the document may not end.
func (s scanner) peekInside() (byte, error) {
	char, err := s.peek()
	if errors.Is(err, io.EOF) {
		return 0, errCut
	}
	return char, err
}

func (s scanner) expect(want byte) error {
	char, err := s.peekInside()
	if err != nil {
		return err
	}
	if char != want {
		return s.unexpected(fmt.Sprintf("%q", want))
	}
	s.text.Advance(1)
	return nil
}

func (s scanner) unexpected(want string) error {
	window := s.text.Window()
	return fmt.Errorf("not valid JSON: found %.1q where %s belongs", window[:min(len(window), 4)], want)
}

// more moves to the next item of an open container, or passes over its end.
func (s scanner) more(closer byte, first bool) (bool, error) {
	char, err := s.peekInside()
	if err != nil {
		return false, err
	}
	if char == closer {
		s.text.Advance(1)
		return false, nil
	}
	if !first {
		err = s.expect(',')
	}
	return err == nil, err
}

// key reads a member's name and its colon.
func (s scanner) key() (string, error) {
	if char, err := s.peekInside(); err != nil {
		return "", err
	} else if char != '"' {
		return "", s.unexpected("a quoted name")
	}
	raw, _, err := s.value()
	if err != nil {
		return "", err
	}
	return unquote([]byte(raw)), s.expect(':')
}

// value reads one whole, valid value, and returns the line on which it starts.
func (s scanner) value() (raw string, line int, err error) {
	if _, err := s.peekInside(); err != nil {
		return "", 0, err
	}
	size, err := s.measure()
	if err == nil {
		err = s.text.CheckSize(size)
	}
	if err != nil && !errors.Is(err, errCut) {
		return "", 0, err
	}
	if size == 0 {
		return "", 0, s.unexpected("a value")
	}
	text := s.text.Window()[:size]
	if offset, fault := syntaxFault(text); fault != nil {
		s.text.Advance(offset)
		if err != nil && offset >= size-1 {
			return "", 0, err
		}
		return "", 0, fault
	}
	raw, line = string(text), s.text.Line()
	s.text.Advance(size)
	return raw, line, nil
}

// measure returns the size of the value that starts the window, by its brackets and quotes alone.
func (s scanner) measure() (int, error) {
	depth, quoted, escaped := 0, false, false
	for at := 0; ; {
		for window := s.text.Window(); at < len(window); at++ {
			switch char := window[at]; {
			case escaped:
				escaped = false
			case quoted:
				escaped, quoted = char == '\\', char != '"'
				if !quoted && depth == 0 || char == '\n' {
					return at + 1, nil
				}
			case char == '"':
				quoted = true
			case char == '{' || char == '[':
				if depth++; depth > textio.MaxDepth {
					return 0, textio.ErrTooDeep
				}
			case depth == 0 && endsWord(char):
				return at, nil
			case char == '}' || char == ']':
				if depth--; depth == 0 {
					return at + 1, nil
				}
			}
		}
		if err := s.text.Widen(at); errors.Is(err, io.EOF) {
			return at, errCut
		} else if err != nil {
			return 0, err
		}
	}
}

// skip checks and passes over a value of any size.
func (s scanner) skip(depth int) error {
	opener, err := s.peekInside()
	if err != nil {
		return err
	}
	if opener != '{' && opener != '[' {
		_, _, err := s.value()
		return err
	}
	if depth >= textio.MaxDepth {
		return textio.ErrTooDeep
	}
	s.text.Advance(1)
	closer := byte(']')
	if opener == '{' {
		closer = '}'
	}
	for first := true; ; first = false {
		if more, err := s.more(closer, first); !more {
			return err
		}
		if opener == '{' {
			if _, err := s.key(); err != nil {
				return err
			}
		}
		if err := s.skip(depth + 1); err != nil {
			return err
		}
	}
}

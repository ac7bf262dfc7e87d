package server

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// answer is what a request line sends.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (c codec) checkAnswer(mapped *entry.Entry) error {
	_, err := c.answerOf(mapped)
	return err
}

// answerOf turns what a respond step mapped, or nil, into an answer.
func (c codec) answerOf(mapped *entry.Entry) (a answer, err error) {
	body := partOf(mapped, "body")
	if a.header, err = headerOf(partOf(mapped, "headers")); err != nil {
		return a, err
	}
	a.status = http.StatusOK
	if status := mapped.String("status"); status != "" {
		if a.status, err = strconv.Atoi(status); err != nil || a.status < 200 || a.status > 599 {
			return a, errors.New("status must be a number from 200 to 599")
		}
	} else if body.Kind() == entry.KindNull {
		a.status = http.StatusNoContent
	}
	if body.Kind() != entry.KindNull && a.status != http.StatusNoContent && a.status != http.StatusNotModified {
		a.body, err = c.encode(body, a.header)
	}
	return a, err
}

// partOf returns the headers or the body, which a map gives whole, or item by item as "body.id".
func partOf(mapped *entry.Entry, part string) entry.Value {
	var items *entry.Entry
	for name, value := range mapped.All() {
		if owner, item, dotted := strings.Cut(name, "."); dotted && strings.EqualFold(owner, part) {
			if items == nil {
				items = entry.New()
			}
			items.Set(item, value)
		}
	}
	if items != nil {
		return entry.Nested(items)
	}
	return mapped.Get(part)
}

func headerOf(headers entry.Value) (http.Header, error) {
	if !headers.IsNull() && headers.Entry() == nil {
		return nil, errors.New("headers must be names with their values")
	}
	header := http.Header{}
	for name, values := range headers.Entry().All() {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("headers has a name that HTTP does not allow")
		}
		// These say where the answer ends, which is the server's to say.
		if slices.Contains([]string{"Content-Length", "Transfer-Encoding", "Connection", "Trailer", "Upgrade"}, http.CanonicalHeaderKey(name)) {
			continue
		}
		for value := range values.Values() {
			header.Add(name, strings.Map(spaceForControl, value.String()))
		}
	}
	return header, nil
}

func spaceForControl(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}

// encode writes a body as its Content-Type says, and sets that if the line has not.
func (c codec) encode(body entry.Value, header http.Header) ([]byte, error) {
	named := header.Get("Content-Type")
	switch {
	case body.Kind() == entry.KindText:
		header.Set("Content-Type", cmp.Or(named, textType+"; charset=utf-8"))
		return body.Bytes(), nil
	case body.Kind() == entry.KindBytes:
		header.Set("Content-Type", cmp.Or(named, bytesType))
		return body.Bytes(), nil
	case named == "":
		header.Set("Content-Type", jsonType)
		return append(body.AppendJSON(nil), '\n'), nil
	}
	mediaType, err := mediaTypeOf(header)
	if err != nil {
		return nil, err
	}
	switch parser := c.parserFor(mediaType); {
	case mediaType == textType:
		return []byte(body.String()), nil
	case parser == nil:
		return nil, errors.New("no parser writes that Content-Type, so body must be text or bytes")
	case parser.MediaType() == jsonType:
		return append(body.AppendJSON(nil), '\n'), nil
	default:
		return write(parser, body)
	}
}

func write(parser parsers.Parser, entries entry.Value) ([]byte, error) {
	var out bytes.Buffer
	writer, err := parser.NewWriter(&out, parsers.WriteOptions{Single: entries.Kind() != entry.KindList})
	if err != nil {
		return nil, err
	}
	for value := range entries.Values() {
		if value.Entry() == nil {
			err = fmt.Errorf("in this format body must be entries, and it has a value of type %s", value.Kind())
		} else {
			err = writer.Write(value.Entry())
		}
		if err != nil {
			break
		}
	}
	err = cmp.Or(err, writer.Close())
	return out.Bytes(), err
}

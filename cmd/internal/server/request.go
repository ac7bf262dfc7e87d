package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
	"github.com/loopline/loopline/parsers/xmlparser"
)

const (
	jsonType  = "application/json"
	formType  = "application/x-www-form-urlencoded"
	textType  = "text/plain"
	bytesType = "application/octet-stream"
)

// workOf returns a request as the entry of its cycle.
func (s *requestServer) workOf(w http.ResponseWriter, r *http.Request) (*entry.Entry, error) {
	query, err := parseQuery(r.URL.RawQuery, "query")
	if err != nil {
		return nil, err
	}
	data, err := s.io.readBody(w, r)
	if err != nil {
		return nil, err
	}
	body, err := s.codec.parseBody(r.Header, data)
	if err != nil {
		return nil, err
	}
	headers := nested(r.Header, "Authorization", "Proxy-Authorization")
	return entry.New().Set("query", nested(query)).Set("headers", headers).Set("body", body), nil
}

func parseQuery(text, part string) (url.Values, error) {
	values, err := url.ParseQuery(text)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the %s is malformed: %v", part, err)
	}
	for name, texts := range values {
		if !utf8.ValidString(name) || slices.ContainsFunc(texts, func(text string) bool { return !utf8.ValidString(text) }) {
			return nil, refuse(http.StatusBadRequest, "the %s is not UTF-8 at %q", part, name)
		}
	}
	return values, nil
}

// nested returns headers or parameters as an entry, in the order of their names.
func nested(fields map[string][]string, except ...string) entry.Value {
	e := entry.New()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch texts := fields[name]; {
		case slices.Contains(except, name):
		case len(texts) == 1:
			e.Append(name, entry.Text(texts[0]))
		default:
			values := make([]entry.Value, len(texts))
			for i, text := range texts {
				values[i] = entry.Text(text)
			}
			e.Append(name, entry.List(values...))
		}
	}
	return entry.Nested(e)
}

// codec reads the bodies of requests and writes those of answers, with the registry's parsers.
type codec struct{ parsers map[string]parsers.Parser }

func (c codec) parseBody(header http.Header, data []byte) (entry.Value, error) {
	if len(data) == 0 {
		return entry.Value{}, nil
	}
	mediaType, err := mediaTypeOf(header)
	if err != nil {
		return entry.Value{}, refuse(http.StatusUnsupportedMediaType, "%v", err)
	}
	// curl -d calls anything a form.
	if start := bytes.TrimSpace(data); mediaType == formType && (bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))) {
		mediaType = jsonType
	}
	switch mediaType {
	case formType:
		values, err := parseQuery(string(data), "body")
		return nested(values), err
	case bytesType:
		return entry.Bytes(data), nil
	case textType:
		if !utf8.Valid(data) {
			return entry.Value{}, refuse(http.StatusBadRequest, "the body is not UTF-8")
		}
		return entry.Text(string(data)), nil
	}
	parser := c.parserFor(mediaType)
	if parser == nil {
		return entry.Value{}, refuse(http.StatusUnsupportedMediaType, "no parser reads %s; send %s", mediaType, jsonType)
	}
	value, err := parse(parser, data)
	if err != nil && parser.MediaType() == jsonType && json.Valid(data) {
		// The parser gives only objects, so any other JSON is read as the attribute of one.
		if wrapped, err := parse(parser, slices.Concat([]byte(`{"body":`), data, []byte("}"))); err == nil {
			return wrapped.Entry().Get("body"), nil
		}
	}
	if xml, ok := parser.(xmlparser.Config); ok && err != nil {
		// A caller cannot set record, so a document that is no list, such as one order, is one entry.
		xml.Single = true
		value, err = parse(xml, data)
		value = value.At(0)
	}
	if err != nil {
		return entry.Value{}, refuse(http.StatusBadRequest, "the body is malformed: %v", err)
	}
	return value, nil
}

func mediaTypeOf(header http.Header) (string, error) {
	if coding := header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return "", fmt.Errorf("the Content-Encoding %s is not read; send the body as it is", coding)
	}
	if header.Get("Content-Type") == "" {
		return jsonType, nil
	}
	mediaType, parameters, err := mime.ParseMediaType(header.Get("Content-Type"))
	if err != nil {
		return "", errors.New("the Content-Type is malformed")
	}
	if charset := strings.ToLower(parameters["charset"]); !slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, charset) {
		return "", fmt.Errorf("the charset %s is not used here; use UTF-8", charset)
	}
	return mediaType, nil
}

// webParser is a parser that knows its name in HTTP.
type webParser interface {
	parsers.Parser
	MediaType() string
}

// parserFor returns the registry's parser for a media type, or nil.
func (c codec) parserFor(mediaType string) webParser {
	general := mediaType
	if _, suffix, ok := strings.Cut(mediaType, "+"); ok {
		general = "application/" + suffix
	} else if mediaType == "text/xml" {
		general = "application/xml"
	}
	names := slices.Sorted(maps.Keys(c.parsers))
	for _, wanted := range []string{mediaType, general} {
		for _, name := range names {
			if parser, ok := c.parsers[name].(webParser); ok && parser.MediaType() == wanted {
				return parser
			}
		}
	}
	return nil
}

// parse returns a whole document: one entry if the format says that it is one, and else a list.
func parse(parser parsers.Parser, data []byte) (entry.Value, error) {
	reader, err := parser.NewReader(bytes.NewReader(data))
	if err != nil {
		return entry.Value{}, err
	}
	if closer, ok := reader.(io.Closer); ok {
		defer closer.Close()
	}
	var values []entry.Value
	for {
		e, line, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return entry.Value{}, fmt.Errorf("line %d: %w", line, err)
		}
		values = append(values, entry.Nested(e))
	}
	if listed, ok := reader.(interface{ IsList() bool }); ok && !listed.IsList() && len(values) == 1 {
		return values[0], nil
	}
	return entry.Array(values...), nil
}

package httpconn

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/parsers"
)

// document is a parsed answer.
type document struct {
	items   []item
	columns []string
	isList  bool // and not one entry by itself
}

// item is an entry or a bad record.
type item struct {
	entry *entry.Entry
	line  int
	bad   error
}

func (c Config) mediaType() string {
	if typed, ok := c.Parser.(parsers.MediaTyper); ok {
		return typed.MediaType()
	}
	return ""
}

// parserFor returns the parser with an answer's charset as its encoding, unless it names one. JSON is UTF-8 whatever
// its label (RFC 8259), and a label such as "binary" names no encoding.
func (c *conn) parserFor(got *httpclient.Answer) parsers.Parser {
	parser := c.config.Parser
	if strings.Contains(c.config.mediaType(), "json") || settings.TextOf(parser, "encoding") != "" {
		return parser
	}
	_, params, _ := mime.ParseMediaType(got.Header.Get("Content-Type"))
	if params["charset"] == "" {
		return parser
	}
	labelled, err := settings.With(parser, "encoding", entry.Text(params["charset"]))
	if err != nil || len(settings.Check(labelled, nil)) > 0 {
		return parser
	}
	return labelled
}

// newReader starts parsing an answer's body.
func (c *conn) newReader(got *httpclient.Answer, body io.Reader) (parsers.Reader, error) {
	return rows.Adapt(c.parserFor(got), parsers.ReadOptions{Used: rows.Used(c.env)}).NewReader(body)
}

// readEnvelope returns what stands beside the list in a JSON answer. For other formats it reads nothing.
func (c *conn) readEnvelope(body io.Reader) (envelope, error) {
	if paging := c.config.Paging; c.config.mediaType() != "application/json" && paging.Cursor == "" && paging.totalPath() == "" {
		return nil, nil
	}
	record := strings.ToLower(settings.TextOf(c.config.Parser, "record"))
	r := envelopeReader{list: record[strings.LastIndex(record, ".")+1:], limit: c.client.MaxBodySize()}
	return r.read(body)
}

// hintsOf returns what an answer says about the rest of its list.
func (c *conn) hintsOf(got *httpclient.Answer, body envelope) (pageHints, error) {
	return readHints(got, body, settings.TextOf(c.config.Parser, "record"), c.config.Paging)
}

func (c *conn) parse(r *httpclient.Request, got *httpclient.Answer) (document, error) {
	var doc document
	if got.Status == http.StatusNoContent {
		return doc, nil
	}
	reader, err := c.newReader(got, bytes.NewReader(got.Data))
	if err != nil {
		return doc, err
	}
	if closer, ok := reader.(io.Closer); ok {
		defer closer.Close()
	}
	for {
		e, line, err := reader.Read()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
			break
		}
		if _, bad := errors.AsType[*parsers.BadRecord](err); err != nil && !bad {
			return doc, c.unreadable(r, got, line, err)
		}
		doc.items = append(doc.items, item{e, line, err})
	}
	listed, ok := reader.(parsers.Lister)
	doc.columns, doc.isList = rows.Columns(reader), len(doc.items) != 1 || ok && listed.IsList()
	return doc, nil
}

func (c *conn) unreadable(r *httpclient.Request, got *httpclient.Answer, line int, cause error) error {
	return r.Fault(fmt.Errorf("the answer (%d, %q) does not suit the parser: line %d: %s; it starts %q",
		got.Status, got.Header.Get("Content-Type"), line, c.client.Hide(cause.Error(), r), c.client.Excerpt(got.Data, r)))
}

// parseAll is for an answer that counts only as a whole.
func (c *conn) parseAll(r *httpclient.Request, got *httpclient.Answer) (entries []*entry.Entry, isList bool, err error) {
	doc, err := c.parse(r, got)
	if err != nil {
		return nil, false, err
	}
	for _, item := range doc.items {
		if item.bad != nil {
			return nil, false, c.unreadable(r, got, item.line, item.bad)
		}
		entries = append(entries, item.entry)
	}
	return entries, doc.isList, nil
}

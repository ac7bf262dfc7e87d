package fileconn

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// errEnded is from a target whose document has ended. A server keeps connections from one document to the next.
var errEnded = errors.New("the output is already closed")

type target interface {
	write(e *entry.Entry) error
}

func (c *conn) enlist() (err error) {
	if c.config.writesStream() {
		c.target, err = c.enlistStream()
		return err
	}
	all, err := connector.Share(c.env, "file outputs", func() (*outputs, error) { return newOutputs(c.env.Logger), nil })
	if err == nil {
		c.target, err = all.enlist(c.config, c.env)
	}
	return err
}

func (c *conn) Apply(_ context.Context, change connector.Change) (connector.Record, error) {
	if c.target == nil || change.Operation != entry.Add {
		return connector.Record{}, errors.New("a file can only be added to, by a connection opened for that")
	}
	err := c.target.write(change.Entry)
	if errors.Is(err, errEnded) {
		if err = c.enlist(); err == nil {
			err = c.target.write(change.Entry)
		}
	}
	if err != nil || !change.Reply {
		return connector.Record{}, err
	}
	return connector.Record{Entry: change.Entry.Clone()}, nil
}

// columnSet gathers the names that the steps which share a document write.
type columnSet struct {
	names   []string
	unknown bool
}

func (s *columnSet) add(attributes []string) {
	if s.unknown = s.unknown || attributes == nil || slices.Contains(attributes, "*"); s.unknown {
		s.names = nil
		return
	}
	for _, name := range attributes {
		if !slices.ContainsFunc(s.names, func(known string) bool { return strings.EqualFold(known, name) }) {
			s.names = append(s.names, name)
		}
	}
}

// stream is a document on standard output or on a program's writer.
type stream struct {
	mu      sync.Mutex
	parser  parsers.Parser
	columns columnSet
	out     struct{ io.Writer } // can be cut off after the parser has it
	zip     *gzip.Writer
	shared  bool // others print there too, so nothing may wait in a buffer
	writer  parsers.Writer
	ended   bool
	outcome *outcome
}

// outcome learns whether the run ended well. A stream is not itself a Publisher, since it outlasts a server's requests.
type outcome struct{ good atomic.Bool }

func (*outcome) Pending() bool { return false }

func (*outcome) Prepare(context.Context) error { return nil }

func (o *outcome) Publish(context.Context) error {
	o.good.Store(true)
	return nil
}

func (*outcome) Close() error { return nil }

func (c *conn) enlistStream() (*stream, error) {
	out := c.config.Writer
	if out == nil {
		out = c.env.Stdout
	}
	if out == nil {
		return nil, errors.New("filePath: this run has no standard output")
	}
	ending, err := connector.Share(c.env, "file outcome", func() (*outcome, error) { return &outcome{}, nil })
	if err != nil {
		return nil, err
	}
	name := standardStream
	if c.config.Writer != nil {
		name = identity(out)
	}
	s, err := connector.Share(c.env, fmt.Sprintf("file stream %s %#v", name, c.config.Parser), func() (*stream, error) {
		s := &stream{parser: c.config.Parser, outcome: ending, shared: c.config.Writer == nil}
		s.out.Writer = out
		if c.config.isGzip() {
			s.zip = gzip.NewWriter(out)
			s.out.Writer = s.zip
		}
		return s, nil
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.columns.add(c.env.Attributes)
	return s, nil
}

func (s *stream) start() error {
	if s.writer != nil {
		return nil
	}
	writer, err := s.parser.NewWriter(&s.out, parsers.WriteOptions{Columns: s.columns.names})
	if err == nil {
		s.writer = writer
	}
	return err
}

func (s *stream) write(e *entry.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errEnded
	}
	if err := s.start(); err != nil {
		return err
	}
	if err := s.writer.Write(e); err != nil || !s.shared {
		return err
	}
	return s.writer.Flush()
}

func (s *stream) Flush(context.Context, bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flush()
}

func (s *stream) flush() error {
	if s.writer == nil || s.ended {
		return nil
	}
	if err := s.writer.Flush(); err != nil || s.zip == nil {
		return err
	}
	return s.zip.Flush()
}

// Close ends the document, unless the run failed: its reader must not take a part for the whole.
func (s *stream) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.ended = true }()
	switch good := s.outcome.good.Load(); {
	case s.ended, !good && s.writer == nil:
		return nil
	case !good:
		err := s.flush()
		s.out.Writer = io.Discard
		return errors.Join(err, s.writer.Close())
	}
	if s.shared {
		s.columns.names = nil // a run with no news prints no header
	}
	if err := s.start(); err != nil {
		return err
	}
	if err := s.writer.Close(); err != nil || s.zip == nil {
		return err
	}
	return s.zip.Close()
}

package fileconn

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// stream is a document on standard output or on a program's writer, or a further part of one.
type stream struct {
	*outlet
	parser  parsers.Parser
	staging staging
	out     struct{ io.Writer } // can be cut off after the parser has it
	zip     *gzip.Writer
	message io.WriteCloser // encrypts
	shared  bool           // others print there too, so nothing may wait in a buffer
	writer  parsers.Writer
	ended   bool
	outcome *outcome
	// whole is the document that this is a further part of, as a workbook's second sheet is, or nil.
	whole *stream
}

// outlet is one writer of a run. Its lock guards all the streams on it.
type outlet struct {
	mu      sync.Mutex
	streams []*stream
}

func (*outlet) Close() error { return nil }

// guardedWriter makes a panic an error of the write. Rows are written after their step has ended, so the engine would blame another.
type guardedWriter struct{ to io.Writer }

func (w guardedWriter) Write(p []byte) (n int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the writer panicked: %v", cause)
		}
	}()
	return w.to.Write(p)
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

func (c *conn) registerStream(keys Keyring) (*stream, error) {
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
	to, err := connector.Share(c.env, "file streams on "+name, func() (*outlet, error) { return &outlet{}, nil })
	if err != nil {
		return nil, err
	}
	s, err := connector.Share(c.env, fmt.Sprintf("file stream %s %#v", name, c.config.Parser), func() (*stream, error) {
		s := &stream{outlet: to, parser: c.config.Parser, outcome: ending, shared: c.config.Writer == nil}
		s.staging.newProbe = s.newProbe
		return s, s.join(c.config, guardedWriter{out}, keys)
	})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if (keys == nil) != (cmp.Or(s.whole, s).message == nil) {
		return nil, errors.New("pgp: steps that write one document must all encrypt it, or none")
	}
	s.staging.declared.add(c.env.Attributes)
	return s, nil
}

// join puts a new stream on its outlet, as a further part of a document that is there or else as a document of its own.
func (s *stream) join(config Config, out io.Writer, keys Keyring) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if parted, ok := s.parser.(parsers.PartWriter); ok {
		if err := parted.CheckPartName(); err != nil {
			return err
		}
		for _, other := range s.streams {
			if isOtherPart(other.parser, s.parser) {
				s.whole = cmp.Or(s.whole, other)
			} else if reflect.TypeOf(other.parser) == reflect.TypeOf(s.parser) {
				return conflict(cmp.Or(config.FilePath, "the output"), other.parser, s.parser)
			}
		}
	}
	if s.whole == nil {
		if keys != nil {
			if s.message, err = keys.Encrypt(out, isArmoured(config.FilePath)); err != nil {
				return err
			}
			out = s.message
		}
		s.out.Writer = out
		if config.isGzip() {
			s.zip = gzip.NewWriter(out)
			s.out.Writer = s.zip
		}
	}
	s.streams = append(s.streams, s)
	return nil
}

func (s *stream) newProbe(columns []string) (parsers.Writer, error) {
	return s.parser.NewWriter(io.Discard, parsers.WriteOptions{Columns: columns})
}

func (s *stream) start() error {
	if s.writer != nil {
		return nil
	}
	if s.whole != nil {
		return s.whole.startParts(s)
	}
	writer, err := s.parser.NewWriter(&s.out, parsers.WriteOptions{Columns: s.staging.columns()})
	if err == nil {
		s.writer = writer
	}
	return err
}

// startParts starts a document and its parts up to that one, or all of them, so that they stand in the order of their steps.
func (s *stream) startParts(last *stream) error {
	if err := s.start(); err != nil {
		return err
	}
	for _, p := range s.streams {
		if p.whole == s && p.writer == nil {
			writer, err := p.parser.(parsers.PartWriter).AddPart(s.writer, parsers.WriteOptions{Columns: p.staging.columns()})
			if err != nil {
				return err
			}
			p.writer = writer
		}
		if p == last {
			break
		}
	}
	return nil
}

func (s *stream) stage(e *entry.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errEnded
	}
	return s.staging.stage(e, s.writer)
}

func (s *stream) add(e *entry.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errEnded
	}
	return s.staging.add(e, s.writer, s.write)
}

func (s *stream) Write(e *entry.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errEnded
	}
	return s.staging.release(e, s.write)
}

func (s *stream) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staging.drop()
}

func (s *stream) write(e *entry.Entry) error {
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
	s.staging.closeProbe()
	switch good := s.outcome.good.Load(); {
	case s.ended, s.whole != nil, !good && s.writer == nil:
		return nil
	case !good:
		err := s.flush()
		s.out.Writer = io.Discard
		return errors.Join(err, s.writer.Close())
	}
	if s.shared {
		s.staging.declared.names = nil // a run with no news prints no header
	}
	if err := s.startParts(nil); err != nil {
		return err
	}
	err := s.writer.Close()
	if err == nil && s.zip != nil {
		err = s.zip.Close()
	}
	if err == nil && s.message != nil {
		err = s.message.Close()
	}
	return err
}

package fileconn

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

// stream is a document on standard output or on a program's writer.
type stream struct {
	mu      sync.Mutex
	parser  parsers.Parser
	staging staging
	out     struct{ io.Writer } // can be cut off after the parser has it
	zip     *gzip.Writer
	message io.WriteCloser // encrypts
	shared  bool           // others print there too, so nothing may wait in a buffer
	writer  parsers.Writer
	ended   bool
	outcome *outcome
	// siblings counts the documents on the same writer, this one included.
	siblings *streamCount
}

type streamCount struct{ atomic.Int32 }

func (*streamCount) Close() error { return nil }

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
	siblings, err := connector.Share(c.env, "file streams on "+name, func() (*streamCount, error) { return &streamCount{}, nil })
	if err != nil {
		return nil, err
	}
	s, err := connector.Share(c.env, fmt.Sprintf("file stream %s %#v", name, c.config.Parser), func() (*stream, error) {
		s := &stream{parser: c.config.Parser, outcome: ending, shared: c.config.Writer == nil, siblings: siblings}
		if keys != nil {
			if s.message, err = keys.Encrypt(out, isArmoured(c.config.FilePath)); err != nil {
				return nil, err
			}
			out = s.message
		}
		siblings.Add(1)
		s.out.Writer, s.staging.newProbe = out, s.newProbe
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
	s.staging.declared.add(c.env.Attributes)
	return s, nil
}

func (s *stream) newProbe(columns []string) (parsers.Writer, error) {
	return s.parser.NewWriter(io.Discard, parsers.WriteOptions{Columns: columns})
}

func (s *stream) start() error {
	if s.writer != nil {
		return nil
	}
	writer, err := s.parser.NewWriter(&s.out, parsers.WriteOptions{Columns: s.staging.columns()})
	if err == nil {
		s.writer = writer
	}
	return err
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
	case s.ended, !good && s.writer == nil:
		return nil
	case !good:
		err := s.flush()
		s.out.Writer = io.Discard
		return errors.Join(err, s.writer.Close())
	}
	if s.shared {
		s.staging.declared.names = nil // a run with no news prints no header
	}
	if err := s.start(); err != nil {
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

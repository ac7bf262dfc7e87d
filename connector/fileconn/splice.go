package fileconn

import (
	"errors"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/parsers"
)

var _ ability.Splicer = (*conn)(nil)

// splicing is a target that may take records which were encoded beforehand.
type splicing interface {
	ability.Document
	// splices reports whether the methods of a Document may be used.
	splices() bool
}

func (c *conn) Document() ability.Document {
	if document, ok := c.target.(splicing); ok && document.splices() {
		return document
	}
	return nil
}

// splices is false until the first entry is written, since that settles the columns.
func (s *staging) splices(own parsers.Writer) bool {
	_, isSplicer := own.(parsers.Splicer)
	return isSplicer && s.written > 0
}

func (s fileSink) splices() bool {
	s.file.all.mu.Lock()
	defer s.file.all.mu.Unlock()
	return s.file.staging.splices(s.file.writer) && s.checkOpen() == nil
}

func (s fileSink) NewEncoder() parsers.Encoder {
	s.file.all.mu.Lock()
	defer s.file.all.mu.Unlock()
	if splicer, ok := s.file.writer.(parsers.Splicer); ok {
		if encoder := splicer.NewEncoder(); encoder != nil {
			return noSecretEncoder{encoder}
		}
	}
	return nil
}

// noSecretEncoder refuses an entry with a secret, since the file may first have to be made private.
type noSecretEncoder struct{ parsers.Encoder }

var errSecret = errors.New("the entry has a secret")

func (o noSecretEncoder) Append(records []byte, e *entry.Entry) ([]byte, error) {
	if redact.HasSecret(e) {
		return nil, errSecret
	}
	return o.Encoder.Append(records, e)
}

func (s fileSink) Splice(records []byte, count int) error {
	f := s.file
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	if err := s.checkOpen(); err != nil {
		return err
	}
	if err := f.all.touch(f); err != nil {
		return err
	}
	f.staging.written += count
	if err := f.writer.(parsers.Splicer).Splice(records); err != nil || f.chunk.Len() < chunkSize {
		return err
	}
	return f.flush()
}

// splices is false beside another document on the same writer, as their records must stay in the order of their writes.
func (s *stream) splices() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.staging.splices(s.writer) && !s.ended && len(s.streams) == 1
}

func (s *stream) NewEncoder() parsers.Encoder {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writer.(parsers.Splicer).NewEncoder()
}

func (s *stream) Splice(records []byte, count int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return errEnded
	}
	s.staging.written += count
	if err := s.writer.(parsers.Splicer).Splice(records); err != nil || !s.shared {
		return err
	}
	return s.writer.Flush()
}

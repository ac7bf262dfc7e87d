// Package redact keeps secrets out of errors, logs and reports.
package redact

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/entry"
)

// Mask stands in for a secret.
const Mask = "********"

const (
	// Hiding every occurrence of a shorter text would garble messages, and give it away.
	shortest = 4
	// A run whose params give each entry a token of its own remembers the latest ones.
	remembered = 1000
)

// Secrets is a set of texts to hide. The zero Secrets is empty, and safe for concurrent use.
type Secrets struct {
	mu            sync.RWMutex
	fixed, recent []string
	longestFirst  []string
}

// Add adds texts. Those of the first call are never forgotten.
func (s *Secrets) Add(texts ...string) {
	if len(texts) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	list := &s.recent
	if s.longestFirst == nil {
		list = &s.fixed
	}
	before := len(*list)
	for _, text := range texts {
		if len(text) >= shortest && !slices.Contains(s.longestFirst, text) {
			*list = append(*list, text)
		}
	}
	if len(*list) > before {
		s.recent = s.recent[max(0, len(s.recent)-remembered):]
		s.longestFirst = slices.Concat(s.fixed, s.recent)
		slices.SortFunc(s.longestFirst, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
}

// AddCredentials adds the texts of the entries' attributes whose names say that they are credentials.
func (s *Secrets) AddCredentials(entries ...*entry.Entry) {
	for _, e := range entries {
		for name, values := range e.All() {
			for value := range values.Values() {
				if value.Kind() == entry.KindNested {
					s.AddCredentials(value.Entry())
				} else if value.Kind() == entry.KindText && isCredential(name) {
					s.Add(value.String())
				}
			}
		}
	}
}

// Text returns text without the secrets.
func (s *Secrets) Text(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, secret := range s.longestFirst {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	return text
}

// Attribute returns an attribute's values as they may be shown: without the secrets, and not at all if its name says that it
// is a credential.
func (s *Secrets) Attribute(name string, value entry.Value) entry.Value {
	switch {
	case value.IsEmpty():
		return value
	case isCredential(name) && value.Kind() != entry.KindNested:
		return entry.Text(Mask)
	case value.Kind() == entry.KindText:
		return entry.Text(s.Text(value.String()))
	case value.Kind() == entry.KindList:
		var shown []entry.Value
		for item := range value.Values() {
			shown = append(shown, s.Attribute(name, item))
		}
		return entry.List(shown...)
	case value.Kind() == entry.KindNested:
		shown := entry.New()
		for name, value := range value.Entry().All() {
			shown.Set(name, s.Attribute(name, value))
		}
		return entry.Nested(shown)
	default:
		return value
	}
}

func isCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"password", "passwd", "pwd", "secret", "token", "authorization", "cookie"}, func(word string) bool {
		return strings.HasSuffix(name, word)
	})
}

// Error returns an error that wraps err, and whose message has no secrets.
func (s *Secrets) Error(err error) error {
	if err == nil {
		return nil
	}
	if message := s.Text(err.Error()); message != err.Error() {
		return hiddenError{message, err}
	}
	return err
}

type hiddenError struct {
	message string
	cause   error
}

func (e hiddenError) Error() string { return e.message }
func (e hiddenError) Unwrap() error { return e.cause }

// Handler returns a handler that hides the secrets before it passes a record to next.
func (s *Secrets) Handler(next slog.Handler) slog.Handler { return handler{next, s} }

type handler struct {
	slog.Handler
	secrets *Secrets
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	shown := slog.NewRecord(record.Time, record.Level, h.secrets.Text(record.Message), record.PC)
	for attr := range record.Attrs {
		shown.AddAttrs(h.attr(attr))
	}
	return h.Handler.Handle(ctx, shown)
}

func (h handler) attr(attr slog.Attr) slog.Attr {
	text := attr.Value.Resolve().String()
	if shown := h.secrets.Text(text); shown != text {
		return slog.String(attr.Key, shown)
	}
	return attr
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	shown := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		shown[i] = h.attr(attr)
	}
	return handler{h.Handler.WithAttrs(shown), h.secrets}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.secrets}
}

package redact_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
)

func TestSecretsAreHidden(t *testing.T) {
	var secrets redact.Secrets
	secrets.Add("sesame", "sesame-seed", "ab")
	for i := range 2000 {
		secrets.Add(fmt.Sprint("token-", i, "."))
	}
	var log strings.Builder
	slog.New(secrets.Handler(slog.NewTextHandler(&log, nil))).With("a", "sesame").Info("sesame", "b", errors.New("sesame"))
	err := secrets.Error(fmt.Errorf("sesame: %w", fs.ErrNotExist))
	nested := entry.Nested(entry.New().Set("userPassword", entry.Text("x")).Set("notes", entry.List(entry.Text("a sesame"), entry.Int(1))))
	for got, want := range map[string]string{
		secrets.Text("sesame-seed ab token-1999."):      "******** ab ********",
		strings.SplitN(log.String(), " ", 3)[2]:         "msg=******** a=******** b=********\n",
		fmt.Sprint(err, errors.Is(err, fs.ErrNotExist)): "********: file does not exist true",
		secrets.Attribute("person", nested).String():    `{"userPassword":"********","notes":["a ********",1]}`,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

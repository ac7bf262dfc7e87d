package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// console is the two output streams, which share a screen with the progress bar.
type console struct {
	out, err *stream

	// screen guards bar, and all writing to a terminal.
	screen sync.Mutex
	bar    *progressBar
	// midLine is set while the last write to the terminal left a line open, which a bar would overwrite.
	midLine bool

	// outFailed is closed once a write to standard output has failed with outErr.
	outFailed chan struct{}
	outErr    error
	failOnce  sync.Once
}

// stream is one output stream. It may be written from any goroutine.
type stream struct {
	console          *console
	mu               *sync.Mutex
	raw              io.Writer
	terminal, colour bool
}

func newConsole(stdout, stderr io.Writer) *console {
	c := &console{outFailed: make(chan struct{})}
	c.out, c.err = c.newStream(stdout), c.newStream(stderr)
	return c
}

func (c *console) newStream(raw io.Writer) *stream {
	s := &stream{console: c, raw: raw, mu: new(sync.Mutex)}
	if file, ok := raw.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.mu, s.terminal, s.colour = &c.screen, true, os.Getenv("NO_COLOR") == ""
	}
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	c := s.console
	if s == c.err && c.pipeClosed() {
		return len(p), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.terminal && len(p) > 0 {
		c.bar.clear()
		c.midLine = p[len(p)-1] != '\n'
	}
	n, err := s.raw.Write(p)
	if err != nil && s == c.out {
		err = fmt.Errorf("cannot write to standard output: %w", err)
		c.failOnce.Do(func() {
			c.outErr = err
			close(c.outFailed)
		})
	}
	return n, err
}

// printf leaves its error to [console.outputError].
func (s *stream) printf(format string, args ...any) { fmt.Fprintf(s, format, args...) }

// outputError returns the first error in writing to standard output.
func (c *console) outputError() error {
	select {
	case <-c.outFailed:
		return c.outErr
	default:
		return nil
	}
}

// pipeClosed reports whether the reader of standard output has gone, as head does when it has enough.
func (c *console) pipeClosed() bool {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	err := c.outputError()
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData))
}

// style is a terminal's code for a look.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s *stream) paint(look style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + "\x1b[0m"
}

// printable escapes what would move the cursor, colour the screen or turn the text around, so that data cannot pass
// for the command's own output.
func printable(text string) string {
	unsafe := func(r rune) bool {
		return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// printableLines keeps a message's line breaks, and indents after each.
func printableLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n    ")
}

// shortened cuts a text to so many characters, and marks the cut.
func shortened(text string, most int) string {
	if start := fmt.Sprintf("%.*s", most, text); start != text {
		return start + "..."
	}
	return text
}

// grouped returns a count with commas between the thousands.
func grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

package cli

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"time"
)

// textLog writes a log for people: the time, the level, the message as it is, and then the attributes.
type textLog struct {
	stream *stream
	level  slog.Level
	// attrs are those of the logger, already written, and prefix names the open groups.
	attrs, prefix string
}

func (t textLog) Enabled(_ context.Context, level slog.Level) bool { return level >= t.level }

func (t textLog) WithGroup(name string) slog.Handler {
	if name != "" {
		t.prefix += name + "."
	}
	return t
}

func (t textLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		t.attrs += formatAttr(t.prefix, attr)
	}
	return t
}

func (t textLog) Handle(_ context.Context, record slog.Record) error {
	attrs := t.attrs
	for attr := range record.Attrs {
		attrs += formatAttr(t.prefix, attr)
	}
	layout, look := time.RFC3339, faint
	if t.stream.terminal {
		layout = time.TimeOnly
	}
	switch {
	case record.Level >= slog.LevelError:
		look = red
	case record.Level >= slog.LevelWarn:
		look = yellow
	}
	paint := t.stream.paint
	t.stream.printf("%s %s %s%s\n", paint(faint, record.Time.Format(layout)), paint(look, record.Level.String()),
		printableLines(record.Message), paint(faint, attrs))
	return nil
}

func formatAttr(prefix string, attr slog.Attr) string {
	value := attr.Value.Resolve()
	if value.Kind() == slog.KindGroup {
		if attr.Key != "" {
			prefix += attr.Key + "."
		}
		var members strings.Builder
		for _, member := range value.Group() {
			members.WriteString(formatAttr(prefix, member))
		}
		return members.String()
	}
	if attr.Key == "" {
		return ""
	}
	text := value.String()
	if text == "" || strings.ContainsAny(text, ` ="`) {
		text = strconv.Quote(text)
	}
	return printable(" " + prefix + attr.Key + "=" + text)
}

package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/assemblyline/report"
)

// messages is what the command says on standard error. It follows --log-format and --log-level.
type messages struct {
	stream *stream
	logger *slog.Logger
	json   bool
	level  slog.Level
}

func (m *messages) addFlags(root *cobra.Command) {
	format := addChoice(root, "log-format", "how to write the log", "text", "text", "json")
	level := addChoice(root, "log-level", "the least that is logged", "info", "debug", "info", "warn", "error")
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		if err := m.level.UnmarshalText([]byte(level.value)); err != nil {
			return err
		}
		m.json = format.value == "json"
		m.logger = m.newLogger(m.level)
		return nil
	}
}

func (m *messages) newLogger(level slog.Level) *slog.Logger {
	if m.json {
		return slog.New(slog.NewJSONHandler(m.stream, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(textLog{stream: m.stream, level: level})
}

// printError shows an error whatever the log level is. Faults keep the form that editors can jump to.
func (m *messages) printError(err error) {
	faults, areFaults := errors.AsType[report.Faults](err)
	switch {
	case m.json && areFaults:
		for _, fault := range faults {
			m.logger.Error(fault.Message, "file", fault.File, "line", fault.Line, "column", fault.Column)
		}
	case m.json:
		m.logger.Error(err.Error())
	case areFaults:
		for _, fault := range faults {
			m.stream.printf("%s\n", printable(fault.String()))
		}
	default:
		m.stream.printf("%s %s\n", m.stream.paint(red, "loopline:"), printableLines(err.Error()))
	}
}

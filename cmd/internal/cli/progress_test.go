package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopline/loopline/assemblyline/report"
)

func TestTheProgressBarSharesTheScreenWithMessages(t *testing.T) {
	const erase = "\r\x1b[K"
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		c := newConsole(&screen, &screen)
		c.err.mu, c.err.terminal = &c.screen, true
		update, done := c.showProgress()
		drawn := func(progress report.Progress) string {
			screen.Reset()
			update(progress)
			return screen.String()
		}
		half := report.Progress{Cycles: 1200, Failed: 3, Fraction: 0.5}
		if got := drawn(half); got != "" {
			t.Errorf("a short run shows %q", got)
		}
		time.Sleep(time.Second)
		if got := drawn(half); !strings.Contains(got, "50%") || !strings.Contains(got, "1,200 cycles, 3 failed") {
			t.Errorf("half way, got %q", got)
		}

		screen.Reset()
		c.err.printf("an open line")
		if got := screen.String() + drawn(half); got != erase+"an open line" {
			t.Errorf("with a message, got %q", got)
		}
		c.err.printf("\n")

		drawn(report.Progress{Cycles: 2400, Fraction: 1})
		if got := drawn(report.Progress{Cycles: 2401, Fraction: 1}); !strings.Contains(got, "2,401 cycles") {
			t.Errorf("after the feed was read, got %q", got)
		}
		if got := drawn(report.Progress{Cycles: 1, Iterations: 7, Fraction: -1}); strings.Contains(got, "%") || !strings.Contains(got, "1 cycle, 7 iterations") {
			t.Errorf("for a feed of unknown size, got %q", got)
		}
		done()
		if !strings.HasSuffix(screen.String(), erase) {
			t.Errorf("the bar is left on the screen: %q", screen.String())
		}
	})
}

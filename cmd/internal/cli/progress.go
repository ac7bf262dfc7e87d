package cli

import (
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/loopline/loopline/assemblyline/report"
)

const (
	// quietStart keeps a short run from flashing a bar.
	quietStart = 300 * time.Millisecond
	barSteps   = 1000
)

// progressBar is a bar while the size of the feed is known, and else a spinner. The console's screen lock guards it.
type progressBar struct {
	bar          *progressbar.ProgressBar
	writer       io.Writer
	sized, shown bool
}

// showProgress returns the function that draws a run's progress, and the one that takes it off the screen.
func (c *console) showProgress() (update func(report.Progress), done func()) {
	started := time.Now()
	update = func(progress report.Progress) {
		c.screen.Lock()
		defer c.screen.Unlock()
		if c.midLine || time.Since(started) < quietStart {
			return
		}
		if sized := progress.Fraction >= 0; c.bar == nil || c.bar.sized != sized {
			c.bar.clear()
			c.bar = newProgressBar(c.err.raw, sized)
		}
		c.bar.draw(progress)
	}
	return update, func() {
		c.screen.Lock()
		defer c.screen.Unlock()
		c.bar.clear()
		c.bar = nil
	}
}

func newProgressBar(w io.Writer, sized bool) *progressBar {
	steps := -1
	if sized {
		steps = barSteps
	}
	return &progressBar{writer: w, sized: sized, bar: progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(24), progressbar.OptionShowDescriptionAtLineEnd(),
		progressbar.OptionSetPredictTime(sized), progressbar.OptionSpinnerType(14),
		progressbar.OptionSetSpinnerChangeInterval(0), // else it draws from a goroutine of its own
	)}
}

func (p *progressBar) draw(progress report.Progress) {
	parts := []string{counted(progress.Cycles, "cycle")}
	if progress.Iterations > 0 {
		parts = append(parts, counted(progress.Iterations, "iteration"))
	}
	if progress.Failed > 0 {
		parts = append(parts, grouped(progress.Failed)+" failed")
	}
	p.shown = true
	if p.sized {
		// A full bar would end itself, though the Flow may have much left to do.
		_ = p.bar.Set(min(int(progress.Fraction*barSteps), barSteps-1))
	}
	p.bar.Describe(strings.Join(parts, ", "))
}

func (p *progressBar) clear() {
	if p != nil && p.shown {
		p.shown = false
		_, _ = io.WriteString(p.writer, "\r\x1b[K")
	}
}

package main

import (
	"fmt"
	"path/filepath"

	"github.com/loopline/loopline/internal/testservers"
)

// mostSlowdown is how many times as long as the baseline a row may take.
const mostSlowdown = 1.1

// newRival returns a bench for the baseline. It has files and servers of its own, so neither build meets the other's state.
func (b *bench) newRival() (*bench, error) {
	binary, err := filepath.Abs(b.baseline)
	if err != nil {
		return nil, err
	}
	rival := &bench{
		options: b.options, ctx: b.ctx, log: b.log, module: b.module, dir: filepath.Join(b.dir, "baseline"), bin: b.bin,
		directories: map[int]*testservers.OpenLDAPServer{}, peopleWritten: map[int]bool{},
	}
	rival.loopline = binary
	return rival, nil
}

// rivalRuns is the baseline's part in one race. A nil one does nothing.
type rivalRuns struct {
	site    *site
	contest contest
	runs    []usage
}

func (b *bench) enterRival(r row, size int) *rivalRuns {
	s := b.rival.newSite(r.id, size)
	return &rivalRuns{site: s, contest: r.setUp(s)}
}

// turn runs the baseline, unless a long run has already shown it to be far slower.
func (r *rivalRuns) turn(ours []usage) {
	if r == nil || len(r.runs) > 0 && len(ours) > 0 && r.runs[0].wall > max(longRun, 3*ours[0].wall) {
		return
	}
	r.runs = r.site.turn(r.contest.loopline, r.runs)
}

func (r *rivalRuns) finish() (usage, error) {
	if r == nil {
		return usage{}, nil
	}
	r.site.do(r.contest.check)
	if err := r.site.close(); err != nil {
		return usage{}, fmt.Errorf("the baseline: %w", err)
	}
	return median(r.runs), nil
}

func (r row) judgeBaseline(ours, baseline usage) []string {
	var missed verdict
	ratio := ours.wall.Seconds() / baseline.wall.Seconds()
	missed.unless(ratio <= mostSlowdown, "time")
	return []string{
		"`" + r.id + "`", seconds(ours.wall), seconds(baseline.wall), fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("≤ %g×", mostSlowdown),
		fmt.Sprintf("%.2f×", ours.cpu.Seconds()/baseline.cpu.Seconds()), mebibytes(ours.peak) + ", " + mebibytes(baseline.peak), missed.String(),
	}
}

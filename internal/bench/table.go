package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Ten times the size may take this many times as long.
	mostTimeGrowth = 12
	// Memory counts as flat if ten times the size takes at most this many times as much. A short run ends
	// before the collector's heap has reached its steady size.
	mostMemoryGrowth = 1.5

	tableStart = "<!-- benchmark -->"
	tableEnd   = "<!-- end of benchmark -->"
)

// tableLine is a row's cells in the table. With a baseline, it has cells in that table too.
type tableLine struct {
	id, workload, time, comparison, targets, memory, growth string
	missed                                                  verdict
	baseline                                                []string
}

func (l tableLine) cells() []string {
	targets := l.targets
	if len(l.missed) > 0 {
		targets += " **missed: " + strings.Join(l.missed, ", ") + "**"
	}
	return []string{"`" + l.id + "`", l.workload, joinFigures(l.time, l.comparison), l.memory, l.growth, strings.TrimSpace(targets)}
}

// joinFigures leaves out those that a row does not have.
func joinFigures(figures ...string) string {
	return strings.Join(slices.DeleteFunc(figures, func(figure string) bool { return figure == "" }), ", ")
}

func (r row) judge(size int, loopline, peer usage) tableLine {
	l := tableLine{
		id: r.id, workload: strings.Replace(r.title, "%s", count(size), 1),
		time: seconds(loopline.wall), memory: fmt.Sprintf("%.0f", float64(loopline.peak)/(1<<20)),
	}
	ratio := loopline.wall.Seconds() / peer.wall.Seconds()
	switch {
	case r.atMost > 0:
		l.comparison, l.targets = fmt.Sprintf("%.2f× %s", ratio, r.beside), fmt.Sprintf("≤%g×", r.atMost)
		l.missed.unless(ratio <= r.atMost, "time")
	case r.speedUp > 0:
		l.comparison, l.targets = fmt.Sprintf("%.1f× as fast as %s", 1/ratio, r.beside), fmt.Sprintf("≥%g×", r.speedUp)
		l.missed.unless(1/ratio >= r.speedUp, "time")
	case r.entriesATrip > 0:
		entries := float64(size) / float64(loopline.roundTrips)
		l.comparison, l.targets = fmt.Sprintf("%.0f entries a round trip", entries), fmt.Sprintf(">%g", r.entriesATrip)
		l.missed.unless(loopline.roundTrips > 0 && entries > r.entriesATrip, "round trips")
	case r.beside != "":
		l.comparison = r.beside + " " + seconds(peer.wall)
	}
	if r.memoryMiB > 0 {
		l.targets = joinFigures(l.targets, fmt.Sprintf("≤%d MiB", r.memoryMiB))
		l.missed.unless(loopline.peak > 0 && loopline.peak <= r.memoryMiB<<20, "memory")
	}
	return l
}

// judgeGrowth adds how a row grew from a tenth of its size. A dagger marks memory that may grow with the size.
func (l *tableLine) judgeGrowth(allowed growth, whole, tenth usage) {
	timeRatio, memoryRatio := whole.wall.Seconds()/tenth.wall.Seconds(), float64(whole.peak)/float64(tenth.peak)
	l.growth = fmt.Sprintf("%.1f×, %.2f×", timeRatio, memoryRatio)
	memoryTarget := mostMemoryGrowth
	if allowed == timeAndMemoryGrow {
		memoryTarget = mostTimeGrowth
		l.growth += "†"
	}
	l.missed.unless(timeRatio <= mostTimeGrowth, "time growth")
	l.missed.unless(memoryRatio <= memoryTarget, "memory growth")
}

// verdict lists the targets that were missed.
type verdict []string

func (v *verdict) unless(holds bool, target string) {
	if !holds {
		*v = append(*v, target)
	}
}

func (v verdict) String() string {
	if len(v) == 0 {
		return "yes"
	}
	return "**no: " + strings.Join(v, ", ") + "**"
}

func cells(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(names ...string) string {
	return cells(names...) + strings.Repeat("|---", len(names)) + "|\n"
}

func baselineTable(lines []tableLine) string {
	rows := ""
	for _, line := range lines {
		if line.baseline != nil {
			rows += cells(line.baseline...)
		}
	}
	if rows == "" {
		return ""
	}
	return "\nBeside the baseline:\n\n" + header("Id", "Time", "Baseline", "Ratio", "Target", "Processor", "Memory", "Holds") + rows
}

func markdown(lines []tableLine) string {
	table := header("Id", "Workload", "Time, and beside its peer", "MiB", "Growth", "Target")
	for _, line := range lines {
		table += cells(line.cells()...)
	}
	return table
}

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func mebibytes(bytes int) string { return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20)) }

func count(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.3gM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.3gk", float64(n)/1e3)
	}
	return strconv.Itoa(n)
}

// aroundTable gives a page's text up to and from the markers.
func aroundTable(page string) (before, after string, err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return "", "", fmt.Errorf("%s lacks the lines %s and %s", page, tableStart, tableEnd)
	}
	return before + tableStart, tableEnd + after, nil
}

func replaceTable(page, table string) error {
	before, after, err := aroundTable(page)
	if err != nil {
		return err
	}
	return os.WriteFile(page, []byte(before+"\n"+table+after), 0o644)
}

func describeMachine(runs int) string {
	parts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if model := systemFact("/proc/cpuinfo", `model name\s*: (.+)`); model != "" {
		parts[0] += " of " + model
	}
	if kibibytes, err := strconv.Atoi(systemFact("/proc/meminfo", `MemTotal:\s*(\d+)`)); err == nil {
		parts = append(parts, fmt.Sprintf("%.0f GiB of memory", float64(kibibytes)/(1<<20)))
	}
	if system := systemFact("/etc/os-release", `PRETTY_NAME="(.+)"`); system != "" {
		parts = append(parts, system)
	}
	parts = append(parts, runtime.Version()+" for "+runtime.GOOS+"/"+runtime.GOARCH)
	return fmt.Sprintf("Measured on %s: %s. Medians of %d runs.", time.Now().Format(time.DateOnly), strings.Join(parts, ", "), runs)
}

// systemFact is empty where the system has no such file.
func systemFact(file, pattern string) string {
	text, _ := os.ReadFile(file)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

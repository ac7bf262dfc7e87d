//go:build unix

package crashtest

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"
)

// content is the value of each id, in a source or a target.
type content map[string]string

// source is a CSV file that changes between runs.
type source struct {
	path string
	// onlyGrows is for resume, which reads a log.
	onlyGrows bool
	// neverBack takes back no change, and no new row, until a whole run has seen it.
	neverBack bool
	random    *rand.Rand

	now, before content
	// settled is what the last whole run read.
	settled content
	serial  int
}

const rowsPerRound = 200

// change adds rows and, unless the source only grows, modifies and removes others. It also takes back some of its last
// changes, which a killed run may have written to the target and not to its state.
func (s *source) change(t *testing.T) {
	next := content{}
	maps.Copy(next, s.now)
	if !s.onlyGrows {
		for _, id := range differences(s.now, s.before) {
			if s.random.IntN(5) == 0 && (!s.neverBack || s.now[id] == s.settled[id]) {
				next[id] = s.before[id]
			}
		}
		for _, id := range slices.Sorted(maps.Keys(s.now)) {
			switch s.random.IntN(6) {
			case 0:
				next[id] = ""
			case 1, 2:
				next[id] = s.fresh("v")
			}
		}
		for _, id := range differences(s.now, s.settled) {
			if s.neverBack && next[id] == s.settled[id] {
				next[id] = s.now[id]
			}
		}
		maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	}
	for range rowsPerRound {
		next[s.fresh("u")] = s.fresh("v")
	}
	s.before, s.now = s.now, next

	file := bytes.NewBufferString("id,value\n")
	for _, id := range slices.Sorted(maps.Keys(s.now)) {
		fmt.Fprintf(file, "%s,%s\n", id, s.now[id])
	}
	must(t, os.WriteFile(s.path, file.Bytes(), 0o600))
	must(t, os.Chtimes(s.path, time.Time{}, time.Now().Add(-time.Second))) // or most kills would come while the run waits for the file
}

func (s *source) fresh(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%08d", prefix, s.serial)
}

// differences returns, in order, the ids that are in only one of the two, or have another value there.
func differences(a, b content) []string {
	both := content{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	maps.DeleteFunc(both, func(id, _ string) bool { return a[id] == b[id] })
	return slices.Sorted(maps.Keys(both))
}

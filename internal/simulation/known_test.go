package simulation

import (
	"os"
	"slices"
)

// knownFailures are the engine's faults that do not fail the test, unless LOOPLINE_SIMULATE_STRICT is set. Never add one.
var knownFailures = []struct {
	fault string
	rules []rule
	// applies is given the line, and the rows of all the exports up to the failure.
	applies func(d design, rows export) bool
}{
	{"the guard lets most of a small table go", []rule{guards},
		func(d design, _ export) bool { return d.sync != resume }},
	{"under prune, a second row overwrites the first", []rule{showsTrouble},
		func(d design, rows export) bool { return d.sync == prune && rows.has(repeated) }},
	{"delta deletes although the read was not whole", []rule{needsWhole},
		func(d design, _ export) bool { return d.sync == delta }},
	{"threads wait for each other for ever after a failed commit", []rule{ends},
		func(d design, _ export) bool { return d.threads > 0 }},
	{"--allow-deletes does not free an address", []rule{succeeds, equalsModel},
		func(d design, _ export) bool { return d.hasUniqueMail() }},
	{"delta does not know which rows claim an entry", []rule{keepsPeople, equalsModel, othersGoOn},
		func(d design, _ export) bool {
			return d.sync == delta && (d.twoFiles || d.key != idKey || d.link == byEither)
		}},
	{"a loop's delta forgets what a partly failed cycle wrote", []rule{equalsModel, othersGoOn},
		func(d design, _ export) bool { return d.sync == delta && d.shape != feeds && d.errors != strict }},
	{"with the state in one target, a change to the other is never in doubt", []rule{equalsModel, othersGoOn},
		func(d design, _ export) bool { return d.sync == delta && d.stateInside && len(d.targets) > 1 }},
	{"a rename that is in doubt loses its entry", []rule{keepsPeople},
		func(d design, _ export) bool { return d.hasTarget(directoryTarget) }},
	{"a bad row that was in doubt is deleted with its bad values, and fails for good", []rule{succeeds, equalsModel, othersGoOn},
		func(d design, rows export) bool {
			return d.sync == delta && d.threads > 0 && rows.has(badValue, emptyLink, draft)
		}},
	{"two threads add one key twice", []rule{succeeds, equalsModel, othersGoOn, rests, dryEqualsReal, batchesEqual, threadsEqual},
		func(d design, _ export) bool { return d.threads > 0 && !d.threadsByID && d.sync != resume }},
}

// knownFailure names the known fault that explains a week's violation, or returns "".
func knownFailure(w week, p playback) string {
	if os.Getenv("LOOPLINE_SIMULATE_STRICT") != "" {
		return ""
	}
	var soFar export
	for _, e := range w.exports()[:p.day+1] {
		soFar.rows = append(soFar.rows, e.rows...)
	}
	for _, known := range knownFailures {
		if slices.Contains(known.rules, p.violation.rule) && known.applies(w.design, soFar) {
			return known.fault
		}
	}
	return ""
}

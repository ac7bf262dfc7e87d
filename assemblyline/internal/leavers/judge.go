// Package leavers decides what may be deleted because a source lacks it. Its answer is no, unless it is proved that the read
// was whole, that nobody claims the entry, that the run still holds its lock, and that the guard agrees.
//
// A [Tracker] gathers one fiber's [Evidence] as its entries pass, and notes their links in the run's [Book]. When the run has
// seen everything, the [Judge] gives a verdict for each step, and [Claims] one for each entry.
package leavers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/internal/store"
)

// Judge gives the verdicts at the end of a run, or of a burst.
type Judge struct {
	// Evidence is that of all fibers.
	Evidence Evidence
	// AllowDeletes lifts the guard, and lets a leaver make room for a joiner.
	AllowDeletes bool
	// Emptied names one of the source's [Parts] that is empty, and was not at the last run whose deletes were allowed.
	Emptied string
	// State holds the run's lock, and is nil for a line without one.
	State *store.Store
}

// Proposal asks for all the deletes of one step, over all its scopes and stores.
type Proposal struct {
	Step *program.Step
	// Deletes are out of so many Entries, which were there before the run.
	Deletes, Entries int
	// Empty names a source or a store that had no entry, if there is one.
	Empty string
	// Unreached means that no entry got to the step, though the source may have had some.
	Unreached bool
	// Examples names the first few of the entries.
	Examples []string
	// Apart, if set, divides the deletes into kinds that the guard counts each on its own.
	Apart []Proposal
	// Item is set if the deletes are not of entries but of values that this map item gathers. Deletes then counts the values that
	// will be in no group, and Removals all those that leave a group.
	Item     *mapping.Item
	Removals int
}

// Verdict is the answer to a proposal. The zero Verdict is a no without a reason.
type Verdict struct {
	Allowed bool
	// Reason is the guard's sentence, or else completes "deletes were withheld".
	Reason string
	// Refused means that the guard said no, which fails the run. Limited means that the caller asked for only some of the
	// feed. Any other no makes the run partial.
	Refused, Limited bool
}

// Precheck says whether the evidence lets a step delete at all, however few the deletes.
func (j *Judge) Precheck(step *program.Step) Verdict {
	switch found := j.Evidence.of(step); {
	case found.Trouble != "":
		return Verdict{Reason: found.Trouble}
	case found.RefusedAdd != "" && !j.AllowDeletes:
		return Verdict{Reason: "because " + found.RefusedAdd + ", and may be there under another key. " +
			"If a leaver holds a value that this joiner needs, run once with --allow-deletes"}
	case found.Limited != "":
		return Verdict{Reason: found.Limited, Limited: true}
	default:
		return Verdict{Allowed: true}
	}
}

// quiet is how long a file must have stood unchanged before what it lacks is deleted.
const quiet = 500 * time.Millisecond

// AskWitnesses asks incomplete whether a source was cut short, and adds any reason to the evidence. Since that may wait, it asks
// only if something is to be deleted.
func (j *Judge) AskWitnesses(proposals []Proposal, incomplete func(quiet time.Duration) string) (reason string) {
	if slices.ContainsFunc(proposals, func(p Proposal) bool { return p.Deletes+p.Removals > 0 && j.Precheck(p.Step).Allowed }) {
		reason = incomplete(quiet)
	}
	if reason != "" {
		j.Evidence.NotWhole(reason, false)
	}
	return reason
}

// Decide answers a proposal.
func (j *Judge) Decide(p Proposal) Verdict {
	if p.Deletes == 0 && p.Item == nil {
		j.Evidence.of(p.Step).RefusedAdd = "" // the read was whole, and nobody has left
	}
	verdict := j.Precheck(p.Step)
	if !verdict.Allowed || j.AllowDeletes {
		return verdict
	}
	kinds := p.Apart
	if kinds == nil {
		kinds = []Proposal{p}
	}
	for _, kind := range kinds {
		kind.Empty = cmp.Or(kind.Empty, j.Emptied)
		if err := Guard(kind); err != nil {
			return Verdict{Reason: err.Error(), Refused: true}
		}
	}
	return verdict
}

// CheckLock must pass before each group of deletes, since a newer run may have added people whom this one never read.
func (j *Judge) CheckLock(ctx context.Context) error {
	if j.State == nil {
		return nil
	}
	return j.State.Held(ctx)
}

// MaxExamples is how many entries a message names.
const MaxExamples = 5

// Name lists the proposal's first entries for a message.
func (p Proposal) Name() string {
	names := strings.Join(p.Examples[:min(len(p.Examples), MaxExamples)], "; ")
	if more := p.Deletes - min(len(p.Examples), MaxExamples); more > 0 {
		return fmt.Sprintf("%s; and %d more", names, more)
	}
	return names
}

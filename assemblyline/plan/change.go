package plan

import (
	"encoding/json"

	"github.com/loopline/loopline/assemblyline/internal/changejson"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
)

// KnownLater is the text that stands in for a value which derives from the clock, from chance or from what a target generates.
const KnownLater = "known later"

// Change is one write, call or move of a plan. Its secrets are masked.
type Change struct {
	report.Change
	// Params has, as New values, what the step's params were.
	Params []connector.Edit
	// Later says what of it is [KnownLater], and so matches anything.
	Later Later
	// Abridged names the attributes with so many values that Old has only those that go, and New those that come.
	Abridged []string
	// Marks means that it is a modify of prune.set, which counts as a delete.
	Marks bool
	// Refused means that it is a delete which the delete guard refused, or follows from one. Withheld means that it is a delete
	// for which the read was not whole. Reason explains either.
	Refused, Withheld bool
	Reason            string
	// Position is its place in the plan, for [Filter.From].
	Position int64
}

// Later names the parts of a change that are known only when it is made.
type Later struct {
	Attributes []string `json:"attributes,omitempty"`
	Params     []string `json:"params,omitempty"`
	// Key is true for an add whose link has such a value.
	Key bool `json:"key,omitempty"`
}

// MarshalJSON writes the change as "loopline show --json" does.
func (c Change) MarshalJSON() ([]byte, error) {
	change := changejson.Change{Step: c.Step, Operation: c.Operation, Key: c.Key, Source: c.Source, Attributes: c.Edits}
	return json.Marshal(struct {
		changejson.Change
		Params   changejson.Attributes `json:"params,omitempty"`
		Later    Later                 `json:"knownLater,omitzero"`
		Abridged []string              `json:"abridged,omitempty"`
		Refused  bool                  `json:"refused,omitempty"`
		Withheld bool                  `json:"withheld,omitempty"`
		Reason   string                `json:"reason,omitempty"`
	}{change, c.Params, c.Later, c.Abridged, c.Refused, c.Withheld, c.Reason})
}

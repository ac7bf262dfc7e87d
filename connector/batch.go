package connector

import (
	"context"
)

// Predictor is a [Conn] whose lookups may be made ahead of time and, if it has joined a [Transaction], whose
// writes may be held back.
type Predictor interface {
	// Unpredictable says why not, such as "the table has triggers", or returns "". With "" it promises that what
	// Find gives depends on its own System alone; that a write changes no entry but its own, and there no attribute
	// of link but those written; and that two values of an attribute of link match just when their keys are equal.
	Unpredictable(ctx context.Context, link []string) (reason string, err error)
}

// WholeFinder is a [Predictor] whose entries can be read once, so that the engine answers links from memory.
type WholeFinder interface {
	// FindEvery visits all that Iterate would give, with the attributes of link. It reports false, perhaps after some
	// visits, if there are more than most, or if the values that it can read do not show what a link would match. In a
	// [Transaction] it keeps the order of Find; elsewhere Find is still asked about a link that has no match, or several.
	FindEvery(ctx context.Context, link []string, most int, visit func(Record) error) (whole bool, err error)
}

// Package simulation holds only tests. They draw a line, a week of exports and some faults from a seed, run the line
// each day through the public API, and compare the targets with a model. See docs/simulation.md.
package simulation

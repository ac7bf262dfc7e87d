package yamltree

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/redact"
)

// maxNodes bounds what anchors, variables and called files expand to.
const maxNodes = 500_000

// BytesPerNode of text count as one node.
const BytesPerNode = 128

// Checker collects the faults of a line's files, and keeps their size within a budget.
type Checker struct {
	// Secrets are hidden in the faults' messages.
	Secrets []string

	firstName string
	budget    int
	faults    report.Faults
}

// NewChecker returns a checker that lists the faults of the named file first.
func NewChecker(firstName string) *Checker { return &Checker{firstName: firstName, budget: maxNodes} }

// Add adds a fault that has its place already.
func (c *Checker) Add(fault report.Fault) { c.faults = append(c.faults, fault) }

// IsOverBudget reports whether the files were too large to be read whole.
func (c *Checker) IsOverBudget() bool { return c.budget < 0 }

// Fault adds a fault at a node's place.
func (c *Checker) Fault(at *Node, format string, args ...any) {
	c.faults = append(c.faults, report.Fault{File: at.file, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)})
}

// Reject reports the one fault of a value that gives nothing.
func (c *Checker) Reject(n *Node, format string, args ...any) {
	if !n.Rejected {
		n.Rejected = true
		c.Fault(n, format, args...)
	}
}

// Wrong rejects a value that is not of the kind wanted.
func (c *Checker) Wrong(n *Node, wanted string) {
	subject := "expected"
	if n.Key != nil {
		subject = n.Name() + ": takes"
	}
	c.Reject(n, "%s %s, not %s", subject, wanted, n.Describe())
}

// Place adds the engine's faults, each at the node that its path leads to from root.
func (c *Checker) Place(root *Node, err error) {
	faults, ok := errors.AsType[report.Faults](err)
	if !ok && err != nil {
		c.Fault(root, "%v", err)
	}
	for _, fault := range faults {
		if n := root.locate(fault.Path, fault.Message); n != nil {
			if n.ConnectorType != "" { // the engine does not know what line files call it
				fault.Message = strings.Replace(fault.Message, "this connector", "this "+n.ConnectorType+" connector", 1)
			}
			at := n.Start()
			fault.File, fault.Line, fault.Column = at.file, at.Line, at.Column
			c.faults = append(c.faults, fault)
		}
	}
}

// Faults returns each fault once: by file, from the line file itself, and then by position.
func (c *Checker) Faults() report.Faults {
	rank := map[string]int{c.firstName: 0}
	var secrets redact.Secrets
	secrets.Add(c.Secrets...)
	for i, fault := range c.faults {
		c.faults[i].Message = secrets.Text(fault.Message)
		if _, ok := rank[fault.File]; !ok {
			rank[fault.File] = len(rank)
		}
	}
	order := func(a, b report.Fault) int {
		return cmp.Or(rank[a.File]-rank[b.File], a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	}
	slices.SortFunc(c.faults, order)
	return slices.CompactFunc(c.faults, func(a, b report.Fault) bool { return order(a, b) == 0 })
}

// Spend takes from the budget of nodes, and reports whether there was enough.
func (c *Checker) Spend(at *Node, nodes int) bool {
	if c.budget < 0 {
		return false
	}
	c.budget -= nodes
	if c.budget < 0 {
		c.Fault(at, "the line is too large: with its anchors, variables and called files it has over %d values", maxNodes)
	}
	return c.budget >= 0
}

package leavers

import (
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// Sought is the link of an entry that failed before it came to it. Under despiteErrors, what that link finds is spared. It
// crosses from workers, so its names are part of the wire's format.
type Sought struct {
	// Linker is the ID of the step, and Values has its params and its link.
	Linker int
	Values []byte
}

// NewSought returns what a step would have looked for.
func NewSought(linker *program.Step, params []entry.Value, link connector.Link) Sought {
	groups := make([]entry.Value, len(link))
	for i, group := range link {
		criteria := make([]entry.Value, len(group))
		for j, c := range group {
			criteria[j] = entry.Nested(entry.New().SetString("attribute", c.Attribute).SetString("operator", string(c.Operator)).Set("values", c.Values))
		}
		groups[i] = entry.Array(criteria...)
	}
	return Sought{linker.ID, entrycodec.Append(nil, entry.New().Set("params", entry.Array(params...)).Set("link", entry.Array(groups...)))}
}

// Read returns what [NewSought] was given.
func (s Sought) Read() (params []entry.Value, link connector.Link, err error) {
	e, err := entrycodec.Decode(s.Values)
	if err != nil {
		return nil, nil, err
	}
	for i := range e.Get("params").Len() {
		params = append(params, e.Get("params").At(i))
	}
	for group := range e.Get("link").Values() {
		var criteria []connector.Criterion
		for value := range group.Values() {
			c := value.Entry()
			criteria = append(criteria, connector.Criterion{Attribute: c.String("attribute"), Operator: connector.Operator(c.String("operator")), Values: c.Get("values")})
		}
		link = append(link, criteria)
	}
	return params, link, nil
}

// TakeSought removes a step's links that are yet to be looked up.
func (e Evidence) TakeSought(s *program.Step) []Sought {
	finding := e.of(s)
	sought := finding.Sought
	finding.Sought = nil
	return sought
}

// excuses reports whether a step's despiteErrors lets its deletes go ahead though the entry in hand has failed. That is so if each
// link which the entry has yet to make can be worked out.
func (t *Tracker) excuses(inferrer, at *program.Step, cause error) bool {
	switch {
	case t.top() == nil || t.WorkOutLink == nil:
		return false
	case inferrer.Supplied.Members != nil:
		return t.excusesMember(inferrer, at, cause)
	case inferrer.Prune == nil || !inferrer.Prune.DespiteErrors:
		return false
	}
	var all []Sought
	for _, linker := range inferrer.Linkers {
		own := slices.IndexFunc(t.visits, func(v visit) bool { return v.source == linker.Source() })
		if own < 0 {
			return false // the entry stands for those of a loop
		}
		if slices.ContainsFunc(t.visits[own:], func(v visit) bool { return v.linkOf(linker) != nil }) || linker.Excludes(at) {
			continue
		}
		sought, ok := t.WorkOutLink(linker, at, cause)
		if !ok {
			return false
		}
		all = append(all, sought)
	}
	finding := t.Evidence.of(inferrer)
	finding.Sought = append(finding.Sought, all...)
	return true
}

// excusesMember is [Tracker.excuses] for a step that gathers, and to which the entry in hand has given nothing.
func (t *Tracker) excusesMember(groups, at *program.Step, cause error) bool {
	people := groups.Supplied.Members
	own := slices.IndexFunc(t.visits, func(v visit) bool { return v.source == people.Source() })
	if own < 0 || slices.ContainsFunc(t.visits[own:], func(v visit) bool { return v.linkOf(groups) != nil }) {
		return false
	}
	sought, ok := t.WorkOutLink(people, at, cause)
	if ok {
		finding := t.Evidence.of(groups)
		finding.Sought = append(finding.Sought, sought)
	}
	return ok
}

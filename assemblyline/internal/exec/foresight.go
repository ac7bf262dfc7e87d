package exec

import (
	"context"
	"slices"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/diff"
	"github.com/loopline/loopline/assemblyline/internal/dryrun"
	"github.com/loopline/loopline/assemblyline/internal/later"
	"github.com/loopline/loopline/assemblyline/internal/leavers"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/review"
	"github.com/loopline/loopline/assemblyline/plan"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// foresight knows which of a fiber's values a plan cannot show.
type foresight struct{ *fiber }

// plans reports whether the run is a dry one that makes a plan, or compares itself with one.
func (r *run) plans() bool { return r.Review != nil && r.DryRun }

// noteSimulated notes that a step has come to an entry that only the dry run has or, with nil, to a real one.
func (f foresight) noteSimulated(s *program.Step, e *entry.Entry) {
	switch {
	case !f.plans():
	case s.OutsideCycles():
		f.simulatedOutside.Store(s, e)
	default:
		f.steps[s.ID].simulated = e
	}
}

// found notes whether a link has matched a simulated entry.
func (f foresight) found(s *program.Step, found []connector.Record) {
	if !f.plans() {
		return
	}
	var simulated *entry.Entry
	if at := slices.IndexFunc(found, func(r connector.Record) bool { return dryrun.IsSimulated(r.ID) }); at >= 0 {
		simulated = found[at].Entry
	}
	f.noteSimulated(s, simulated)
}

func (f foresight) simulated(s *program.Step) *entry.Entry {
	for at := f.fiber; at != nil; at = at.parent {
		if e := at.steps[s.ID].simulated; e != nil {
			return e
		}
	}
	stored, _ := f.simulatedOutside.Load(s)
	e, _ := stored.(*entry.Entry)
	return e
}

func (f foresight) applies(origin later.Origin) bool {
	if origin.Step == nil {
		return !origin.Secret
	}
	e := f.simulated(origin.Step)
	return e != nil && (origin.Attribute == "" || e.Get(origin.Attribute).IsNull() && (!origin.Copied || f.scope.Work.Get(origin.Attribute).IsNull()))
}

// unknown returns the names of those values that are known later.
func (f foresight) unknown(values []later.Value) (names []string) {
	for _, value := range values {
		if slices.ContainsFunc(value.Origins, f.applies) {
			names = append(names, value.Name)
		}
	}
	return names
}

// refersToNew notes that an attribute of the step's next write has the key of an entry that only the dry run has.
func (f foresight) refersToNew(s *program.Step, attribute string) {
	if f.plans() {
		f.steps[s.ID].unforeseen = append(f.steps[s.ID].unforeseen, attribute)
	}
}

// unshown is a [gate.Unshown].
func (f foresight) unshown(s *program.Step, operation entry.Operation) (unknown plan.Later, secret []string) {
	step := &f.Review.Later[s.ID]
	for _, value := range step.Attributes {
		if slices.Contains(value.Origins, later.Origin{Secret: true}) {
			secret = append(secret, value.Name)
		}
	}
	unknown.Params = f.unknown(step.Params)
	if operation != entry.Delete {
		unknown.Attributes = f.unknown(step.Attributes)
	}
	if state := &f.steps[s.ID]; state.unforeseen != nil {
		unknown.Attributes, state.unforeseen = code.AppendName(unknown.Attributes, state.unforeseen...), nil
	}
	if link := f.unknown(step.Link); link != nil && operation == entry.Add {
		unknown.Key, unknown.Attributes = true, code.AppendName(unknown.Attributes, link...) // a new entry gets the link's values
	}
	return unknown, secret
}

// linksLater reports whether the step's link lacks its value for an attribute only because a target has yet to generate that.
func (f foresight) linksLater(s *program.Step, attribute string) bool {
	return f.plans() && code.HasName(f.unknown(f.Review.Later[s.ID].Link), attribute)
}

// includeLink gives a new entry the known values of a link that could not be asked, as another of its values is known later.
func (f foresight) includeLink(ctx context.Context, s *program.Step, link connector.Link) {
	if !f.plans() || s.Link == nil || len(link) > 0 {
		return
	}
	for _, criterion := range slices.Concat(s.Link.Groups...) {
		value, err := criterion.From.Eval(ctx, f.scope)
		if err == nil && criterion.Operator == connector.Equals && f.scope.Conn.Get(criterion.Attribute).IsEmpty() {
			f.scope.Conn.Set(criterion.Attribute, value)
		}
	}
}

// withLater adds to a modify the attributes that seem unchanged only because a target has yet to generate their values.
func (f foresight) withLater(s *program.Step, edits []connector.Edit, current *entry.Entry) []connector.Edit {
	if !f.plans() {
		return edits
	}
	names := slices.DeleteFunc(f.unknown(f.Review.Later[s.ID].Attributes), func(name string) bool {
		value, mapped := f.scope.Conn.Lookup(name)
		generated := slices.ContainsFunc(f.Review.Later[s.ID].Attributes, func(v later.Value) bool {
			return v.Name == name && slices.ContainsFunc(v.Origins, func(o later.Origin) bool { return o.Step != nil && f.applies(o) })
		})
		return !mapped || !generated || !value.IsEmpty() || s.Map.Policy(name) == diff.Keep && !current.Get(name).IsEmpty()
	})
	return review.Including(edits, names, current)
}

// overrule lets a dry run that plans go on after the delete guard has refused, so that the plan has what --allow-deletes would do.
func (r *run) overrule(s *program.Step, verdict leavers.Verdict) leavers.Verdict {
	if !verdict.Refused || !r.plans() {
		return verdict
	}
	r.Review.Refuse(r.secrets.Text(s.Label + ": " + verdict.Reason))
	return leavers.Verdict{Allowed: true}
}

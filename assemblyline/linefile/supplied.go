package linefile

import (
	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile/internal/yamltree"
)

// suppliedKeys are those of a map item that needs more than the entry in hand. The keys that stand beside ref come after it.
func (m *mapForms) suppliedKeys(item *assemblyline.Item) []key {
	ref := &assemblyline.Ref{}
	link := bind("ref", &ref.Link, converted(m.link(), func(_ *yamltree.Node, link assemblyline.Link) assemblyline.Link {
		item.Ref = ref
		return link
	}), "Gives the identifier of the entry that this link finds, such as its DN or its primary key.")
	besideRef := func(k key) key {
		read := k.read
		k.read = func(n *yamltree.Node) {
			if item.Ref == nil {
				m.check.Reject(n, "%s goes with ref", k.name)
				return
			}
			read(n)
		}
		return k
	}
	return []key{
		bind("unique", &item.Unique, optional(m.forms, func(unique *assemblyline.Unique) []key {
			return []key{bind("maxLength", &unique.MaxLength, m.forms.atLeast(1), "The most characters. The value is cut before the number to fit.")}
		}), "Gives an entry that has no value the result, with 2, 3 and so on after it if that is not free."),
		bind("sequence", &item.Sequence, record(m.forms, func(sequence *assemblyline.Sequence) []key {
			sequence.Start = 1
			return []key{
				required(bind("name", &sequence.Name, m.forms.text(), "The same for all items that draw from one sequence.")),
				bind("start", &sequence.Start, m.forms.atLeast(0), "The first number; 1 by default."),
			}
		}), "Gives an entry that has no value the next number that is free."),
		link,
		besideRef(m.refScopeKey(ref)),
		besideRef(bind("take", &ref.Take, m.forms.text(), "With `ref`: the attribute to give in place of the identifier.")),
		besideRef(bind("missing", &ref.Missing, word[assemblyline.Missing](m.forms, "fail", "skip"),
			"With `ref`: whether finding nobody fails the entry (the default), or leaves that value out.")),
		bind("maxDeletes", &item.MaxDeletes, m.forms.text(), "With `policy: gather`: replaces the guard's bound on the values that leave every group."),
	}
}

// refScopeKey reads a connector, or else a step's name, which the engine checks.
func (m *mapForms) refScopeKey(ref *assemblyline.Ref) key {
	in := bind("in", &ref.In, m.connectors.form(&ref.In, new(assemblyline.Map)), "With `ref`: the connector, or else the step, to look in. By default it is this step.")
	read := in.read
	in.label, in.read = "connector or step", func(n *yamltree.Node) {
		if n.IsText() && m.connectors.named[m.forms.expanded().read(n)] == nil {
			ref.Step = m.forms.expanded().read(n)
		} else {
			read(n)
		}
	}
	return in
}

package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/journal"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
)

// recordFacts is what the records of one connection have in common, and the space that each is made in.
type recordFacts struct {
	target     string
	attributes map[string]*attributeFacts
	// last is the attribute that was last looked up.
	last   *attributeFacts
	record journal.Record
	link   connector.Link
	buffer journal.Encoded
}

type attributeFacts struct {
	name string
	hold func(entry.Value) (entry.Value, error)
	// next is the attribute that was looked up after this one last time, and is likely to be again.
	next *attributeFacts
	// identifies means that the attribute is one of the link's, or a key of the target.
	secret, identifies bool
}

// recorder makes the record of one write.
type recorder struct {
	ctx     context.Context
	c       *Conn
	secrets *redact.Secrets
	// keysOnly masks every value that does not identify the entry.
	keysOnly bool
	*journal.Record
}

// encode appends the record of a write.
func (rs *Records) encode(ctx context.Context, w *write, out journal.Encoded) journal.Encoded {
	c, secrets := w.c, rs.Secrets()
	if c.facts.attributes == nil {
		place := rs.Place(c)
		parts := slices.DeleteFunc([]string{place.Path, place.System, place.Base}, func(part string) bool { return part == "" })
		c.facts.target, c.facts.attributes = secrets.Text(strings.Join(parts, " ")), map[string]*attributeFacts{}
		c.facts.last = &attributeFacts{}
	}
	record := &c.facts.record
	*record = journal.Record{
		Time: rs.Journal.Now(), Step: c.Step.Label, Target: c.facts.target, Operation: w.change.Operation, Source: secrets.Text(rs.source()),
		Terms: record.Terms[:0], Edits: record.Edits[:0],
	}
	_ = rs.WithRules(ctx, c, func(ctx context.Context) error { // fails only for a cancelled element, which writes nothing
		recorder{ctx, c, secrets, rs.Line.Decrypts && !rs.Line.JournalsDecrypted, record}.describe(&w.change, cmp.Or(w.deleted, w.change.Target.Entry))
		return nil
	})
	return record.Append(out)
}

func (r recorder) describe(change *connector.Change, before *entry.Entry) {
	place := r.secrets.Text(change.Target.Place.String())
	r.Key = cmp.Or(r.link(change.Link).String(), place)
	if change.Target.ID != "" {
		r.term(place)
	}
	switch change.Operation {
	case entry.Modify:
		for name, values := range before.All() {
			if facts := r.facts(name); facts.identifies {
				r.terms(r.hide(name, facts, values))
			}
		}
		for _, edit := range change.Edits {
			r.edit(edit.Name, edit.Old, edit.New)
		}
	case entry.Delete:
		for name, values := range before.All() {
			r.edit(name, values, entry.Value{})
		}
	default:
		for name, values := range change.Entry.All() {
			r.edit(name, entry.Value{}, values)
		}
	}
}

// link takes a link's values as terms, and returns it without its secrets.
func (r recorder) link(link connector.Link) connector.Link {
	shown := slices.Grow(r.c.facts.link[:0], len(link))[:len(link)]
	r.c.facts.link = shown
	for i, group := range link {
		shown[i] = append(shown[i][:0], group...)
		for j := range group {
			criterion := &shown[i][j]
			criterion.Values = r.hide(criterion.Attribute, r.facts(criterion.Attribute), criterion.Values)
			if criterion.Operator == connector.Equals {
				r.terms(criterion.Values)
			}
		}
	}
	return shown
}

func (r recorder) edit(name string, before, after entry.Value) {
	if before.IsNull() && after.IsNull() && !before.IsArray() && !after.IsArray() && r.Operation != entry.Modify {
		return
	}
	facts := r.facts(name)
	if r.Operation == entry.Add && r.c.Undoable() {
		after = r.held(facts, after)
	}
	before, after = r.hide(name, facts, before), r.hide(name, facts, after)
	r.Edits = append(r.Edits, connector.Edit{Name: name, Old: before, New: after})
	if facts.identifies {
		r.terms(before)
		r.terms(after)
	}
}

// held returns values as a database will convert them when it writes them. One that it will refuse stays as it is.
func (r recorder) held(facts *attributeFacts, values entry.Value) entry.Value {
	if values.Kind() == entry.KindList {
		e := entry.New().Set(facts.name, values)
		_ = r.c.Rules.Hold(r.ctx, e)
		return e.Get(facts.name)
	}
	if facts.hold != nil && !values.IsNull() {
		if held, err := facts.hold(values); err == nil {
			return held
		}
	}
	return values
}

func (r recorder) hide(name string, facts *attributeFacts, values entry.Value) entry.Value {
	if (facts.secret || r.keysOnly && !facts.identifies) && !values.IsNull() {
		return entry.Text(redact.Mask)
	}
	return r.secrets.Attribute(name, values)
}

func (r recorder) terms(values entry.Value) {
	for i := range values.Len() {
		r.term(values.At(i).String())
	}
}

func (r recorder) term(text string) {
	const repeatsWithin = 8 // a repeat further back is stored twice, which does no harm
	if text != "" && text != redact.Mask && text != r.Key && !slices.Contains(r.Terms[:min(len(r.Terms), repeatsWithin)], text) {
		r.Terms = append(r.Terms, text)
	}
}

func (r recorder) facts(name string) *attributeFacts {
	last := r.c.facts.last
	if last.next == nil || last.next.name != name {
		last.next = r.lookUp(name)
	}
	r.c.facts.last = last.next
	return last.next
}

func (r recorder) lookUp(name string) *attributeFacts {
	const mostRemembered = 10_000 // a source may bring ever new attribute names
	c := r.c
	if facts := c.facts.attributes[name]; facts != nil {
		return facts
	}
	rule, _ := c.Rules.For(r.ctx, name) // the write itself reports an attribute that the target lacks
	facts := &attributeFacts{name: strings.Clone(name), hold: rule.Hold, secret: rule.Secret}
	facts.identifies = c.Step.Link != nil && code.HasName(c.Step.Link.Attributes, name)
	if keyed, ok := c.conn.(connector.Keyed); ok && !facts.identifies {
		facts.identifies, _ = keyed.Unique(r.ctx, []string{name}) // if the target cannot be asked, the write will report that
	}
	if len(c.facts.attributes) == mostRemembered {
		clear(c.facts.attributes)
	}
	c.facts.attributes[facts.name] = facts
	return facts
}

// aroundMove returns the function that makes a move, between the writing and the settling of its record.
func (rs *Records) aroundMove(s *program.Step, from, to string, move func() error) func() error {
	if rs.Journal == nil {
		return move
	}
	secrets := rs.Secrets()
	from, to = secrets.Text(from), secrets.Text(to)
	record := journal.Record{
		Step: s.Label, Operation: report.Move, Key: from, Source: secrets.Text(rs.source()), Terms: []string{to},
		Edits: []connector.Edit{{Name: "path", Old: entry.Text(from), New: entry.Text(to)}},
	}
	return func() error {
		record.Time = rs.Journal.Now()
		receipt, err := rs.writeOneAhead(record.Append(nil))
		if err != nil {
			return err
		}
		err = move()
		rs.settle(rs.Units.Closing, receipt, nil, outcome{made: err == nil, err: err})
		return err
	}
}

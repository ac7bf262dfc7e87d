package refs

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/loopline/loopline/assemblyline/internal/mapping"
	"github.com/loopline/loopline/assemblyline/internal/packed"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/entrycodec"
)

// Note is one use of an item, as the end of the run needs it.
type Note struct {
	// Scope is the number that the journal has for the step and its params, and Item the item's index in its map.
	Scope, Item int
	// Group is the number of the group that an item which gathers gives its values to. Such a note has no Holder.
	Group int
	// Holder finds the entry that has the attribute. It is nil if nothing does.
	Holder connector.Link
	// HolderID tells that entry from others that Holder finds. Added means that the cycle has added it.
	HolderID string
	Added    bool
	Sought   mapping.Sought
	// Value is what the cycle gave the attribute, and Old what that had before.
	Value, Old entry.Value
	// Waits means that Value is not all that the ref seeks, and Unsure that the target may have been sent something else.
	Waits, Unsure bool
	// Repeats means that an earlier entry of the source has given the attribute its value, which this one must not change.
	Repeats bool
	// Missing is the first link that found nobody. The journal does not keep it.
	Missing connector.Link
	// Failed means that the cycle failed or was skipped afterwards.
	Failed bool

	// origin is an [Origin], which is decoded only for the few that fail.
	origin []byte
}

// Origin is the source's entry that a note was made for.
type Origin struct {
	Cycle  int
	Places []connector.Place
	// Entry is as in a reject, and nil if nobody is shown it.
	Entry *entry.Entry
}

// encoded is a note whose first byte has its flags.
type encoded []byte

const (
	flagFailed = 1 << iota
	flagWaits
	flagUnsure
	flagAdded
	flagArray
	flagRepeats
)

func (e encoded) fail() { e[0] |= flagFailed }

func flagIf(is bool, flag byte) byte {
	if is {
		return flag
	}
	return 0
}

// encode also returns a hash of which attribute of which entry the note is about.
func (n *Note) encode(from Origin) (all encoded, about uint64) {
	var room [512]byte
	w := append(room[:0], flagIf(n.Failed, flagFailed)|flagIf(n.Waits, flagWaits)|flagIf(n.Unsure, flagUnsure)|flagIf(n.Added, flagAdded)|
		flagIf(n.Sought.Array, flagArray)|flagIf(n.Repeats, flagRepeats))
	w = appendLink(appendNumbers(w, n.Scope, n.Item, n.Group), n.Holder)
	about = xxhash.Sum64(w[1:])
	w = appendNumbers(entrycodec.AppendValues(packed.AppendPart(w, n.HolderID), n.Value, n.Old), len(n.Sought.Links))
	for _, link := range n.Sought.Links {
		w = appendLink(w, link)
	}
	w = appendNumbers(w, from.Cycle, len(from.Places))
	for _, place := range from.Places {
		w = appendNumbers(packed.AppendPart(w, place.Source), place.Line)
	}
	if from.Entry != nil {
		w = entrycodec.AppendExact(w, entry.Nested(from.Entry))
	}
	return slices.Clone(w), about
}

func (e encoded) decode(n *Note) error {
	r := reader{packed.NewReader([]byte(e[1:]))}
	*n = Note{Failed: e[0]&flagFailed != 0, Waits: e[0]&flagWaits != 0, Unsure: e[0]&flagUnsure != 0, Added: e[0]&flagAdded != 0, Repeats: e[0]&flagRepeats != 0}
	n.Scope, n.Item, n.Group, n.Holder = r.number(), r.number(), r.number(), r.link()
	n.HolderID, n.Value, n.Old, n.Sought.Array = r.text(), r.value(), r.value(), e[0]&flagArray != 0
	for range r.number() {
		n.Sought.Links = append(n.Sought.Links, r.link())
	}
	n.origin = r.Rest
	return r.err()
}

// Origin may be called only while the journal is visiting the note.
func (n *Note) Origin() (Origin, error) {
	r := reader{packed.NewReader(n.origin)}
	from := Origin{Cycle: r.number()}
	for range r.number() {
		from.Places = append(from.Places, connector.Place{Source: r.text(), Line: r.number()})
	}
	if len(r.Rest) > 0 {
		from.Entry = r.value().Entry()
	}
	return from, r.err()
}

func appendNumbers(out []byte, numbers ...int) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, uint64(n))
	}
	return out
}

func appendLink(out []byte, link connector.Link) []byte {
	out = appendNumbers(out, len(link))
	for _, group := range link {
		out = appendNumbers(out, len(group))
		for _, criterion := range group {
			out = entrycodec.AppendExact(packed.AppendPart(packed.AppendPart(out, criterion.Attribute), string(criterion.Operator)), criterion.Values)
		}
	}
	return out
}

var errDamaged = errors.New("a temporary file of the run is damaged")

type reader struct{ packed.Reader[[]byte] }

func (r *reader) err() error {
	if r.Damaged {
		return errDamaged
	}
	return nil
}

func (r *reader) value() entry.Value {
	value, rest, err := entrycodec.NextValue(r.Rest)
	r.Rest = rest
	if err != nil {
		r.Fail()
	}
	return value
}

func (r *reader) number() int { return int(r.Number()) }

func (r *reader) text() string { return string(r.Part()) }

func (r *reader) link() (link connector.Link) {
	for range r.number() {
		group := make([]connector.Criterion, r.number())
		for i := range group {
			group[i] = connector.Criterion{Attribute: r.text(), Operator: connector.Operator(r.text()), Values: r.value()}
		}
		link = append(link, group)
	}
	return link
}

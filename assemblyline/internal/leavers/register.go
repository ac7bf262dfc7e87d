package leavers

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/internal/code"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/internal/unit"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/store"
)

// Leaver is what the state has about someone whom prune.set has marked, or has found marked. It does not change once it is in a
// [Register]. The names of its fields are part of the state's format.
type Leaver struct {
	Since time.Time `json:"since"`
	// Marked has the attributes that this line has changed. A mark that someone else made is not the line's to undo.
	Marked []string `json:"marked,omitempty"`
	// Marking has those that it was about to change. It is stored before the target is written, so after a crash the entry must
	// tell whether the change was made.
	Marking []string `json:"marking,omitempty"`
	// Hidden means that the mark has taken the entry out of the step's entries, so its absence there does not mean that it is gone.
	Hidden bool `json:"hidden,omitempty"`
	// System and Base say where the entry was. One of them may change, as when a server gets another address.
	System uint64 `json:"system"`
	Base   uint64 `json:"base,omitempty"`
}

// Settled returns the leaver for an entry that has been found, without a change in doubt. unmade has the edits that prune.set would make now.
func (l *Leaver) Settled(unmade []connector.Edit) *Leaver {
	settled := *l
	settled.Marked, settled.Marking, settled.Hidden = slices.Clone(l.Marked), nil, false
	for _, name := range l.Marking {
		if !slices.ContainsFunc(unmade, func(edit connector.Edit) bool { return strings.EqualFold(edit.Name, name) }) {
			settled.Marked = code.AppendName(settled.Marked, name)
		}
	}
	return &settled
}

// NewLeaver returns a leaver in this target, of whom nothing is known but the time.
func (t *Target) NewLeaver(since time.Time) *Leaver {
	return &Leaver{Since: since.UTC(), System: t.name, Base: t.base}
}

// Name is what a [Register] knows an entry by. How it is made is part of the state's format.
type Name string

// NameOf names an entry by the values that the step's link compares. An ID would not do: a mark may move the entry, and a later
// one may get its ID. Where the values are missing or do not tell entries apart, exactly adds the ID.
func (t *Target) NameOf(ctx context.Context, record connector.Record, exactly bool) Name {
	var parts []string
	for _, attribute := range t.Step.Link.Attributes {
		for _, key := range t.Rules.Keys(ctx, attribute, record.Entry.Get(attribute)) {
			parts = append(parts, strings.ToLower(attribute)+"="+key)
		}
	}
	slices.Sort(parts)
	switch {
	case len(parts) > 0 && !exactly:
	case t.LastingIDs:
		parts = append(parts, record.ID)
	default:
		parts = append(parts, entry.Nested(record.Entry).String())
	}
	if t.Step.Params != nil {
		parts = append(parts, fmt.Sprint(t.name, t.scope))
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return Name(sum[:len(store.Digest{})])
}

// Register has the leavers of one pruning step. It is safe for concurrent use.
type Register struct {
	key     store.Key
	mu      sync.Mutex
	leavers map[Name]*Leaver
}

// LoadRegisters returns a register for each step that must remember its leavers.
func LoadRegisters(ctx context.Context, u *unit.Unit, line *program.Line) (map[*program.Step]*Register, error) {
	registers := map[*program.Step]*Register{}
	for _, s := range line.Inferrers {
		if !s.Prune.Remembers() {
			continue
		}
		r := &Register{key: store.Key{Kind: store.Leavers, Step: s.Label}, leavers: map[Name]*Leaver{}}
		stored, err := u.Marks(ctx, r.key)
		if err != nil {
			return nil, err
		}
		for name, data := range stored {
			leaver := &Leaver{}
			if err := json.Unmarshal(data, leaver); err != nil || leaver.Since.IsZero() {
				return nil, fmt.Errorf("state: the leavers of %s cannot be read; reset that step's state to count their time anew", s.Label)
			}
			r.leavers[Name(name)] = leaver
		}
		registers[s] = r
	}
	return registers, nil
}

// IsEmpty reports whether it has nobody. The register may be nil.
func (r *Register) IsEmpty() bool {
	if r == nil {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.leavers) == 0
}

// Visible returns the names of the leavers who should be among the step's entries.
func (r *Register) Visible() (names []Name) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, leaver := range r.leavers {
		if !leaver.Hidden {
			names = append(names, name)
		}
	}
	return names
}

// Get returns a target's leaver, or nil.
func (r *Register) Get(t *Target, name Name) *Leaver {
	r.mu.Lock()
	defer r.mu.Unlock()
	leaver := r.leavers[name]
	if leaver == nil || leaver.System != t.name && (t.base == 0 || leaver.Base != t.base) {
		return nil
	}
	return leaver
}

// Find returns the leaver that a record is, and the name that it is kept under, or nil.
func (r *Register) Find(ctx context.Context, t *Target, record connector.Record) (Name, *Leaver) {
	name := t.NameOf(ctx, record, false)
	return name, r.Get(t, name)
}

func (r *Register) swap(name Name, leaver *Leaver) (old *Leaver) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old = r.leavers[name]
	if leaver == nil {
		delete(r.leavers, name)
	} else {
		r.leavers[name] = leaver
	}
	return old
}

// Put keeps a leaver, or with nil forgets one, and stores that with the unit's next commit.
func (r *Register) Put(u *unit.Unit, name Name, leaver *Leaver) {
	r.swap(name, leaver)
	r.save(u, name, leaver)
}

// PutAfter is Put for what follows from a write, and is undone just when that write is.
func (r *Register) PutAfter(u *unit.Unit, name Name, leaver *Leaver, write unit.Survival) {
	old := r.swap(name, leaver)
	u.Then(unit.Effect{
		Survives: write,
		Done:     func(u *unit.Unit) error { r.save(u, name, leaver); return nil },
		Undo:     func(*unit.Unit) error { r.swap(name, old); return nil },
	})
}

func (r *Register) save(u *unit.Unit, name Name, leaver *Leaver) {
	mark := connector.Mark{Key: string(name)}
	if leaver != nil {
		mark.Value, _ = json.Marshal(leaver) // it has only text, numbers and a time of today
	}
	u.Facts.Mark(r.key, mark)
}

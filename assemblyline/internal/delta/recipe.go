package delta

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/internal/store"
)

// Recipe ties a step's snapshots to the steps that they feed: a snapshot says what certain maps wrote to certain targets.
type Recipe struct {
	line *program.Line
	step *program.Step
	// was is the recipe as it is stored, or nil.
	was []byte
	storedRecipe
	// numbers gives the place in Targets of each step that claims, by its ID.
	numbers map[int]int
	// steps gives the step for each item of Targets. It is made when claims are first loaded.
	steps []*program.Step
	// leaverReads is [program.Line.LeaverReads].
	leaverReads []string
}

// storedRecipe is stored as JSON. The names of its fields are part of the format.
type storedRecipe struct {
	// Generation is mixed into the rows' digests, so that raising it offers everyone again.
	Generation uint64
	Steps      []recipeStep
	// HasLogic is unset in a recipe whose steps were described without their Logic.
	HasLogic bool `json:",omitempty"`
	// Targets only grows, since stored claims refer to its items by number. A target that is accepted takes its forerunner's.
	Targets []connector.Location
	// Kept, if the line has ever decrypted, names the attributes whose values the rows have.
	Kept []string `json:",omitempty"`
}

func readRecipe(ctx context.Context, from *store.Store, line *program.Line, step *program.Step) (*Recipe, error) {
	r := &Recipe{line: line, step: step, leaverReads: line.LeaverReads(step)}
	marks, err := from.Marks(ctx, r.key())
	if err != nil {
		return nil, err
	}
	r.was = marks[""]
	if r.was != nil {
		if err := json.Unmarshal(r.was, &r.storedRecipe); err != nil {
			return nil, fmt.Errorf("the state of %s is damaged; loopline state --reset forgets it: %w", step.Label, err)
		}
	}
	return r, nil
}

func (r *Recipe) key() store.Key { return store.Key{Kind: store.Recipe, Step: r.step.Label} }

func (r *Recipe) changedMarks() []connector.Mark {
	now, _ := json.Marshal(r.storedRecipe) // it has only numbers and text
	if bytes.Equal(now, r.was) {
		return nil
	}
	return []connector.Mark{{Value: now}}
}

// Accept takes the line as it now is, in the store's transaction, and offers nobody again.
func Accept(ctx context.Context, to *store.Store, line *program.Line, step *program.Step) error {
	r, err := readRecipe(ctx, to, line, step)
	if err != nil {
		return err
	}
	now := describeSteps(line, step)
	gone, come := r.unmatched(now, sameTarget)
	for i := range min(len(gone), len(come)) {
		for at, target := range r.Targets {
			if line.Relocate(target).SamePlace(line.Relocate(gone[i].Target)) && !slices.ContainsFunc(now, r.leadsTo(target)) {
				r.Targets[at] = come[i].Target
				break
			}
		}
	}
	r.Steps, r.HasLogic = now, true
	r.number()
	r.chooseKept()
	return to.PutMarks(ctx, r.key(), r.changedMarks())
}

func (r *Recipe) leadsTo(target connector.Location) func(recipeStep) bool {
	return func(s recipeStep) bool {
		return s.Role == roleSync && r.line.Relocate(s.Target).SamePlace(r.line.Relocate(target))
	}
}

// repeats reports whether a step would add or call again for an entry that has not changed.
func (r *Recipe) repeats() bool {
	return slices.ContainsFunc(r.Steps, func(s recipeStep) bool { return s.repeats })
}

// follow brings the recipe up to date with the line, or refuses if the snapshots' rows would then do harm.
func (r *Recipe) follow(hasRows bool) error {
	now := describeSteps(r.line, r.step)
	defer r.number()
	defer r.chooseKept()
	if r.was == nil || !hasRows {
		r.Steps, r.HasLogic = now, true
		return nil
	}
	described := now
	if !r.HasLogic {
		now = withoutLogic(now)
	}
	r.HasLogic = true
	if gone, come := r.unmatched(now, sameTarget); len(gone) > 0 && len(come) > 0 {
		if gone[0].place() == come[0].place() {
			return r.refusal("no longer fits the line: the params of " + come[0].label + " have changed, and may choose another target")
		}
		return r.refusal(fmt.Sprintf("was made for %s, but %s now writes to %s. If another line has the same name and state, give each a name of its own",
			gone[0].place(), come[0].label, come[0].place()))
	}
	gone, come := r.unmatched(now, sameStep)
	if len(come) == 0 && slices.Equal(shapes(r.Steps), shapes(now)) && !r.keepsTooLittle() {
		// An add or a call that is switched off and on again has not changed.
		r.Steps = slices.Concat(described, slices.DeleteFunc(gone, func(s recipeStep) bool { return s.Role != roleSend }))
		return nil
	}
	if at := slices.IndexFunc(now, func(s recipeStep) bool { return s.repeats }); at >= 0 {
		what := "a step that set values was moved or removed"
		if len(come) > 0 {
			what = "the map, link, code or condition of " + come[0].label + " has changed"
		} else if r.keepsTooLittle() {
			what = "it now reads more of a leaver than was kept of the decrypted rows"
		}
		return r.refusal(fmt.Sprintf("no longer fits the line: %s, and offering everyone again would repeat %s", what, now[at].label))
	}
	r.Generation++
	r.Steps = described
	return nil
}

func (r *Recipe) refusal(why string) error {
	step := r.step.Label
	if strings.ContainsAny(step, " \t'\"") {
		step = strconv.Quote(step)
	}
	return fmt.Errorf("the snapshot of %s %s. Nothing was written. To offer everyone as new, and forget who has left since the last run: "+
		"loopline state LINE --reset %s. To take the line as it now is, and offer nobody again: loopline state LINE --accept %[3]s", r.step.Label, why, step)
}

// unmatched pairs the stored steps off with those of now, and returns the rest of each.
func (r *Recipe) unmatched(now []recipeStep, same likeness) (gone, come []recipeStep) {
	gone = slices.DeleteFunc(slices.Clone(r.Steps), func(s recipeStep) bool { return !same(r.line, s, s) })
	for _, s := range now {
		if at := slices.IndexFunc(gone, func(old recipeStep) bool { return same(r.line, old, s) }); at >= 0 {
			gone = slices.Delete(gone, at, at+1)
		} else if same(r.line, s, s) {
			come = append(come, s)
		}
	}
	return gone, come
}

// number gives each step that claims an item of Targets.
func (r *Recipe) number() {
	r.numbers = map[int]int{}
	taken := map[int]bool{}
	for _, s := range r.line.Steps {
		if !s.Writes() || !r.step.Feeds(s) || !s.Connector.Modes().Has(connector.Update) {
			continue
		}
		at := 0
		for at < len(r.Targets) && (taken[at] || !r.line.Relocate(r.Targets[at]).SamePlace(s.Target)) {
			at++
		}
		if at == len(r.Targets) {
			r.Targets = append(r.Targets, placeOf(s))
		}
		r.numbers[s.ID], taken[at] = at, true
	}
}

// withGeneration mixes the generation into a content's digest. Generation 0 leaves it as format 1 stored it.
func (r *Recipe) withGeneration(content store.Digest) store.Digest {
	binary.BigEndian.PutUint64(content[:], binary.BigEndian.Uint64(content[:])^r.Generation)
	return content
}

// A claim's Target is a small number for the target that a step names in the line, and a digest with this bit set for one that
// params chose. The number is the step's in memory, and that of an item of Targets in the store.
const chosenBit = 1 << 63

// StepTarget returns the [store.Claim.Target] of the target that a step names.
func StepTarget(s *program.Step) uint64 { return uint64(s.ID) + 1 }

// ChosenTarget returns the [store.Claim.Target] for the digest of a target that params chose.
func ChosenTarget(digest uint64) uint64 { return digest | chosenBit }

// TargetStep returns the ID of the step that [StepTarget] was given, if it made the number.
func TargetStep(target uint64) (id int, ok bool) {
	return int(target) - 1, target != store.FormerTarget && target&chosenBit == 0
}

func (r *Recipe) stored(claims []store.Claim) (stored []store.Claim) {
	for _, claim := range claims {
		if id, ok := TargetStep(claim.Target); ok {
			number, known := r.numbers[id]
			if !known {
				continue
			}
			claim.Target = uint64(number) + 1
		}
		stored = append(stored, claim)
	}
	return stored
}

// loaded converts a claim from its stored form. It reports false for a claim on a target that the line no longer writes to.
func (r *Recipe) loaded(claim store.Claim) (store.Claim, bool) {
	number, ok := TargetStep(claim.Target)
	if !ok {
		return claim, true
	}
	if r.steps == nil {
		r.steps = r.stepsByNumber()
	}
	if number >= len(r.steps) || r.steps[number] == nil {
		return claim, false
	}
	claim.Target = StepTarget(r.steps[number])
	return claim, true
}

func (r *Recipe) stepsByNumber() []*program.Step {
	steps := make([]*program.Step, len(r.Targets))
	for number, location := range r.Targets {
		target := r.line.Relocate(location)
		for _, s := range r.line.Steps {
			own, numbered := r.numbers[s.ID]
			if numbered && own == number || steps[number] == nil && s.Writes() && s.Target.SamePlace(target) {
				steps[number] = s
			}
		}
	}
	return steps
}

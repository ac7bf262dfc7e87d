package validate

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxStates bounds the table of a pattern, whose states may be exponentially many.
const maxStates = 256

// Pattern is a regular expression. Package regexp takes longer over a short text than the rest of a row does, so ASCII text is
// matched by a table with one step for each byte. Other text, and a pattern that has no such table, are left to regexp.
type Pattern struct {
	*regexp.Regexp
	// states is a deterministic automaton that starts at the first, or nil.
	states []state
}

type state struct {
	next [utf8.RuneSelf]uint8
	// accepts means that a text which ends here matches.
	accepts bool
}

// Compile parses a pattern in the syntax of package regexp.
func Compile(text string) (*Pattern, error) {
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	return &Pattern{compiled, automaton{program}.states()}, nil
}

// Matches reports whether the pattern is found in the text.
func (p *Pattern) Matches(text string) bool {
	if p.states == nil {
		return p.MatchString(text)
	}
	number, at := uint8(0), &p.states[0]
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return p.MatchString(text)
		}
		// Most characters leave the state as it is, and with a branch the processor need not wait for each to be looked up.
		if next := at.next[text[i]]; next != number {
			number, at = next, &p.states[next]
		}
	}
	return at.accepts
}

// automaton makes a program deterministic. A state stands for the set of instructions at which a match may go on.
type automaton struct{ *syntax.Prog }

// states returns nil for a program that is too large, or that looks at the characters around a place, as \b does.
func (a automaton) states() (states []state) {
	looksAround := func(inst syntax.Inst) bool {
		return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}
	if len(a.Inst) > maxStates || slices.ContainsFunc(a.Inst, looksAround) {
		return nil
	}
	sets, numbers := [][]uint32{nil}, map[string]int{}
	// The first state is the start of the text, and is never reached again.
	for holds := syntax.EmptyBeginText; len(states) < len(sets); holds = 0 {
		set := append(slices.Clone(sets[len(states)]), uint32(a.Start)) // a match may start anywhere
		s := state{accepts: slices.ContainsFunc(a.follow(set, holds|syntax.EmptyEndText), a.isMatch)}
		set = a.follow(set, holds)
		for char := range s.next {
			next := a.step(set, rune(char))
			key := fmt.Sprint(next)
			if numbers[key] == 0 {
				numbers[key], sets = len(sets), append(sets, next)
			}
			if len(sets) > maxStates {
				return nil
			}
			s.next[char] = uint8(numbers[key])
		}
		states = append(states, s)
	}
	return states
}

func (a automaton) isMatch(at uint32) bool { return a.Inst[at].Op == syntax.InstMatch }

// follow adds the instructions that are reached without reading a character, at a place where those conditions hold.
func (a automaton) follow(from []uint32, holds syntax.EmptyOp) (reached []uint32) {
	for todo := slices.Clone(from); len(todo) > 0; todo = todo[1:] {
		if slices.Contains(reached, todo[0]) {
			continue
		}
		reached = append(reached, todo[0])
		switch inst := &a.Inst[todo[0]]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		default:
		}
	}
	return reached
}

// step returns the instructions that come after a character.
func (a automaton) step(from []uint32, char rune) (next []uint32) {
	for _, at := range from {
		switch inst := &a.Inst[at]; inst.Op {
		case syntax.InstMatch:
			return []uint32{at} // what follows a match cannot undo it
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(char) {
				next = append(next, inst.Out)
			}
		default:
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

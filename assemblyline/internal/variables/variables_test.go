package variables

import (
	"slices"
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/entry"
)

func counter() *program.Home { return &program.Home{Vars: map[string]entry.Value{"n": entry.Int(1)}} }

func TestEachLineAndEachCloneHasItsOwnVariables(t *testing.T) {
	line, called, set := counter(), counter(), Set{}
	set.Of(line).Set("n", entry.Int(2))
	clone := set.Clone()
	set.Of(line).Set("n", entry.Int(3))
	got := []int64{set.Of(called).Get("n").Int(), clone.Of(line).Get("n").Int(), set.Of(line).Get("n").Int(), Set{}.Of(line).Get("n").Int()}
	if !slices.Equal(got, []int64{1, 2, 3, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestRestoreAlsoUndoesALineThatWasCalledSince(t *testing.T) {
	line, called, set := counter(), counter(), Set{}
	set.Of(line).Set("n", entry.Int(2))
	checkpoint := new(Saver).Save(set)
	defer checkpoint.Release()
	for range 2 {
		set.Of(line).Set("n", entry.Int(9))
		set.Of(called).Set("n", entry.Int(9))
		checkpoint.Restore()
		if own, other := set.Of(line).Get("n").Int(), set.Of(called).Get("n").Int(); own != 2 || other != 1 {
			t.Errorf("got %d and %d", own, other)
		}
	}
}

func TestOnlyDearCheckpointsAreRationed(t *testing.T) {
	const cycles = 400
	for length, want := range map[int]int{freeCost: cycles, 100 * allowance: cycles / 100} {
		set, saver, made := Set{}, Saver{}, 0
		set.Of(&program.Home{}).Set("list", entry.List(slices.Repeat([]entry.Value{entry.Int(1)}, length)...))
		for range cycles {
			checkpoint := saver.Save(set)
			if checkpoint != nil {
				made++
			}
			checkpoint.Release()
			saver.CountCycle()
		}
		if made != want {
			t.Errorf("a list of %d had %d checkpoints, want %d", length, made, want)
		}
	}
}

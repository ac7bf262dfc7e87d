package exec

import (
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/program"
)

func TestEveryVerbOfAListHasAPerformer(t *testing.T) {
	for i, perform := range newVerbTable() {
		verb := program.Verb(i)
		if inList := verb != program.Root && verb != program.Iterate; inList != (perform != nil) {
			t.Errorf("verb %d (%s): may stand in a list of steps: %t, has a performer: %t", i, verb, inList, perform != nil)
		}
	}
}

package leavers

import (
	"testing"

	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/connector"
)

func TestAFileOnAServerCanBecomeEmptyToo(t *testing.T) {
	remote := program.Target{Location: connector.Location{System: "sftp://hr@files.example.org/west.csv"}}
	var first, second Parts
	first.LoopEnded(remote, true)
	_, marks := first.Compare(nil)
	stored := map[string][]byte{}
	for _, mark := range marks {
		stored[mark.Key] = mark.Value
	}
	second.LoopEnded(remote, false)
	if emptied, _ := second.Compare(stored); emptied != "the file "+remote.System {
		t.Errorf("emptied is %q", emptied)
	}
}

package packed_test

import (
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopline/loopline/assemblyline/internal/packed"
)

func TestWhatWasPackedIsReadUnlessItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number, part := rapid.Uint64().Draw(t, "number"), rapid.String().Draw(t, "part")
		data := packed.AppendPart(binary.AppendUvarint(nil, number), part)
		whole := packed.NewReader(string(data))
		if whole.Number() != number || whole.Part() != part || whole.Damaged || whole.Rest != "" {
			t.Fatalf("%q was misread", data)
		}
		cut := packed.NewReader(data[:rapid.IntRange(0, len(data)-1).Draw(t, "length")])
		cut.Number()
		if got := cut.Part(); got != nil || !cut.Damaged {
			t.Fatalf("got %q from data that was cut", got)
		}
	})
}

package schema

import (
	"bytes"
	"testing"
)

func FuzzCells(f *testing.F) {
	for _, seed := range []string{"s2:abn0:", "i2:-7f3:1.5", "t7:1 2 -60b4:true", "x9:short", "s-1:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cells, err := ParseCells(text, 2)
		if err != nil {
			return
		}
		spelt := AppendCells(nil, cells)
		if again, err := ParseCells(string(spelt), 2); err != nil || !bytes.Equal(AppendCells(nil, again), spelt) {
			t.Errorf("%q reads back as %v, %v", spelt, again, err)
		}
	})
}

package postgres

import "testing"

func FuzzArray(f *testing.F) {
	for _, seed := range []string{`{a,"b\"c",NULL}`, `[0:1]={{1},{2}}`, `{"\`, "NULL", ""} {
		f.Add(seed)
	}
	col := postgresColumn("tags", "text", -1)
	f.Fuzz(func(t *testing.T, text string) {
		decodeArray(col, text) // must end, whatever it is given
		var array arrayWriter
		array.add(text)
		if got := decodeArray(col, array.String()); got.Len() != 1 || got.At(0).String() != text {
			t.Errorf("%s reads as %v", &array, got)
		}
	})
}

package entry_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/textblock"
)

func spelt(e *entry.Entry) string { return string(entry.Nested(e).AppendJSONWithNulls(nil)) }

func TestNamesAndRowsAgreeWithPlainAccess(t *testing.T) {
	texts := []string{"a", "A", "b", "c", "d", "e", "f", "g"}
	names := make([]*entry.Name, len(texts))
	for i, text := range texts {
		names[i] = entry.NewName(text)
	}
	layouts := []*entry.Layout{entry.NewLayout("a", "b"), entry.NewLayout("b", "A"), entry.NewExactLayout("A", "a"), entry.NewLayout()}
	random := rand.New(rand.NewPCG(1, 2))
	var joined entry.PerLayout[string]
	for range 2000 {
		layout := layouts[random.IntN(len(layouts))]
		fast, _ := layout.Blank()
		plain := layout.New(nil)
		if random.IntN(8) == 0 {
			fast, plain = entry.New(), entry.New()
		}
		for step := range 12 {
			i := random.IntN(len(texts))
			value := entry.Int(int64(step))
			switch random.IntN(16) {
			case 0:
				fast.Remove(texts[i])
				plain.Remove(texts[i])
			case 1:
				fast = fast.Clone()
			case 2:
				value = entry.List(value, entry.Value{})
				fallthrough
			case 3, 4, 5, 6, 7:
				names[i].Set(fast, value)
				plain.Set(texts[i], value)
			}
			got, there := names[i].Lookup(fast)
			if value, ok := plain.Lookup(texts[i]); ok != there || !got.Equal(value) {
				t.Fatalf("%s of %s is %v, %v", texts[i], spelt(plain), got, there)
			}
			layout, values := fast.Row()
			known := joined.Of(layout, func(names []string) string { return strings.Join(names, ",") })
			if known != nil && (*known != strings.Join(plain.Names(), ",") || len(values) != len(plain.Names())) {
				t.Fatalf("the row of %s has the names %s", spelt(plain), *known)
			}
		}
		if spelt(fast) != spelt(plain) {
			t.Fatalf("got %s, want %s", spelt(fast), spelt(plain))
		}
	}
}

func TestABlocksTextsStayAsTheyWere(t *testing.T) {
	var block textblock.Block
	var buffer []byte
	var kept []string
	for i := range 1000 {
		buffer = fmt.Append(buffer[:0], strings.Repeat(strconv.Itoa(i), i%300))
		kept = append(kept, block.String(buffer))
	}
	for i, text := range kept {
		if text != strings.Repeat(strconv.Itoa(i), i%300) {
			t.Fatalf("text %d is %q", i, text)
		}
	}
}

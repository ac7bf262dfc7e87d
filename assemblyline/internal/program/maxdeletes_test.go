package program

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestMaxDeletesIsAWholeNumberOrAShare(t *testing.T) {
	for _, want := range []MaxDeletes{{}, {"0", 0, false}, {"50", 50, false}, {"0%", 0, true}, {"2.5%", 2.5, true}, {"30 %", 30, true}, {"100%", 100, true}} {
		if got, err := ParseMaxDeletes(want.Text); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", want.Text, got, err)
		}
	}
	for _, text := range []string{"-1", "-1%", "1.5", "101%", "NaN", "NaN%", "Inf", "Inf%", "1e400", "many", "%", "5%%", " "} {
		if _, err := ParseMaxDeletes(text); !strings.Contains(fmt.Sprint(err), "and not "+strconv.Quote(text)) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

package sqlconn

import (
	"strings"
	"testing"

	"github.com/loopline/loopline/connector/sqlconn/internal/dialect"
)

// standardSyntax has the quotes and comments that all databases share.
type standardSyntax struct{ dialect.Standard }

func (standardSyntax) Traits() dialect.Traits { return dialect.Traits{} }

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"SELECT :a, ':b' /* :c */ FROM t WHERE x::int = (:d) -- e", `"`, ":", "a; b;", "(()"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		scanned, err := scanTemplate(text, standardSyntax{})
		if err != nil {
			return
		}
		joined := scanned.texts[0]
		for i, name := range scanned.names {
			joined += ":" + name + scanned.texts[i+1]
		}
		if !strings.HasPrefix(text, joined) {
			t.Errorf("its parts make %q", joined)
		}
	})
}

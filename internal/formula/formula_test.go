package formula_test

import (
	"testing"

	"github.com/loopline/loopline/internal/formula"
)

func TestOnlyWhatCouldRunIsEscaped(t *testing.T) {
	for _, text := range []string{"", "-5", "-5.00 EUR", "-1.234,50 €", "-$5.00", "-EUR 5", "+5%", "-3 °C", "+1 (555) 010-0100", "-1e5", "-", "a=b", " -5", "\nnote", " "} {
		if got := formula.Escape(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"=1", " =1", "\n=1", "@x", "\tx", "-A1", "-A$1", "+SUM(1)", "-5 EUR+SUM(A1)", "-2+cmd|x!A0", "-EUR", "-5 A1", "-5 x(1)"} {
		if got := formula.Escape(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

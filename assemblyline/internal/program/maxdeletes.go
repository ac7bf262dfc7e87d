package program

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxDeletes is a step's bound for the delete guard. The zero MaxDeletes leaves the default.
type MaxDeletes struct {
	// Text is the setting as it was written.
	Text    string
	Limit   float64
	Percent bool
}

// ParseMaxDeletes reads a number, a percentage, or "" for the default.
func ParseMaxDeletes(text string) (MaxDeletes, error) {
	if text == "" {
		return MaxDeletes{}, nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	limit, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if valid := limit >= 0 && (percent && limit <= 100 || !percent && limit == float64(int64(limit))); err != nil || !valid {
		return MaxDeletes{}, fmt.Errorf("maxDeletes is a whole number such as 50, or a percentage such as 30%%, and not %q", text)
	}
	return MaxDeletes{Text: text, Limit: limit, Percent: percent}, nil
}

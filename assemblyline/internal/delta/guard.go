package delta

import (
	"fmt"
	"strconv"
	"strings"
)

// By default, deletes are refused when they are more than both of these.
const (
	harmlessCount   = 10
	harmlessPercent = 20
)

// Guard bounds the deletes of one step. The zero Guard has the default bound.
type Guard struct {
	bound   string
	limit   float64
	percent bool
}

// NewGuard returns the guard for a maxDeletes setting: a number, a percentage, or "" for the default.
func NewGuard(maxDeletes string) (Guard, error) {
	if maxDeletes == "" {
		return Guard{}, nil
	}
	digits, percent := strings.CutSuffix(maxDeletes, "%")
	limit, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if valid := limit >= 0 && (percent && limit <= 100 || !percent && limit == float64(int64(limit))); err != nil || !valid {
		return Guard{}, fmt.Errorf("maxDeletes is a whole number such as 50, or a percentage such as 30%%, and not %q", maxDeletes)
	}
	return Guard{bound: maxDeletes, limit: limit, percent: percent}, nil
}

// Check returns the refusal of that many deletes out of that many entries, or nil.
func (g Guard) Check(deletes, entries int, sourceIsEmpty bool) error {
	over := func(percent float64) bool { return float64(deletes)*100 > percent*float64(entries) }
	var why string
	switch {
	case deletes == 0 || g.percent && g.limit == 100:
		return nil
	case sourceIsEmpty:
		return fmt.Errorf("the source was empty, so %d of %d entries would be deleted; none was. If that is right, run once with "+
			"--allow-deletes, or set maxDeletes: 100%%", deletes, entries)
	case g.bound == "" && deletes > harmlessCount && over(harmlessPercent):
		why = fmt.Sprintf("more than %d and more than %d%%", harmlessCount, harmlessPercent)
	case g.bound != "" && (g.percent && over(g.limit) || !g.percent && float64(deletes) > g.limit):
		why = "more than " + g.bound
	default:
		return nil
	}
	return fmt.Errorf("%d of %d entries would be deleted, which is %s; none was. If that is right, run once with "+
		"--allow-deletes, or set another maxDeletes", deletes, entries, why)
}

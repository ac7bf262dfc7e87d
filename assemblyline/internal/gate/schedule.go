package gate

import (
	"context"
	"slices"

	"github.com/loopline/loopline/internal/ability"
)

// schedule sorts buffered writes into as few runs as it can, each of one connection. A write joins an earlier run only by
// passing writes that it has no tie with, so the runs succeed just if the writes would in their own order. That puts new
// parents before their children, and leaves a child that came too early to be refused.
type schedule struct {
	runs []run
	// floor is the run of the last write that none may pass.
	floor     int
	relations map[string]*relation
	// latest has the last run of each connection.
	latest map[*Conn]int
}

type run struct {
	c *Conn
	// writes are positions among the writes that were scheduled.
	writes []int
}

// relation has, for one [ability.Tie.Relation], the last run with any tie to it, the last with a tie to all its keys, and the
// last for each key.
type relation struct {
	last, all int
	byKey     map[string]int
}

// runsOf schedules writes. It asks for their ties on the connection that via gives for each.
func runsOf(ctx context.Context, writes []bufferedWrite, via func(*Conn) *Conn) []run {
	if first := writes[0].c; !slices.ContainsFunc(writes, func(w bufferedWrite) bool { return w.c != first }) {
		all := make([]int, len(writes))
		for i := range all {
			all[i] = i
		}
		return []run{{first, all}}
	}
	s := schedule{relations: map[string]*relation{}, latest: map[*Conn]int{}}
	var ties []ability.Tie
	gather := func(tie ability.Tie) { ties = append(ties, tie) }
	for i := range writes {
		w := &writes[i]
		ties = ties[:0]
		related, ok := via(w.c).conn.(ability.Related)
		if ok && related.Ties(ctx, &w.change, gather) {
			s.tie(ties, s.place(w.c, i, s.earliest(w.c, ties)))
		} else {
			s.floor = s.place(w.c, i, len(s.runs)-1)
		}
	}
	return s.runs
}

// earliest returns the last run that has a write which this one must follow.
func (s *schedule) earliest(c *Conn, ties []ability.Tie) int {
	earliest := s.floor
	for at := len(s.runs) - 1; at > earliest; at-- {
		if s.runs[at].c.system == c.system {
			earliest = at
		}
	}
	for _, tie := range ties {
		switch r := s.relations[tie.Relation]; {
		case r == nil:
		case tie.Key == "":
			earliest = max(earliest, r.last)
		default:
			earliest = max(earliest, r.all, r.byKey[tie.Key])
		}
	}
	return earliest
}

// place adds a write to the connection's last run or, if that is too early, to a new one. It returns which.
func (s *schedule) place(c *Conn, write, earliest int) int {
	at, ok := s.latest[c]
	if !ok || at < earliest {
		at = len(s.runs)
		s.runs, s.latest[c] = append(s.runs, run{c: c}), at
	}
	s.runs[at].writes = append(s.runs[at].writes, write)
	return at
}

func (s *schedule) tie(ties []ability.Tie, at int) {
	for _, tie := range ties {
		r := s.relations[tie.Relation]
		if r == nil {
			r = &relation{byKey: map[string]int{}}
			s.relations[tie.Relation] = r
		}
		r.last = max(r.last, at)
		if tie.Key == "" {
			r.all = at
		} else {
			r.byKey[tie.Key] = at
		}
	}
}

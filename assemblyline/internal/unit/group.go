package unit

import (
	"sync/atomic"
	"time"
)

// Group counts the finished cycles that wait to be made durable, and says when they are due.
type Group struct {
	// Every is the most cycles in a group, and Within the longest that one waits.
	Every  int
	Within time.Duration

	cycles int
	// overdue is set by the timer, since reading the clock after each cycle would cost as much as a step.
	overdue *atomic.Bool
	timer   *time.Timer
}

// Add counts a cycle.
func (g *Group) Add() {
	g.cycles++
	if g.cycles == 1 {
		overdue := new(atomic.Bool)
		g.overdue, g.timer = overdue, time.AfterFunc(g.Within, func() { overdue.Store(true) })
	}
}

// IsEmpty reports whether no cycle waits.
func (g *Group) IsEmpty() bool { return g.cycles == 0 }

// Room returns how many more cycles the group takes.
func (g *Group) Room() int { return g.Every - g.cycles }

// IsDue reports whether the group is full, or has waited long enough.
func (g *Group) IsDue() bool { return g.cycles > 0 && (g.cycles >= g.Every || g.overdue.Load()) }

// Reset starts the next group.
func (g *Group) Reset() {
	if g.timer != nil {
		g.timer.Stop()
	}
	*g = Group{Every: g.Every, Within: g.Within}
}

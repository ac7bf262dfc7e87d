package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// employee is a row of the company's export.
type employee struct {
	id, name, title, manager string
	// nick is what others refer to the person by, so a new one is a rename.
	nick  string
	teams []string
	// refused means that the target will not take today's row.
	refused bool
}

// badge is what the target holds of a person. Its manager is a nick.
type badge struct{ login, number, title, nick, manager string }

// books is what the targets hold: the people by id, and each team's nicks in order.
type books struct {
	people map[string]badge
	teams  map[string][]string
}

// company draws each day's export, and works out what a run must make of it.
type company struct {
	random *rand.Rand
	staff  []employee
	serial int
	// renamesApart means that a rename is a request of its own, as in LDAP, and stands though the rest of its row is refused.
	renamesApart bool
	// byDelta means that only the changed rows are passed on. There are then no teams, and no refused rows.
	byDelta bool
	// strangers means that today's export may name managers whom it lacks.
	strangers bool

	books
	// given has all the logins and numbers that anyone has had.
	given map[string]bool
}

const longestLogin, firstNumber = 5, 100

func newCompany(seed uint64) *company {
	return &company{random: rand.New(rand.NewPCG(seed, 0)), books: books{map[string]badge{}, map[string][]string{}}, given: map[string]bool{}}
}

func (c *company) pick(from ...string) string { return from[c.random.IntN(len(from))] }

func (c *company) fresh(prefix string) string {
	c.serial++
	return prefix + strconv.Itoa(c.serial)
}

// nextDay lets people join, leave and change. Some days have rows that are refused, and some managers who do not exist.
func (c *company) nextDay() {
	oneIn := func(n int) bool { return c.random.IntN(n) == 0 }
	refusals, strangers := oneIn(4) && !c.byDelta, oneIn(3)
	c.strangers = strangers
	c.staff = slices.DeleteFunc(c.staff, func(employee) bool { return oneIn(8) })
	joiners := 1 + c.random.IntN(6)
	if oneIn(12) {
		joiners = 90 // enough for the engine to stop looking up one by one
	}
	for range joiners {
		c.staff = append(c.staff, employee{id: c.fresh("e"), name: c.pick("jo", "Jo", "joanna", "joanne", "jo2"), nick: c.fresh("n")})
	}
	c.random.Shuffle(len(c.staff), func(i, j int) { c.staff[i], c.staff[j] = c.staff[j], c.staff[i] })
	for i := range c.staff {
		e := &c.staff[i]
		e.refused = refusals && oneIn(6)
		if e.title == "" || oneIn(4) {
			e.title, e.teams = c.pick("Clerk", "Lead", "Chief"), strings.Fields(c.pick("", "red", "blue", "red blue", "green"))
		}
		if c.byDelta {
			e.teams = nil
		}
		if oneIn(8) {
			e.nick = c.fresh("n")
		}
		left := !slices.ContainsFunc(c.staff, func(other employee) bool { return other.id == e.manager })
		if oneIn(4) || left && !strangers {
			e.manager = c.pick("", c.staff[c.random.IntN(len(c.staff))].id, c.staff[c.random.IntN(len(c.staff))].id)
		}
		if strangers && oneIn(10) {
			e.manager = c.pick("e" + strconv.Itoa(1+c.random.IntN(c.serial)))
		}
	}
}

// take gives the first of the values that nobody has had.
func (c *company) take(value func(n int) string) string {
	for n := 1; ; n++ {
		if key := strings.ToLower(value(n)); !c.given[key] {
			c.given[key] = true
			return value(n)
		}
	}
}

func (c *company) join(e employee) badge {
	return badge{
		login: c.take(func(n int) string {
			suffix := strconv.Itoa(n)
			if n == 1 {
				suffix = ""
			}
			return e.name[:min(len(e.name), longestLogin-len(suffix))] + suffix
		}),
		number: c.take(func(n int) string { return strconv.Itoa(firstNumber + n - 1) }),
	}
}

// follow brings the books up to date with the export, and returns the number of entries that fail.
func (c *company) follow() (failed int) {
	refusedAdd, refusedAny, newNicks := false, false, map[string]string{}
	for _, e := range c.staff {
		b, there := c.people[e.id]
		if e.refused {
			failed, refusedAny, refusedAdd = failed+1, true, refusedAdd || !there
			if there && c.renamesApart {
				b.nick = e.nick
				c.people[e.id] = b
			}
			continue
		}
		if !there {
			b = c.join(e)
		} else if c.byDelta {
			newNicks[b.nick] = e.nick
		}
		if b.nick = e.nick; b.title != "Chief" {
			b.title = e.title
		}
		c.people[e.id] = b
	}
	if !refusedAdd {
		maps.DeleteFunc(c.people, func(id string, _ badge) bool {
			return !slices.ContainsFunc(c.staff, func(e employee) bool { return e.id == id })
		})
	}
	for name := range c.teams {
		if !refusedAny {
			c.teams[name] = nil
		}
	}
	for _, e := range c.staff {
		if e.refused {
			continue
		}
		b := c.people[e.id]
		if manager, there := c.people[e.manager]; there || e.manager == "" {
			b.manager = manager.nick
		} else {
			failed, b.manager = failed+1, cmp.Or(newNicks[b.manager], b.manager)
		}
		c.people[e.id] = b
		for _, name := range e.teams {
			c.teams[name] = slices.Compact(slices.Sorted(slices.Values(append(c.teams[name], e.nick))))
		}
	}
	return failed
}

// adopt takes over the logins and numbers of today's joiners, whose order threads may change. They must be new all the same.
func (c *company) adopt(held books, before map[string]badge, given map[string]bool) error {
	c.given = given
	for id, b := range c.people {
		if _, wasThere := before[id]; wasThere {
			continue
		}
		b.login, b.number = held.people[id].login, held.people[id].number
		for _, value := range []string{strings.ToLower(b.login), b.number} {
			if given[value] || value == "" || len(value) > longestLogin {
				return fmt.Errorf("%s was given %q", id, value)
			}
			given[value] = true
		}
		c.people[id] = b
	}
	return nil
}

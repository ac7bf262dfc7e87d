package linetest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/loopline/loopline/internal/ability"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd/internal/outline"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/formentry"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/suggest"
)

// isolation changes a line so that it reaches nothing but one case's entries, in an order that is always the same.
type isolation struct {
	*reader
	testCase
	journal *journal
	steps   []*outline.Step
	// seeded has the marked entries that some step takes for its leavers.
	seeded map[*entry.Entry]bool
}

func (r *reader) isolate(file *linefile.File, c testCase) *journal {
	i := isolation{reader: r, testCase: c, journal: &journal{}, seeded: map[*entry.Entry]bool{}}
	file.Line.Errors.Rejects, file.Line.Errors.Report = "", ""
	file.Line.Guard = nil // a case is about what the line writes
	for s := range outline.Of(file).All() {
		switch step := s.Of.(type) {
		case *assemblyline.FlowControl:
			step.Threads, step.Processes = 1, 0
		case *assemblyline.ParallelForEach:
			step.MaxConcurrency = 1
		case *assemblyline.Move:
			if !s.Disabled {
				add := &assemblyline.Add{Name: step.Name, Map: assemblyline.Map{{To: "from", From: step.From}, {To: "to", From: step.To}}}
				*s.Slot, s.Connector = add, &add.Connector
			}
		}
		if s.Connector != nil {
			i.steps = append(i.steps, s)
		}
	}
	i.checkNames(file)
	if r.faults != nil {
		return nil
	}
	for n, table := range i.tables() {
		i.replace(i.steps[n], table)
	}
	for _, given := range c.given {
		if slices.ContainsFunc(given.items, func(e *entry.Entry) bool { _, marked := c.marked[e]; return marked && !i.seeded[e] }) {
			i.fault(given.key, "%s goes on an entry of an update without params whose prune has restore or deleteAfter", markedKey)
		}
	}
	return i.journal
}

func (i isolation) checkNames(file *linefile.File) {
	var all, writing []string
	for _, s := range i.steps {
		for _, name := range []string{s.Label(), s.Uses} {
			if name != "" && !slices.Contains(all, name) {
				all = append(all, name)
			}
			if name != "" && !s.Reads() && !slices.Contains(writing, name) {
				writing = append(writing, name)
			}
		}
	}
	before := len(i.faults)
	for _, given := range i.given {
		if name := given.key.Value; !slices.Contains(all, name) {
			i.fault(given.key, "the line has no connector, and no step with one, named %q; %s", name, suggest.Hint(name, all))
		}
	}
	for _, writes := range i.writes {
		if name := writes.key.Value; !slices.Contains(writing, name) {
			i.fault(writes.key, "no step or connector named %q writes; %s", name, suggest.Hint(name, writing))
		}
	}
	for _, s := range i.steps {
		// With an empty feed, a case that expects no writes could not fail.
		if s.Verb == outline.Feed && i.givenTo(s) == nil && !selfContained(*s.Connector) && len(i.faults) == before {
			i.fault(i.at, "this case gives the feed no entries; list them under given, as %s: [...]", s.Label())
		}
	}
	switch {
	case file.Request != nil && i.request == nil:
		i.fault(i.at, "requests feed this line, so the case needs request, with its query, headers or body")
	case file.Request == nil && (i.request != nil || i.response != nil):
		i.fault(i.at, "request and response go with a line that requests feed")
	}
}

// selfContained reports whether a connector has all its entries from the line itself.
func selfContained(c connector.Connector) bool {
	switch c.(type) {
	case memconn.Config, formentry.Config:
		return true
	default:
		return false
	}
}

func (i isolation) givenTo(s *outline.Step) *named[*entry.Entry] {
	return cmp.Or(find(i.given, s.Label()), find(i.given, s.Uses))
}

// tables returns each step's table. Steps share one if they use one connector with the same settings, unless the case
// gives each its own entries.
func (i isolation) tables() []memconn.Config {
	type source struct{ uses, identity string }
	sourceOf := func(n int) source {
		if s := i.steps[n]; s.Uses != "" {
			return source{s.Uses, settings.Identity(*s.Connector)}
		}
		return source{identity: strconv.Itoa(n)}
	}
	tables, shared := make([]memconn.Config, len(i.steps)), map[source]memconn.Config{}
	// A table is known by its name, which messages show as the place of an entry.
	taken := map[string]int{}
	newTable := func(name string, entries []*entry.Entry) memconn.Config {
		taken[name]++
		if taken[name] > 1 {
			name += " #" + strconv.Itoa(taken[name])
		}
		return memconn.Config{Name: name, Entries: entries}
	}
	for n, s := range i.steps {
		if given := find(i.given, s.Label()); given != nil {
			tables[n] = newTable(s.Label(), given.items)
			if _, ok := shared[sourceOf(n)]; !ok && find(i.given, s.Uses) == nil {
				shared[sourceOf(n)] = tables[n]
			}
		}
	}
	firstUser := map[string]*outline.Step{}
	for n, s := range i.steps {
		if tables[n].Name != "" {
			continue
		}
		if _, ok := shared[sourceOf(n)]; !ok {
			own, _ := (*s.Connector).(memconn.Config)
			if given := find(i.given, s.Uses); given != nil {
				if first := firstUser[s.Uses]; first != nil && len(given.items) > 0 {
					i.fault(given.key, "%s and %s use %s with different settings, so give their entries by the steps' names", first.Label(), s.Label(), s.Uses)
				}
				own.Entries, firstUser[s.Uses] = given.items, s
			}
			shared[sourceOf(n)] = newTable(cmp.Or(s.Uses, s.Label()), own.Entries)
		}
		tables[n] = shared[sourceOf(n)]
	}
	return tables
}

// leaversOf returns the table's marked entries, if the step remembers whom it marks.
func (i isolation) leaversOf(s *outline.Step, table memconn.Config) (leavers []ability.Leaver) {
	update, ok := s.Of.(*assemblyline.Update)
	if !ok || update.Prune == nil || update.Prune.Restore == nil && update.Prune.DeleteAfter == 0 {
		return nil
	}
	for _, e := range table.Entries {
		if age, marked := i.testCase.marked[e]; marked {
			leavers, i.seeded[e] = append(leavers, ability.Leaver{Record: connector.Record{Entry: e}, Age: age}), true
		}
	}
	return leavers
}

func (i isolation) replace(s *outline.Step, table memconn.Config) {
	// A case is a first run, which resumes nothing.
	if s.Resume != nil {
		*s.Resume = nil
	}
	// Entries that say how they changed stand for what a snapshot would pass on.
	if s.Delta != nil && slices.ContainsFunc(table.Entries, func(e *entry.Entry) bool { return e.Operation != "" }) {
		*s.Delta = nil
	}
	hasParams := s.Params != nil && len(*s.Params) > 0
	if _, parses := (*s.Connector).(formentry.Config); i.givenTo(s) == nil && s.Reads() && selfContained(*s.Connector) && (parses || hasParams) {
		return
	}
	stand := standIn{table: table, name: cmp.Or(s.Name, s.Uses, s.Verb), verb: "add", journal: i.journal}
	if listed := cmp.Or(find(i.writes, s.Label()), find(i.writes, s.Uses)); listed != nil {
		stand.name = listed.key.Value
	}
	if s.Verb == "move" {
		stand.verb = s.Verb
	}
	if describer, ok := (*s.Connector).(connector.Describer); ok {
		stand.readOnly = describer.Traits().ReadOnly
	}
	stand.rules, _ = (*s.Connector).(ability.RuleKnower)
	if !hasParams {
		stand.leavers = i.leaversOf(s, table)
	}
	*s.Connector = stand
	if hasParams {
		for n := range *s.Params {
			(*s.Params)[n].To = paramsSetting + "." + (*s.Params)[n].To
		}
	}
}

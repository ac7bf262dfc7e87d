package connectortest

import (
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

// position is the marks that runs have stored.
type position map[string][]byte

func (p position) store(marks []connector.Mark) {
	for _, mark := range marks {
		if mark.Value == nil {
			delete(p, mark.Key)
		} else {
			p[mark.Key] = mark.Value
		}
	}
}

// readOn returns what a run reads from a position.
func (s *system) readOn(stored position) (records []connector.Record) {
	s.inRun(connector.Iterate|connector.Resume, func(_ *Host, conn connector.Conn) {
		from := connector.Position{Marks: map[string][]byte{}, Guard: func(int, int) error { return nil }}
		for key, value := range stored {
			from.Marks[key] = slices.Clone(value)
		}
		records = s.drain(ability[connector.Resumer](s, conn).Resume(s.Context(), from))
	})
	return records
}

func checkResume(s *system) {
	stored := position{}
	// run commits so many entries, and returns them.
	run := func(commits int) (committed []*entry.Entry) {
		for _, record := range s.readOn(stored) {
			if record.Entry != nil {
				if len(committed) == commits {
					break
				}
				committed = append(committed, record.Entry)
			}
			if record.Progress != nil {
				stored.store(record.Progress.Marks)
			}
		}
		return committed
	}
	// A change feed may offer entries again until it has been read whole, but none may be lost.
	const all = -1
	got := slices.Compact(s.describe(append(run(4), run(all)...)))
	if want := s.describe(s.seed); !slices.Equal(got, want) {
		s.Errorf("a run that stopped early and the next:\n got %q\nwant %q", got, want)
	}
	s.same("a run after everything was committed", run(all), nil)
}

func checkDoubt(s *system) {
	stored := position{}
	var doubted []*entry.Entry
	for _, record := range s.readOn(stored) {
		switch progress := record.Progress; {
		case progress == nil:
		case progress.Doubt == nil:
			stored.store(progress.Marks)
		case !slices.Equal(keysOf(progress.Doubt), keysOf(progress.Marks)):
			s.Fatalf("Doubt has the keys %q, and Marks %q", keysOf(progress.Doubt), keysOf(progress.Marks))
		default:
			stored.store(progress.Doubt)
			doubted = append(doubted, record.Entry)
		}
	}
	if len(doubted) == 0 {
		s.Skip("no record has a Doubt")
	}
	s.same("a run after doubts were stored", entriesOf(s.readOn(stored)), doubted)
}

func keysOf(marks []connector.Mark) (keys []string) {
	for _, mark := range marks {
		keys = append(keys, mark.Key)
	}
	slices.Sort(keys)
	return keys
}

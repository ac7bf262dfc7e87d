package connectortest

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/parsers"
)

func checkIterate(s *system) {
	s.inRun(connector.Iterate, func(_ *Host, conn connector.Conn) {
		first := entriesOf(s.readAll(s.Context(), conn))
		s.same("a first reading", first, s.seed)
		for _, e := range first {
			if e != nil {
				e.Set(s.Key, entry.Text("changed"))
			}
		}
		left, err := ability[connector.Iterable](s, conn).Iterate(s.Context())
		s.must(err)
		_, err = left.Next(s.Context())
		s.must(err)
		if sizer, ok := left.(connector.Sizer); ok && sizer.Fraction() > 1 {
			s.Errorf("Fraction is %v", sizer.Fraction())
		}
		s.must(left.Close())
		s.same("a reading after one was changed and one left early", entriesOf(s.readAll(s.Context(), conn)), s.seed)
	})
}

// checkCancel allows a reading to finish from its buffer, but not to pass a part off as the whole.
func checkCancel(s *system) {
	s.inRun(connector.Iterate, func(_ *Host, conn connector.Conn) {
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		it, err := ability[connector.Iterable](s, conn).Iterate(ctx)
		s.must(err)
		defer it.Close()
		var read []*entry.Entry
		for range 1000 {
			record, err := it.Next(ctx)
			switch {
			case err == nil:
				read = append(read, record.Entry)
				cancel()
				continue
			case errors.Is(err, io.EOF):
				s.same("a cancelled reading that ended with io.EOF", read, s.seed)
			case !errors.Is(err, context.Canceled):
				s.Errorf("after cancelling, Next gives %q, which is not context.Canceled", err)
			}
			return
		}
		s.Error("a cancelled reading does not end")
	})
}

func checkColumns(s *system) {
	s.inRun(connector.Iterate, func(_ *Host, conn connector.Conn) {
		it, err := ability[connector.Iterable](s, conn).Iterate(s.Context())
		s.must(err)
		defer it.Close()
		_, err = it.Next(s.Context())
		s.must(err)
		source, ok := it.(parsers.Columned)
		if !ok {
			source = optional[parsers.Columned](s, conn)
		}
		if names := source.Columns(); len(names) > 0 && entry.NewLayout(names...).Index(s.Key) < 0 {
			s.Errorf("Columns is %q, which lacks %s", names, s.Key)
		}
	})
}

func checkRepeater(s *system) {
	s.inRun(connector.Iterate, func(_ *Host, conn connector.Conn) {
		if !optional[connector.Repeater](s, conn).Repeatable() {
			s.Skip("it is not repeatable")
		}
		first, second := s.readAll(s.Context(), conn), s.readAll(s.Context(), conn)
		if !slices.EqualFunc(first, second, func(a, b connector.Record) bool { return a.Entry.String(s.Key) == b.Entry.String(s.Key) }) {
			s.Error("it is said to be repeatable, but a second reading gives other entries or another order")
		}
	})
}

// checkWitness can only try a source that is whole. What cuts one short is the system's own affair.
func checkWitness(s *system) {
	host := NewHost()
	env := host.Env(connector.Iterate)
	env.InfersDeletes = true
	s.with(s.connector, env, host, func(_ *Host, conn connector.Conn) {
		s.same("a reading in a run that infers deletes", entriesOf(s.readAll(s.Context(), conn)), s.seed)
		if reason := host.Incomplete(); reason != "" {
			s.Errorf("a source that was read whole is said to be incomplete: %s", reason)
		}
	})
}

func criterion(attribute string, operator connector.Operator, texts ...string) connector.Criterion {
	values := make([]entry.Value, len(texts))
	for i, text := range texts {
		values[i] = entry.Text(text)
	}
	if len(values) == 1 {
		return connector.Criterion{Attribute: attribute, Operator: operator, Values: values[0]}
	}
	return connector.Criterion{Attribute: attribute, Operator: operator, Values: entry.List(values...)}
}

func (s *system) byKey(key string) connector.Link {
	return connector.Link{{criterion(s.Key, connector.Equals, key)}}
}

func (s *system) links() []connector.Link {
	links := []connector.Link{
		s.byKey("k1"), s.byKey("absent"), s.byKey("*"), s.byKey("k%"),
		{{criterion(s.Key, connector.Equals, "k2", "k4", "absent")}},
		{{criterion(s.Key, connector.NotEquals, "k2", "k4")}},
		append(s.byKey("k1"), append(s.byKey("k3"), s.byKey("k1")...)...),
		{{criterion(s.Key, connector.Greater, "k2"), criterion(s.Key, connector.Less, "k5")}},
	}
	for _, operator := range []connector.Operator{
		connector.NotEquals, connector.Less, connector.LessOrEqual, connector.Greater, connector.GreaterOrEqual,
	} {
		links = append(links, connector.Link{{criterion(s.Key, operator, "k3")}})
	}
	if s.Text == "" {
		return links
	}
	for _, key := range []string{"k1", "k2"} {
		links = append(links, connector.Link{{criterion(s.Key, connector.Equals, key), criterion(s.Text, connector.Equals, "abc")}})
	}
	for _, text := range append(texts(), "*", "%", "_", "'", `"`, `\`, "(", "a", "z", "x' or '1'='1", "*)(cn=*") {
		for _, operator := range []connector.Operator{connector.Equals, connector.Contains, connector.StartsWith, connector.EndsWith} {
			links = append(links, connector.Link{{criterion(s.Text, operator, text)}})
		}
	}
	return links
}

// supports reports false for a link that Find may refuse. One that lacks NotEquals need not have "or" either.
func (s *system) supports(link connector.Link) bool {
	if s.Operators == nil {
		return true
	}
	hasOr := slices.Contains(s.Operators, connector.NotEquals)
	return (hasOr || len(link) == 1) && !slices.ContainsFunc(slices.Concat(link...), func(c connector.Criterion) bool {
		return !slices.Contains(s.Operators, c.Operator) || !hasOr && c.Values.Len() > 1
	})
}

func checkFind(s *system) {
	s.inRun(s.findMode(), func(_ *Host, conn connector.Conn) {
		finder := ability[connector.Finder](s, conn)
		for _, link := range s.links() {
			records, err := finder.Find(s.Context(), link)
			if err != nil {
				if s.supports(link) {
					s.Errorf("finding %s: %v", link, err)
				}
				continue
			}
			want := slices.DeleteFunc(slices.Clone(s.seed), func(e *entry.Entry) bool { return !link.Matches(e) })
			s.same("finding "+link.String(), entriesOf(records), want)
			for _, record := range records {
				record.Entry.Set(s.Key, entry.Text("changed")) // later lookups must not see this
			}
		}
		if batcher, ok := conn.(connector.BatchFinder); ok {
			checkFindAll(s, finder, batcher, s.Key, "k2", "absent", "k1", "k2", "*")
			if s.Text != "" {
				checkFindAll(s, finder, batcher, s.Text, append(texts(), "%")...)
			}
		}
		if whole, ok := conn.(connector.WholeFinder); ok {
			checkFindEvery(s, whole)
		}
	})
}

func checkFindEvery(s *system, finder connector.WholeFinder) {
	var records []connector.Record
	visit := func(record connector.Record) error {
		records = append(records, record)
		return nil
	}
	whole, err := finder.FindEvery(s.Context(), []string{s.Key}, len(s.seed), visit)
	s.must(err)
	if whole {
		s.same("FindEvery", entriesOf(records), s.seed)
	}
	if whole, _ := finder.FindEvery(s.Context(), []string{s.Key}, len(s.seed)-1, visit); whole {
		s.Errorf("FindEvery gives more entries than it may")
	}
}

func checkFindAll(s *system, finder connector.Finder, batcher connector.BatchFinder, attribute string, values ...string) {
	var links []connector.Link
	for _, value := range values {
		links = append(links, connector.Link{{criterion(attribute, connector.Equals, value)}})
	}
	answers, err := batcher.FindAll(s.Context(), links)
	s.must(err)
	if len(answers) != len(links) {
		s.Fatalf("FindAll gives %d answers for %d links", len(answers), len(links))
	}
	for i, link := range links {
		want, err := finder.Find(s.Context(), link)
		s.must(err)
		if !slices.EqualFunc(answers[i], want, func(a, b connector.Record) bool { return a.ID == b.ID && a.Entry.Equal(b.Entry) }) {
			s.Errorf("for %s, FindAll gives %q and Find %q", link, s.describe(entriesOf(answers[i])), s.describe(entriesOf(want)))
		}
	}
}

func checkPages(s *system) {
	s.inRun(connector.Pages, func(_ *Host, conn connector.Conn) {
		for _, page := range []connector.Page{{Limit: 2, Execution: "short"}, {Limit: 3, Execution: "full"}} {
			var read []*entry.Entry
			for page.Offset <= 2*len(s.seed) {
				entries, err := ability[connector.Pager](s, conn).Page(s.Context(), page)
				s.must(err)
				if len(entries) > page.Limit {
					s.Errorf("a page of %d has %d entries", page.Limit, len(entries))
				}
				if len(entries) == 0 {
					break
				}
				read = append(read, entries...)
				page.Offset += len(entries)
			}
			s.same("all pages", read, s.seed)
		}
	})
}

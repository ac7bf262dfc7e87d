package connectortest

import (
	"context"
	"errors"
	"slices"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
)

func adding(e *entry.Entry) connector.Change { return connector.Change{Operation: entry.Add, Entry: e} }

func (s *system) apply(conn connector.Conn, change connector.Change) connector.Record {
	s.Helper()
	record, err := ability[connector.Applier](s, conn).Apply(s.Context(), change)
	s.must(err)
	return record
}

func (s *system) findOne(conn connector.Conn, key string) connector.Record {
	s.Helper()
	records, err := ability[connector.Finder](s, conn).Find(s.Context(), s.byKey(key))
	s.must(err)
	if len(records) != 1 || records[0].ID == "" {
		s.Fatalf("finding %s gives %+v, and not one record with an ID", key, records)
	}
	return records[0]
}

// inCycle is inRun with the savepoint that the engine sets before a cycle, and a good end.
func (s *system) inCycle(mode connector.Mode, do func(connector.Conn)) {
	s.Helper()
	s.inRun(mode, func(host *Host, conn connector.Conn) {
		s.transact(host, connector.Transaction.Savepoint)
		do(conn)
		s.must(host.Publish(s.Context()))
	})
}

func checkAdd(s *system) {
	want := slices.Clone(s.seed)
	s.inCycle(connector.Add, func(conn connector.Conn) {
		for i, text := range texts() {
			e := s.entry("n"+string(rune('1'+i)), text)
			given := e.Clone()
			change := adding(given)
			change.Reply = i%2 == 1
			if record := s.apply(conn, change); change.Reply {
				s.same("the reply to an add", []*entry.Entry{record.Entry}, []*entry.Entry{e})
			}
			if !given.Equal(e) {
				s.Error("Apply changed the entry that it was given")
			}
			given.Set(s.Key, entry.Text("changed"))
			want = append(want, e)
		}
	})
	s.holds("after adding", want...)
}

func checkUpdate(s *system) {
	if s.Text == "" {
		s.Fatal("the connector can update, so the Subject needs Text")
	}
	added, changed, cleared := s.entry("n1", "new"), s.entry("k1", `it's 100% "*"`), s.entry("k2", "")
	s.inCycle(connector.Update, func(conn connector.Conn) {
		change := adding(added.Clone())
		change.Link = s.byKey("n1")
		if written, found := s.apply(conn, change), s.findOne(conn, "n1"); written.ID != found.ID {
			s.Errorf("an entry is added with the ID %q and found with %q", written.ID, found.ID)
		}
		for key, value := range map[string]entry.Value{"k1": changed.Get(s.Text), "k2": {}} {
			target := s.findOne(conn, key)
			old := target.Entry.Get(s.Text)
			edit := connector.Edit{Name: s.Text, Old: old, New: value, Added: slices.Collect(value.Values()), Removed: slices.Collect(old.Values())}
			written := s.apply(conn, connector.Change{Operation: entry.Modify, Target: target, Edits: []connector.Edit{edit}, Link: s.byKey(key), Reply: true})
			found := s.findOne(conn, key)
			if written.ID != target.ID || found.ID != target.ID {
				s.Errorf("the ID %q is %q after a modify, and %q when found again", target.ID, written.ID, found.ID)
			}
			s.same("the reply to a modify, and a lookup", []*entry.Entry{written.Entry}, []*entry.Entry{found.Entry})
		}
		if _, ok := conn.(connector.Iterable); ok {
			checkIDs(s, conn)
		}
	})
	s.holds("after updating", append(s.seed[2:], added, changed, cleared)...)
}

// checkIDs guards a prune, which deletes each entry whose ID no lookup gave.
func checkIDs(s *system, conn connector.Conn) {
	seen := map[string]bool{}
	for _, record := range s.readAll(s.Context(), conn) {
		key := record.Entry.String(s.Key)
		if key == "" {
			continue
		}
		if found := s.findOne(conn, key); found.ID != record.ID || seen[record.ID] {
			s.Errorf("%s is iterated with the ID %q and found with %q; it must be the same, and no other entry's", key, record.ID, found.ID)
		}
		seen[record.ID] = true
	}
}

func (s *system) deleting(conn connector.Conn, key string) connector.Change {
	s.Helper()
	return connector.Change{Operation: entry.Delete, Target: s.findOne(conn, key), Link: s.byKey(key)}
}

func checkDelete(s *system) {
	s.inCycle(connector.Delete, func(conn connector.Conn) {
		s.apply(conn, s.deleting(conn, "k1"))
		left, err := ability[connector.Finder](s, conn).Find(s.Context(), s.byKey("k1"))
		s.must(err)
		s.same("finding a deleted entry", entriesOf(left), nil)
	})
	s.holds("after deleting", s.seed[1:]...)
}

func checkGone(s *system) {
	if !s.ReportsGone {
		s.Skip("the Subject does not set ReportsGone")
	}
	s.inRun(connector.Delete, func(host *Host, conn connector.Conn) {
		s.transact(host, connector.Transaction.Savepoint)
		change := s.deleting(conn, "k1")
		s.apply(conn, change)
		_, err := ability[connector.Applier](s, conn).Apply(s.Context(), change)
		if _, gone := errors.AsType[*connector.Gone](err); !gone {
			s.Errorf("deleting an entry again gives %v, which is no *connector.Gone", err)
		}
	})
}

func checkStager(s *system) {
	host, kept := NewHost(), s.entry("n2", "written")
	defer func() { s.must(host.Close()) }()
	sink := s.stage(host, s.entry("n1", "dropped"))
	if s.stage(host, kept) != sink {
		s.Fatal("two entries for one target have different Sinks")
	}
	sink.Drop()
	s.must(sink.Write(kept.Clone()))
	s.must(host.Publish(s.Context()))
	s.must(host.Close())
	s.holds("after one staged entry was dropped and one written", append(s.seed, kept)...)
}

// stage closes its connection, which the Sink must outlast.
func (s *system) stage(host *Host, e *entry.Entry) connector.Sink {
	conn, err := s.connector.Open(s.Context(), host.Env(connector.Add))
	s.must(err)
	defer func() { s.must(conn.Close()) }()
	given := e.Clone()
	sink, err := optional[connector.Stager](s, conn).Stage(s.Context(), given)
	s.must(err)
	if !given.Equal(e) {
		s.Error("Stage changed the entry that it was given")
	}
	given.Set(s.Key, entry.Text("changed"))
	return sink
}

func checkBatch(s *system) {
	added := []*entry.Entry{s.entry("n1", "a*c"), s.entry("n2", "o'k"), s.entry("n3", "50%")}
	s.inCycle(connector.Add, func(conn connector.Conn) {
		batcher, ok := conn.(connector.BatchApplier)
		if !ok {
			s.Skip("the connection is no BatchApplier")
		}
		var changes []connector.Change
		for _, e := range added {
			changes = append(changes, connector.Change{Operation: entry.Add, Entry: e.Clone(), Reply: true})
		}
		for _, changes := range [][]connector.Change{nil, changes} {
			records, err := batcher.ApplyAll(s.Context(), changes)
			s.must(err)
			if len(records) != len(changes) {
				s.Fatalf("ApplyAll gives %d records for %d changes", len(records), len(changes))
			}
			for i := range records {
				s.same("a reply in a batch", entriesOf(records[i:i+1]), added[i:i+1])
			}
		}
	})
	s.holds("after a batch", append(s.seed, added...)...)
}

func checkTransaction(s *system) {
	kept := []*entry.Entry{s.entry("n1", "released"), s.entry("n5", "after an undo")}
	s.inRun(connector.Add, func(host *Host, conn connector.Conn) {
		if len(host.Transactions()) == 0 {
			s.Skip("the connection joins no transaction")
		}
		write := func(e *entry.Entry) {
			s.transact(host, connector.Transaction.Savepoint)
			s.apply(conn, adding(e.Clone()))
		}
		write(kept[0])
		s.transact(host, connector.Transaction.Release)
		write(s.entry("n2", "undone"))
		write(s.entry("n3", "released, then undone"))
		s.transact(host, connector.Transaction.Release)
		s.transact(host, connector.Transaction.Savepoint) // one that sees no write
		s.transact(host, connector.Transaction.Undo)
		s.transact(host, connector.Transaction.Undo)
		write(kept[1])
		s.must(host.Commit(s.Context()))
		write(s.entry("n6", "never committed"))
	})
	s.holds("after undoing, committing and closing", append(s.seed, kept...)...)
}

func checkDryRun(s *system) {
	for _, mode := range []connector.Mode{connector.Add, connector.Update, connector.Delete} {
		if s.connector.Modes().Has(mode) {
			host := NewHost()
			env := host.Env(mode)
			env.DryRun = true
			s.with(s.connector, env, host, func(*Host, connector.Conn) { s.must(host.Publish(s.Context())) })
		}
	}
	s.holds("after a dry run", s.seed...)
}

// checkCall asks little, since what a request means is the system's own affair.
func checkCall(s *system) {
	s.inCycle(connector.Call, func(conn connector.Conn) {
		request := s.entry("n1", "a*c")
		given := request.Clone()
		_, err := ability[connector.Caller](s, conn).Call(s.Context(), given)
		s.must(err)
		if !given.Equal(request) {
			s.Error("Call changed the request")
		}
	})
}

func (s *system) transact(host *Host, step func(connector.Transaction, context.Context) error) {
	s.Helper()
	s.must(each(host.Transactions(), func(t connector.Transaction) error { return step(t, s.Context()) }))
}

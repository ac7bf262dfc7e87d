package ldapconn_test

import (
	"errors"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/testservers"
)

func merging(target connector.Record, name string, values ...string) (changes []connector.Change) {
	old := target.Entry.Get(name)
	for _, value := range values {
		edit := connector.Edit{Name: name, Old: old, New: old.Append(entry.Text(value)), Added: []entry.Value{entry.Text(value)}}
		changes, old = append(changes, connector.Change{Operation: entry.Modify, Target: target, Edits: []connector.Edit{edit}}), edit.New
	}
	return changes
}

func TestMergesLandTogetherAndTheRefusedOneIsNamed(t *testing.T) {
	server := testservers.OpenLDAP(t)
	d := open(t, settings(server))
	add(t, d, person(server.Base, "ann", "mail=a@x"))
	ann := findOne(t, d, "uid", "ann")
	records, err := d.ApplyAll(t.Context(), append(merging(ann, "mail", "b@x", "c@x"), adds(people(server.Base, 2)...)...))
	testservers.Check(t, err)
	equal(t, []string{records[0].ID, records[1].ID, records[3].ID}, []string{ann.ID, ann.ID, findOne(t, d, "uid", "u1").ID})

	// A mail address must be ASCII.
	ann = findOne(t, d, "uid", "ann")
	records, err = d.ApplyAll(t.Context(), append(adds(person(server.Base, "bob")), merging(ann, "mail", "d@x", "é@x", "f@x")...))
	if refused, ok := errors.AsType[*connector.BatchError](err); !ok || refused.Index != 2 {
		t.Fatalf("got the error %#v", err)
	}
	equal(t, []string{records[1].ID, records[2].ID, records[3].ID}, []string{ann.ID, "", ""})
	equal(t, texts(findOne(t, d, "uid", "ann").Entry.Get("mail")), []string{"a@x", "b@x", "c@x", "d@x"})
}

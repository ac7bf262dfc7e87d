package sqlconn_test

import (
	"crypto/rand"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/sqlconn"
	"github.com/loopline/loopline/entry"
)

func TestCreateIndexesEachGroupOfAnOrLink(t *testing.T) {
	for indexed, start := range map[string]func(testing.TB) *fixture{
		"SELECT (SELECT group_concat(name) FROM pragma_index_info(l.name)) FROM pragma_index_list('people') l ORDER BY 1":                                onSQLite,
		"SELECT replace(substring(pg_get_indexdef(indexrelid) FROM '\\((.*)\\)'), ' ', '') FROM pg_index WHERE indrelid = 'people'::regclass ORDER BY 1": onPostgres,
	} {
		t.Run("", func(t *testing.T) {
			f := start(t)
			long := ""
			for range 500 {
				long += rand.Text()
			}
			c := f.open(sqlconn.Config{Table: "people", Create: true}, connector.Update)
			change := adding(texts("id", long, "given", "Ann", "sn", "Lee", "city", "Oslo"))
			change.Link = connector.Link{on("ID", long)[0], append(on("given", "Ann")[0], on("sn", "Lee")[0]...), on("id", "1")[0]}
			f.ok(f.try(c, change))
			f.commit()
			f.equal(f.committed(indexed), "given,sn id")
			f.equal(values(f.find(c, change.Link), "city"), "Oslo")
		})
	}
}

func TestMergesWriteAnArrayOnceUnlessATriggerWouldNotice(t *testing.T) {
	f := onPostgres(t)
	f.exec(`CREATE TABLE plain (cn text PRIMARY KEY, member text[]); INSERT INTO plain VALUES ('staff', '{a}');
		CREATE TABLE watched (LIKE plain INCLUDING ALL); INSERT INTO watched SELECT * FROM plain;
		CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE TRIGGER pass BEFORE UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION pass()`)
	// Each version of a row takes the next place in the page.
	for table, place := range map[string]string{"plain": "(0,2)", "watched": "(0,4)"} {
		c := f.open(sqlconn.Config{Table: table}, connector.Update)
		group := f.find(c, on("cn", "staff"))[0]
		var changes []connector.Change
		old := group.Entry.Get("member")
		for value := range entry.Texts("b", "c", "d").Values() {
			edit := connector.Edit{Name: "member", Old: old, New: old.Append(value), Added: []entry.Value{value}}
			changes, old = append(changes, connector.Change{Operation: entry.Modify, Target: group, Edits: []connector.Edit{edit}}), edit.New
		}
		records, err := c.ApplyAll(f.Context(), changes)
		f.ok(err)
		f.commit()
		f.equal(records[2].ID, group.ID)
		f.equal(f.committed("SELECT member::text || ctid FROM "+table), "{a,b,c,d}"+place)
	}
}

package httpconn_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/connector/httpconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/memconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/hooks"
	"github.com/loopline/loopline/parsers/jsonparser"
)

type object = map[string]any

// shop is a collection whose list leaves out the attribute notes. Its adds answer with a Location alone.
type shop struct {
	items  []object
	writes []string
	lastID int
}

func (s *shop) serve(t *testing.T, item httpconn.Item, held string) httpconn.Config {
	try.Equal(t, json.Unmarshal([]byte(held), &s.items), nil)
	config, _ := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		var body object
		_ = json.NewDecoder(r.Body).Decode(&body)
		if r.Method != http.MethodGet {
			text, _ := json.Marshal(body)
			s.writes = append(s.writes, fmt.Sprintf("%s %s %s", r.Method, r.URL.EscapedPath(), text))
		}
		at := slices.IndexFunc(s.items, func(o object) bool { return r.URL.EscapedPath() == "/api/"+url.PathEscape(fmt.Sprint(o["id"])) })
		switch {
		case r.URL.Path == "/api" && r.Method == http.MethodGet:
			_ = json.NewEncoder(w).Encode(object{"items": s.list(r)})
		case r.URL.Path == "/api":
			s.lastID++
			body["id"], s.items = fmt.Sprint("n/", s.lastID), append(s.items, body)
			w.Header().Set("Location", fmt.Sprint("/api/n%2F", s.lastID))
		case at < 0:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodGet:
			_ = json.NewEncoder(w).Encode(object{"data": s.items[at]})
		case r.Method == http.MethodDelete:
			s.items = slices.Delete(s.items, at, at+1)
		case r.Method == http.MethodPut:
			s.items[at] = body
		default:
			maps.Copy(s.items[at], body)
			_ = json.NewEncoder(w).Encode(object{"data": s.items[at]})
		}
	})
	config.Item, config.Parser, config.Paging = item, jsonparser.Config{Record: "items"}, httpconn.Paging{Type: "offset"}
	return config
}

func (s *shop) list(r *http.Request) []object {
	found := []object{}
	for _, item := range s.items {
		if differs := func(name string) bool { return r.URL.Query().Has(name) && r.FormValue(name) != item[name] }; !differs("sku") && !differs("notes") && !differs("name") {
			found = append(found, maps.Clone(item))
			delete(found[len(found)-1], "notes")
		}
	}
	found = found[min(number(r, "offset"), len(found)):]
	return found[:min(cmp.Or(number(r, "limit"), 2), len(found))]
}

func stock(t *testing.T, to httpconn.Config, entries ...*entry.Entry) (*assemblyline.Result, error) {
	line := assemblyline.Line{Feed: []assemblyline.Iterator{{Connector: memconn.Config{Entries: entries}}}, Flow: []assemblyline.Step{
		&assemblyline.Update{Connector: to, Link: assemblyline.Link{{{Attribute: "sku", Value: hooks.Work("sku")}}}, Prune: &assemblyline.Prune{}},
	}}
	return line.Run(t.Context(), assemblyline.Options{})
}

func TestItemConformance(t *testing.T) {
	for _, item := range []httpconn.Item{{ID: "id"}, {ID: "id", Modify: "PUT", Find: "query"}} {
		subject := connectortest.Subject{Key: "sku", Text: "name", ReportsGone: true, New: func(t *testing.T, entries []*entry.Entry) connector.Connector {
			held := []entry.Value{}
			for i, e := range entries {
				held = append(held, entry.Nested(e.Clone().Set("id", entry.Int(int64(i)))))
			}
			return new(shop).serve(t, item, entry.Array(held...).String())
		}}
		if item.Find != "" {
			subject.Operators = []connector.Operator{connector.Equals}
		}
		t.Run(item.Find, func(t *testing.T) { connectortest.Run(t, subject) })
	}
}

func TestItemWritesWhatDiffers(t *testing.T) {
	const held = `[{"id": "a/b?", "sku": "007", "Price": 2.5, "sold": true, "name": "x", "notes": "kept"}, {"id": 2, "sku": "7", "Price": 3}, {"id": 3, "sku": "gone"}]`
	product := func(sku, price, sold, name string) *entry.Entry {
		return entry.New().SetString("sku", sku).SetString("price", price).SetString("sold", sold).SetString("name", name)
	}
	for method, want := range map[string]string{
		"PATCH": `PATCH /api/a%2Fb%3F {"name":null}`,
		"PUT":   `PUT /api/a%2Fb%3F {"Price":2.5,"id":"a/b?","name":null,"notes":"kept","sku":"007","sold":true}`,
	} {
		s := &shop{}
		config := s.serve(t, httpconn.Item{ID: "id", Modify: method}, held)
		for range 2 {
			_, err := stock(t, config, product("007", "2.50", "TRUE", ""), product("7", "3", "", ""), product("new", "", "", "y"), product("new", "", "", "y"))
			try.Equal(t, err, nil)
		}
		try.Equal(t, strings.Join(s.writes, "\n"), want+"\n"+`POST /api {"name":"y","sku":"new"}`+"\nDELETE /api/3 null")
	}
}

func TestItemTrustsOnlyAWholeList(t *testing.T) {
	for held, want := range map[string]string{
		`[{"id": 1, "sku": "a"}, {"id": 2, "sku": "b"}, {"id": 2, "sku": "b"}]`: "not whole",
		`[{"key": 1, "sku": "a"}]`:                  "item.id",
		`[{"id": "..", "sku": "c", "name": "old"}]`: "part of an address",
	} {
		s := &shop{}
		_, err := stock(t, s.serve(t, httpconn.Item{ID: "id"}, held), entry.New().SetString("sku", "c").SetString("name", "new"))
		if !strings.Contains(fmt.Sprint(err), want) || s.writes != nil {
			t.Errorf("%s: got %v and the writes %q", held, err, s.writes)
		}
	}
}

func TestItemKeepsTheKindsOfValues(t *testing.T) {
	s := &shop{}
	config := s.serve(t, httpconn.Item{ID: "id"}, `[{"id": 1, "sku": "1", "price": 2.5, "sold": true, "sizes": [1], "zip": 12345}]`)
	product := func(sku, zip string) *entry.Entry {
		return entry.New().SetString("sku", sku).SetString("price", "3.50").SetString("sold", "FALSE").Set("sizes", entry.Texts("1", "2")).SetString("zip", zip)
	}
	for range 2 {
		_, err := stock(t, config, product("1", "12345"), product("2", "01234"))
		try.Equal(t, err, nil)
	}
	try.Equal(t, strings.Join(s.writes, "\n"), `PATCH /api/1 {"price":3.5,"sizes":[1,2],"sold":false}
POST /api {"price":3.5,"sizes":[1,2],"sku":"2","sold":false,"zip":"01234"}`)
}

func TestItemComparesWhatTheListLeavesOut(t *testing.T) {
	s := &shop{}
	config := s.serve(t, httpconn.Item{ID: "id"}, `[{"id": 1, "sku": "a", "notes": "same"}, {"id": 2, "sku": "b", "notes": "old"}]`)
	for range 2 {
		_, err := stock(t, config, entry.New().SetString("sku", "a").SetString("notes", "same"), entry.New().SetString("sku", "b").SetString("notes", ""))
		try.Equal(t, err, nil)
	}
	try.Equal(t, strings.Join(s.writes, "\n"), `PATCH /api/2 {"notes":null}`)
}

func TestItemAddsOnlyWhatItsQueryFinds(t *testing.T) {
	for _, c := range []struct {
		held, query, find string
		hidden            bool
	}{
		{`[]`, "name=x", "list", true},
		{`[{"id": 1, "sku": "a", "name": "x"}]`, "name=x", "list", true},
		{`[]`, "name=x", "query", true},
		{`[]`, "notes=x", "list", true},
		{`[]`, "notes=x", "query", true},
		{`[]`, "name=y", "list", false},
		{`[]`, "status=all&version=2", "list", false},
		{`[]`, "status=all", "query", false},
	} {
		s := &shop{}
		config := s.serve(t, httpconn.Item{ID: "id", Find: c.find}, c.held)
		config.URL += "?" + c.query
		for range 2 {
			_, err := stock(t, config, entry.New().SetString("sku", "b").SetString("name", "y").SetString("status", "new"))
			if (err != nil) != c.hidden || c.hidden && !strings.Contains(err.Error(), "own query does not find") {
				t.Errorf("%+v: got %v", c, err)
			}
		}
		if s.lastID != 1 {
			t.Errorf("%+v: the entry was added %d times", c, s.lastID)
		}
	}
}

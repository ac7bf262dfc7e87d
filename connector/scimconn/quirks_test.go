package scimconn_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/loopline/loopline/connector/httpconn"
	"github.com/loopline/loopline/connector/internal/try"
	"github.com/loopline/loopline/connector/scimconn"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/testservers/scimserver"
)

type object = map[string]any

// quirky returns the address of a server whose lists are changed on their way out. It notes each PATCH.
func quirky(t *testing.T, server *scimserver.Server, patches *[]string, change func(list object, resources []any)) string {
	return before(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			body, _ := io.ReadAll(r.Body)
			_, operations, _ := strings.Cut(string(body), `"Operations":`)
			*patches, r.Body = append(*patches, strings.TrimSuffix(operations, "}")), io.NopCloser(bytes.NewReader(body))
		}
		if !r.URL.Query().Has("startIndex") {
			return false
		}
		answer, list := httptest.NewRecorder(), object{}
		server.Config.Handler.ServeHTTP(answer, r)
		try.Equal(t, json.Unmarshal(answer.Body.Bytes(), &list), nil)
		resources, _ := list["Resources"].([]any)
		change(list, resources)
		return json.NewEncoder(w).Encode(list) == nil
	})
}

func TestMembersThatAListLeavesOut(t *testing.T) {
	for _, prune := range []bool{false, true} {
		var patches []string
		config := scimconn.Config{Resource: "Groups", URL: quirky(t, start(t), &patches, func(_ object, groups []any) {
			for _, group := range groups {
				group.(object)["members"] = []any{}
			}
		})}
		for _, members := range [][]string{{"a", "b"}, {"a", "b"}, {"a"}, {"a"}} {
			_, err := sync(t, config, prune, entry.New().SetString("externalId", "g").SetString("displayName", "G").Set("members", entry.Texts(members...)))
			try.Equal(t, err, nil)
		}
		try.Equal(t, fmt.Sprint(patches), `[[{"op":"remove","path":"members[value eq \"b\"]"}]]`)
	}
}

func TestATotalThatCountsOnlyThePage(t *testing.T) {
	const page = scimserver.PageSize
	for _, asked := range []int{page, 5 * page} { // the server cuts the latter short
		for held, whole := range map[int]bool{1: true, page: true, page + 1: false, 2 * page: false} {
			server := start(t)
			_, err := sync(t, scimconn.Config{URL: server.URL}, false, people(held)...)
			try.Equal(t, err, nil)
			config := scimconn.Config{PageSize: asked, URL: quirky(t, server, nil, func(list object, users []any) { list["totalResults"] = len(users) })}
			if _, err = sync(t, config, true, people(held+1)...); (err == nil) != whole || !whole && !strings.Contains(err.Error(), "not whole") {
				t.Errorf("with %d users, asked for by %d: got %v", held, asked, err)
			}
		}
	}
}

func TestAServerThatRefusesAPagePastTheEnd(t *testing.T) {
	config := scimconn.Config{URL: before(t, start(t), func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Get("startIndex") != "3" {
			return false
		}
		w.WriteHeader(http.StatusBadRequest)
		return true
	})}
	for _, want := range []int{2, 0} {
		if result, err := sync(t, config, true, people(2)...); err != nil || result.Changes() != want || result.Withheld != nil {
			t.Fatalf("got %+v and %v, want %d changes", result, err, want)
		}
	}
}

func TestClearingAnElementTakesOneComparison(t *testing.T) {
	var patches []string
	config := scimconn.Config{URL: quirky(t, start(t), &patches, func(object, []any) {})}
	for _, number := range []string{"1", "", ""} {
		_, err := sync(t, config, false, people(1)[0].SetString(`phoneNumbers[type eq "work"].value`, number))
		try.Equal(t, err, nil)
	}
	try.Equal(t, fmt.Sprint(patches), `[[{"op":"remove","path":"phoneNumbers[type eq \"work\"]"}]]`)
}

func TestTheURLIsTheBase(t *testing.T) {
	for address, refused := range map[string]bool{"https://example.com/v2/Users/": true, "https://example.com/groups/acme": false} {
		try.Equal(t, scimconn.Config{URL: address}.Check() != nil, refused)
	}
}

// Each connector declares these itself, so that a Go program can name them in a literal of its Config.
func TestRequestSettingsAreThoseOfHTTP(t *testing.T) {
	for _, name := range []string{"Headers", "Auth", "Timeout", "Retry", "Rate", "CAFile", "CertFile", "KeyFile", "Client"} {
		own, _ := reflect.TypeFor[scimconn.Config]().FieldByName(name)
		other, _ := reflect.TypeFor[httpconn.Config]().FieldByName(name)
		if own.Type == nil || own.Type != other.Type || own.Tag != other.Tag {
			t.Errorf("%s is %v `%s` here, and %v `%s` for http", name, own.Type, own.Tag, other.Type, other.Tag)
		}
	}
}

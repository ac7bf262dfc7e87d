package schema

import (
	"testing"

	"github.com/loopline/loopline/entry"
)

// A service may ignore a filter, and then this check alone keeps a prune within it.
func TestAFilterMatchesAsAServiceWould(t *testing.T) {
	email := func(kind, address string) entry.Value {
		return entry.Nested(entry.New().SetString("type", kind).SetString("value", address))
	}
	ada := entry.New().SetString("userName", "Ada").SetString("externalId", "HR-7").Set("active", entry.Bool(true)).SetString("title", "").
		Set("emails", entry.Array(email("work", "ada@example.com"), email("home", "ada@example.org"))).
		Set("meta", entry.Nested(entry.New().SetString("created", "2024-01-02T01:00:00+02:00")))
	for text, want := range map[string]bool{
		`userName eq "ada"`:           true,
		`userName ne "ada"`:           false,
		`externalId sw "HR-"`:         true,
		`externalId sw "hr-"`:         false,
		`userName co "D"`:             true,
		`userName ge "ada"`:           true,
		`userName gt "ada"`:           false,
		`emails ew ".org"`:            true,
		`active eq false`:             false,
		`title pr`:                    false,
		`not (nickName pr)`:           true,
		`nickName ne "x"`:             true,
		`userName pr and nickName pr`: false,
		`userName pr or nickName pr and active eq false`: true,
		`emails[type eq "work" and value ew ".com"]`:     true,
		`emails[type eq "work" and value ew ".org"]`:     false,
		`meta.created lt "2024-01-02T00:00:00Z"`:         true,
		`meta.created eq "2024-01-01T23:00:00Z"`:         true,
		`meta.created gt "2024-01-02T00:00:00Z"`:         false,
	} {
		f, err := Standard("Users").Filter(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := f.Matches(ada); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

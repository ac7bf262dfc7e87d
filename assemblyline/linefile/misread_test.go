package linefile_test

import (
	"strings"
	"testing"
)

func TestCodeThatYAMLMisreadsIsRefusedWithTheWayToWriteIt(t *testing.T) {
	for line, want := range map[string]string{
		"flow:\n  - script: {work.a = 1}":        "2:13: script: takes JavaScript, and YAML reads this as a map; put it in quotes: '{work.a = 1}'",
		"flow:\n  - script:\n      - work.a = 1": "3:7: script: takes JavaScript, and YAML reads this as a list; put it in quotes, or write script: | above it",
		"flow:\n  - if: {a: 1}":                  "2:9: if: takes JavaScript, and YAML reads this as a map; put it in quotes: '{a: 1}'",
		"hooks: {prolog: {commit: true}}":        `1:17: prolog: takes a script or a list of steps; start each step with "- "`,
		"hooks: {prolog: comit}":                 `1:17: the word "comit" alone does nothing`,
	} {
		if _, got := load(t, nil, "a.yaml", line); !strings.HasPrefix(got, "a.yaml:"+want) {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

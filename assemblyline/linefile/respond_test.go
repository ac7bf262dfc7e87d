package linefile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopline/loopline/assemblyline/linefile"
)

func TestRespondRefusesWhatItWouldIgnore(t *testing.T) {
	for object, want := range map[string]string{`{staus: 201}`: `did you mean "status"?`, `{body: {"*": true}}`: "write body: work"} {
		path := filepath.Join(t.TempDir(), "line.yaml")
		if err := os.WriteFile(path, []byte("feed: {request: {path: /x}}\nflow: [{respond: "+object+"}]"), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := (linefile.Registry{}).Load(path, linefile.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", object, err)
		}
	}
}

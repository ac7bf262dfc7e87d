package program

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/loopline/loopline/connector/fileconn"
)

func TestAPathIsStoredSoThatTheFolderCanMove(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "line")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	line := &Line{Root: &Step{Home: &Home{Dir: dir}}}
	locate := func(path string) Target { return line.Locate(line.Root, fileconn.Config{FilePath: path}) }
	for path, want := range map[string]string{
		"in.csv": "in.csv", "./sub/../in.csv": "in.csv", filepath.Join(dir, "in.csv"): "in.csv",
		"../in.csv": "../in.csv", filepath.Join(outside, "in.csv"): filepath.Join(outside, "in.csv"),
	} {
		target := locate(path)
		if target.Path != want || target.Same(locate("in.csv")) != (want == "in.csv") || target.Same(locate("../in.csv")) == (want == "in.csv") {
			t.Errorf("%s leads to %+v, want %s", path, target, want)
		}
	}
}

package move_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/loopline/loopline/internal/move"
)

func TestRealPath(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for link, target := range map[string]string{"here": ".", "dangling": "here/new/a.csv", "round": "round/x"} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	for path, want := range map[string]string{"./here/../a": "a", "here/here/a": "a", "dangling": "new/a.csv", "round": "round"} {
		if got := move.RealPath(path); got != filepath.Join(dir, want) {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

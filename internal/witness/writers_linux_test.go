package witness_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/connectortest"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/witness"
)

func TestAFileWhoseWriterHasPausedIsNotWhole(t *testing.T) {
	path := filesys.Local(filepath.Join(t.TempDir(), "people.csv"))
	writer, err := os.Create(path.Name)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"people.csv is still open for writing", ""} {
		files, _ := witness.Of(connector.Env{InfersDeletes: true, Host: connectortest.NewHost()})
		info, _ := path.Stat()
		files.Opened("people.csv", path, info)
		if got := files.Incomplete(0); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		writer.Close()
	}
}

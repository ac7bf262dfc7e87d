package spool

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func useTempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestRecordsComeBackInOrder(t *testing.T) {
	dir := t.TempDir()
	useTempDir(t, dir)
	record := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i%7*1000) }
	var s Spool
	for _, count := range []int{0, 3, 4000, 1} {
		for i := range count {
			if err := s.Append(record(i)); err != nil {
				t.Fatal(err)
			}
		}
		if s.Len() != count || (s.file != nil) != (count == 4000) {
			t.Errorf("%d records: Len is %d, and the file %v", count, s.Len(), s.file)
		}
		for i := range count {
			if got, err := s.Next(); err != nil || !bytes.Equal(got, record(i)) {
				t.Fatalf("record %d of %d: got %d bytes, %v", i, count, len(got), err)
			}
		}
		if _, err := s.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("after the last record: %v", err)
		}
		err := s.Close()
		if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("Close gave %v, and left %v", err, left)
		}
	}
}

func TestMissingTempDirIsNamed(t *testing.T) {
	useTempDir(t, filepath.Join(t.TempDir(), "missing"))
	var s Spool
	if err := s.Append(make([]byte, memoryLimit)); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

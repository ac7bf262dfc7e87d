package fileconn

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/loopline/loopline/internal/move"
)

// A write that spans pages can be cut between two of them when the process is killed. So its start and end are first
// noted in a file beside the target, and the next run cuts off a write that did not reach its end.
const (
	pageSize   = 4096
	noteFormat = "1 %20d %20d\n"
)

func notePath(path string) string { return move.WorkFile(path, ".append") }

// appendWhole leaves all of data in the file, or none of it.
func (f *output) appendWhole(data []byte) error {
	start, err := f.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if end := start + int64(len(data)); start/pageSize != (end-1)/pageSize {
		// Leave to append to a file need not include leave to create one beside it.
		if note, err := os.OpenFile(notePath(f.path), os.O_WRONLY|os.O_CREATE, 0o666); err == nil {
			f.noted = true
			_, err = fmt.Fprintf(note, noteFormat, start, end)
			if err := errors.Join(err, note.Close()); err != nil {
				return err
			}
		}
	}
	n, err := f.file.Write(data)
	if err != nil && n > 0 {
		return errors.Join(err, os.Truncate(f.path, start))
	}
	return err
}

func dropTornWrite(path string) error {
	note, err := os.ReadFile(notePath(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var start, end int64
	if _, err := fmt.Sscanf(string(note), noteFormat, &start, &end); err == nil {
		// Any other size means that the write ended, or that someone has changed the file since.
		if info, err := os.Stat(path); err == nil && start < info.Size() && info.Size() < end && info.Size()%pageSize == 0 {
			if err := os.Truncate(path, start); err != nil {
				return err
			}
		}
	}
	return os.Remove(notePath(path))
}

// existing returns what a file holds, or nil if that is nothing. A plain file can be sought, so that a parser need
// not read it all to see how it ends.
func existing(file *os.File, packed bool) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	data := io.NewSectionReader(file, 0, info.Size())
	if !packed {
		return data, nil
	}
	unpacked := bufio.NewReader(&unpacker{packed: &source{data: data, size: -1}})
	if _, err := unpacked.Peek(1); err == io.EOF {
		return nil, nil
	}
	return unpacked, nil
}

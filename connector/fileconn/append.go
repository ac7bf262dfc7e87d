package fileconn

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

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

// existing reads the document that is appended to, as it will be once its last line is ended.
type existing struct {
	io.Reader
	file    *os.File
	missing string
}

// openExisting returns nil for an empty document. Only one that others may have written needs its end checked.
func openExisting(path string, packed, checkEnd bool) (held *existing, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() {
		if held == nil {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	from := func(offset int64) io.Reader {
		if packed {
			return &unpacker{packed: &source{data: io.NewSectionReader(file, 0, info.Size()), size: -1}}
		}
		return io.NewSectionReader(file, offset, info.Size()-offset)
	}
	missing := ""
	if checkEnd {
		var last tail
		if _, err := io.Copy(&last, from(max(info.Size()-tailSize, 0))); err != nil {
			return nil, err
		}
		if len(last) == 0 {
			return nil, nil
		}
		if !bytes.HasSuffix(bytes.TrimRight(last, "\x00"), []byte("\n")) { // the zero is that of UTF-16
			missing = "\n"
		}
	}
	return &existing{Reader: io.MultiReader(from(0), strings.NewReader(missing)), file: file, missing: missing}, nil
}

const tailSize = 3

// tail keeps the last bytes written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p[max(len(p)-tailSize, 0):]...)
	*t = (*t)[max(len(*t)-tailSize, 0):]
	return len(p), nil
}

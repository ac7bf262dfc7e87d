package fileconn

import (
	"io"
	"sync"
)

// measuring keeps the runs that share a Reader from seeing each other's seeks.
var measuring sync.Mutex

// section returns the rest of the Reader, to be read without moving it, or nil if it cannot be read so.
func (c Config) section() *io.SectionReader {
	file, ok := c.Reader.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	measuring.Lock()
	defer measuring.Unlock()
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	size, err := remaining(file)
	if err != nil || size < 0 {
		return nil
	}
	return io.NewSectionReader(file, at, size)
}

//go:build unix

package store

import (
	"errors"
	"os"
	"syscall"
)

func lockFile(path string) (Lock, error) {
	for {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o666)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			_ = file.Close()
			if errors.Is(err, syscall.EWOULDBLOCK) {
				err = ErrLocked
			}
			return nil, err
		}
		opened, err := file.Stat()
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		// The last holder may have removed the file since it was opened here.
		if named, err := os.Stat(path); err == nil && os.SameFile(opened, named) {
			return fileLock{file}, nil
		}
		_ = file.Close()
	}
}

func (l fileLock) Close() error {
	_ = os.Remove(l.file.Name())
	return l.file.Close()
}

// Package move puts files in their place so that no reader sees half of one and no crash loses one.
package move

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Replace moves a file, and atomically overwrites what is there. It makes missing folders, and crosses file systems.
func Replace(from, to string) error {
	if err := prepare(from, to); err != nil {
		return err
	}
	err := os.Rename(from, to)
	if crossesDevices(err) {
		err = copyAndRemove(from, to)
	}
	if err == nil {
		SyncFolder(filepath.Dir(to))
	}
	return err
}

// Beside is [Replace], but never overwrites: if orders.csv is taken, it tries orders-1.csv and so on.
func Beside(from, to string) error {
	if err := prepare(from, to); err != nil {
		return err
	}
	extension := filepath.Ext(to)
	if strings.EqualFold(extension, ".gz") {
		extension = filepath.Ext(strings.TrimSuffix(to, extension)) + extension
	}
	for n, name := 1, to; ; n++ {
		if err := claim(from, name); !errors.Is(err, fs.ErrExist) {
			return err
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(to, extension), n, extension)
	}
}

// claim moves a file to a name that must be free.
func claim(from, to string) error {
	err := os.Link(from, to)
	switch {
	case errors.Is(err, fs.ErrExist):
		return err
	case err == nil:
		SyncFolder(filepath.Dir(to))
		if err = os.Remove(from); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	default:
		// Without hard links, an empty file holds the name meanwhile.
		var holder *os.File
		if holder, err = os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
		if err = holder.Close(); err == nil {
			err = Replace(from, to)
		}
	}
	if err != nil {
		os.Remove(to)
	}
	return err
}

func prepare(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fmt.Errorf("%s is a folder, and only files are moved", from)
	}
	return os.MkdirAll(filepath.Dir(to), 0o777)
}

func crossesDevices(err error) bool {
	const notSameDevice = syscall.Errno(17)
	return errors.Is(err, syscall.EXDEV) || runtime.GOOS == "windows" && errors.Is(err, notSameDevice)
}

func copyAndRemove(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	new(Sweeper).Sweep(to)
	temp, err := CreateTemp(to, info)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, source)
	_ = temp.Chmod(info.Mode().Perm()) // not every file system has permissions
	if err := errors.Join(err, temp.Sync(), temp.Close(), source.Close()); err != nil {
		return err
	}
	_ = os.Chtimes(temp.Name(), info.ModTime(), info.ModTime()) // nor times that can be set
	if err := os.Rename(temp.Name(), to); err != nil {
		return err
	}
	SyncFolder(filepath.Dir(to))
	return os.Remove(from)
}

// SyncFolder makes a folder's new names durable, on the systems that let a program ask for that.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}

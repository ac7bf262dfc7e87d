package move

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Prober finds out whether files can be created. It tries each folder until that has worked once.
type Prober struct{ writable map[string]bool }

// CanCreate returns the error that creating target and its missing folders would, and leaves nothing behind.
func (p *Prober) CanCreate(target string) error {
	names, folder := []string{filepath.Base(target)}, filepath.Dir(target)
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		names, folder = append(names, filepath.Base(folder)), filepath.Dir(folder)
	}
	// The system judges a name, as too long for one, only in a folder that exists.
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if p.writable[folder] {
		return nil
	}
	file, err := CreateTemp(filepath.Join(folder, names[0]), nil)
	if err != nil {
		return err
	}
	if p.writable == nil {
		p.writable = map[string]bool{}
	}
	p.writable[folder] = true
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

package move

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RealPath returns the one name that all the spellings of a path have. It follows links, also to a file that is yet to be made.
func RealPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	const maxLinks = 255
	for range maxLinks {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			return resolved
		}
		folder := filepath.Dir(path)
		if folder == path || !errors.Is(err, fs.ErrNotExist) { // as for links that go round
			break
		}
		folder = RealPath(folder)
		link, err := os.Readlink(path)
		if err != nil {
			return filepath.Join(folder, filepath.Base(path))
		}
		if path = link; !filepath.IsAbs(link) {
			path = filepath.Join(folder, link)
		}
	}
	return path
}

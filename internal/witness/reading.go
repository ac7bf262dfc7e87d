package witness

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/loopline/loopline/filesys"
)

// reading is a file as it was when it was opened.
type reading struct {
	name, path string
	// number is its place in the order of opening.
	number int
	stat   func(path string) (fs.FileInfo, error)
	info   fs.FileInfo
	// The size and the time are copied, since the FileInfo of an fs.FS may follow its file.
	size     int64
	modified time.Time
	seen     time.Time
	// slack is how much later than its time the file may have changed.
	slack time.Duration
	// local means that path is a file of this machine.
	local bool
}

func newReading(name, path string, info fs.FileInfo, stat func(string) (fs.FileInfo, error)) *reading {
	return &reading{name: name, path: path, stat: stat, info: info, size: info.Size(), modified: info.ModTime(), seen: time.Now()}
}

func readingOf(name string, path filesys.Path, info fs.FileInfo) *reading {
	r := newReading(name, path.Name, info, path.System.Stat)
	r.local = !path.IsRemote()
	if path.IsRemote() {
		r.slack = time.Second // a server gives whole seconds
	}
	return r
}

// untilQuiet returns the time until the file, if it stays as it is, has stood unchanged for quiet. That counts from when
// it was seen at the latest, so a clock that is ahead cannot make it any longer.
func (r *reading) untilQuiet(quiet time.Duration) time.Duration {
	return quiet - max(time.Since(r.modified)-r.slack, time.Since(r.seen))
}

func firstDifference(readings []*reading) string {
	for _, r := range readings {
		if found := r.difference(); found != "" {
			return found
		}
	}
	return ""
}

func (r *reading) difference() string {
	now, err := r.stat(r.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r.name + " has gone since it was read"
	case err != nil:
		return fmt.Sprintf("%s may have changed since it was read: %v", r.name, err)
	case r.local && hasWriter(r.path):
		return cmp.Or(r.differenceFrom(now), r.name+" is still open for writing")
	default:
		return r.differenceFrom(now)
	}
}

func (r *reading) differenceFrom(now fs.FileInfo) string {
	hasIdentity := os.SameFile(r.info, r.info) // only the files of the machine have one
	switch {
	case hasIdentity && !os.SameFile(r.info, now):
		return r.name + " has been replaced since it was read"
	case now.Size() != r.size || !now.ModTime().Equal(r.modified):
		return r.name + " has changed since it was read"
	default:
		return ""
	}
}

//go:build unix

package move

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner does what it may: only root gives a file away, but any member can keep its group.
func keepOwner(file *os.File, like fs.FileInfo) {
	if stat, ok := like.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}

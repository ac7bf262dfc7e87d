//go:build !unix

package move

import (
	"io/fs"
	"os"
)

func keepOwner(*os.File, fs.FileInfo) {}

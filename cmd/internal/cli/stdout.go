package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// closedOutput stands for a standard output that the process was started without.
type closedOutput struct{}

func (closedOutput) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return 0, errors.New("it is closed; to drop what is written there, use >/dev/null")
}

// Stdout returns the process's standard output, or a writer that fails if that was closed at the start.
func Stdout() io.Writer {
	if runtime.GOOS == "linux" && startedWithoutStdout() {
		return closedOutput{}
	}
	return os.Stdout
}

// startedWithoutStdout goes by the one trace that is left: Go's runtime fills the gap with /dev/null for reading and
// writing, where a shell opens it for writing only. Those who discard output in the runtime's way are let through: a
// daemon, which does it to standard error too, Python and Node.js, and a parent that passes on what it was given.
func startedWithoutStdout() bool {
	parent := "/proc/" + strconv.Itoa(os.Getppid())
	if !isReadWriteNull("/proc/self/fd/1") || isReadWriteNull("/proc/self/fd/2") || isReadWriteNull(parent+"/fd/1") {
		return false
	}
	program, _ := os.Readlink(parent + "/exe")
	return !strings.Contains(filepath.Base(program), "python") && !strings.HasPrefix(filepath.Base(program), "node")
}

// isReadWriteNull looks at a descriptor's link in /proc, whose permissions say how it was opened.
func isReadWriteNull(link string) bool {
	const readWrite = 0o600
	target, _ := os.Readlink(link)
	info, err := os.Lstat(link)
	return target == os.DevNull && err == nil && info.Mode()&readWrite == readWrite
}

package dirconn

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/move"
)

// folders is where a connection's settings lead, for one reading.
type folders struct {
	*conn
	// done and failed have no System if they are not set.
	root, done, failed filesys.Path
}

func (c *conn) resolve(ctx context.Context) (f folders, err error) {
	resolve := func(text string) (path filesys.Path) {
		if text != "" && err == nil {
			path, err = filesys.Resolve(ctx, c.env, text, c.config.SFTP)
		}
		return path
	}
	f = folders{conn: c, root: resolve(cmp.Or(c.config.Path, ".")), done: resolve(c.config.MoveTo), failed: resolve(c.config.MoveFailedTo)}
	return f, err
}

func (f folders) stat(name string) (fs.FileInfo, error) {
	if f.config.FS != nil {
		return fs.Stat(f.config.FS, path.Join(f.config.Path, name))
	}
	return f.root.Join(name).Stat()
}

func (f folders) readDir(name string) ([]fs.DirEntry, error) {
	if f.config.FS != nil {
		return fs.ReadDir(f.config.FS, path.Join(f.config.Path, name))
	}
	return f.root.System.ReadDir(f.root.Join(name).Name)
}

// listing is a walk through the folder. parts is its pattern, split at the slashes.
type listing struct {
	folders
	pattern string
	parts   []string
	names   []string
}

// list returns the matching files' relative names, in order.
func (f folders) list(ctx context.Context) ([]string, error) {
	l := listing{folders: f}
	l.pattern = l.fold(path.Clean(cmp.Or(f.config.Pattern, "*")))
	l.parts = strings.Split(l.pattern, "/")
	if l.isMoveTarget(".") {
		return nil, fmt.Errorf("moveTo and moveFailedTo must be other folders than %s", f.config.Path)
	}
	if err := l.walk(ctx, ".", 0); err != nil {
		return nil, err
	}
	slices.Sort(l.names)
	return l.names, nil
}

func (l *listing) walk(ctx context.Context, folder string, depth int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	children, err := l.readDir(folder)
	if err != nil {
		return fmt.Errorf("cannot list the folder: %w", err)
	}
	for _, child := range children {
		name := path.Join(folder, child.Name())
		switch {
		case l.hides(child.Name()):
		case child.IsDir() || child.Type() == fs.ModeSymlink && l.linksToFolder(name):
			// Links are not followed to any depth, since they may go round.
			if enters, deep := l.enters(child.Name(), depth); enters && (child.IsDir() || !deep) && !l.isMoveTarget(name) {
				if err := l.walk(ctx, name, depth+1); err != nil {
					return err
				}
			}
		case doublestar.MatchUnvalidated(l.pattern, l.fold(name)):
			l.names = append(l.names, name)
		}
	}
	return nil
}

func (l *listing) fold(name string) string {
	if l.config.CaseSensitive {
		return name
	}
	return strings.ToLower(name)
}

// hides passes over hidden files and editors' lock files, unless a part of the pattern asks for them.
func (l *listing) hides(name string) bool {
	for _, start := range []string{".", "~$"} {
		if strings.HasPrefix(name, start) {
			return move.IsWorkFile(name) || !slices.ContainsFunc(l.parts, func(part string) bool {
				return strings.HasPrefix(part, start) && doublestar.MatchUnvalidated(part, l.fold(name))
			})
		}
	}
	return false
}

// enters reports whether a folder can hold a match, so that no other has to be readable, and whether the pattern
// has by then reached a part that spans folders.
func (l *listing) enters(name string, depth int) (enters, deep bool) {
	for _, part := range l.parts[:min(depth+1, len(l.parts))] {
		if part == "**" || strings.Count(part, "{") != strings.Count(part, "}") {
			return true, true
		}
	}
	return depth < len(l.parts)-1 && doublestar.MatchUnvalidated(l.parts[depth], l.fold(name)), false
}

func (l *listing) linksToFolder(name string) bool {
	info, err := l.stat(name)
	return err == nil && info.IsDir()
}

func (l *listing) isMoveTarget(folder string) bool {
	return isSameFolder(l.done, l.root.Join(folder)) || isSameFolder(l.failed, l.root.Join(folder))
}

func isSameFolder(a, b filesys.Path) bool {
	if a.System != b.System {
		return false
	}
	if a.IsRemote() {
		return a.Real() == b.Real()
	}
	first, errA := a.Stat()
	second, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(first, second)
}

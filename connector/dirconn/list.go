package dirconn

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/loopline/loopline/internal/move"
)

// locate returns the path by which the machine, or the FS, knows a name that is relative to the folder.
func (c *conn) locate(name string) string {
	if c.config.FS != nil {
		return path.Join(c.config.Path, name)
	}
	return c.env.Path(filepath.Join(c.config.Path, name))
}

func (c *conn) stat(name string) (fs.FileInfo, error) {
	if c.config.FS != nil {
		return fs.Stat(c.config.FS, c.locate(name))
	}
	return os.Stat(c.locate(name))
}

func (c *conn) readDir(name string) ([]fs.DirEntry, error) {
	if c.config.FS != nil {
		return fs.ReadDir(c.config.FS, c.locate(name))
	}
	return os.ReadDir(c.locate(name))
}

type listing struct {
	*conn
	pattern string
	parts   []string
	moved   []fs.FileInfo // the folders that files are moved to
	names   []string
}

// list returns the matching files' relative names, in order.
func (c *conn) list(ctx context.Context) ([]string, error) {
	l := listing{conn: c}
	l.pattern = l.fold(path.Clean(cmp.Or(c.config.Pattern, "*")))
	l.parts = strings.Split(l.pattern, "/")
	for _, folder := range []string{c.config.MoveTo, c.config.MoveFailedTo} {
		if folder == "" {
			continue
		}
		if info, err := os.Stat(c.env.Path(folder)); err == nil {
			l.moved = append(l.moved, info)
		}
	}
	if l.receivesMoves(".") {
		return nil, fmt.Errorf("moveTo and moveFailedTo must be other folders than %s", c.config.Path)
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
			if enters, deep := l.enters(child.Name(), depth); enters && (child.IsDir() || !deep) && !l.receivesMoves(name) {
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

func (l *listing) receivesMoves(folder string) bool {
	if len(l.moved) == 0 {
		return false
	}
	info, err := l.stat(folder)
	return err == nil && slices.ContainsFunc(l.moved, func(moved fs.FileInfo) bool { return os.SameFile(moved, info) })
}

package sftpfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"github.com/loopline/loopline/filesys"
)

// ask runs one operation on a file, and returns its answer.
func ask[T any](s *server, operation, name string, run func(*session, string) (T, error)) (answer T, err error) {
	live, err := s.connected()
	if err != nil {
		return answer, err
	}
	answer, err = run(live, filepath.ToSlash(name))
	return answer, live.explain(operation, name, err)
}

// do is ask for an operation without an answer.
func (s *server) do(operation, name string, run func(*session, string) error) error {
	_, err := ask(s, operation, name, func(live *session, name string) (struct{}, error) { return struct{}{}, run(live, name) })
	return err
}

func (s *server) Stat(name string) (fs.FileInfo, error) { return ask(s, "stat", name, (*session).Stat) }

func (s *server) Lstat(name string) (fs.FileInfo, error) {
	return ask(s, "stat", name, (*session).Lstat)
}

func (s *server) MkdirAll(name string) error { return s.do("mkdir", name, (*session).MkdirAll) }

func (s *server) Remove(name string) error { return s.do("remove", name, (*session).Remove) }

func (s *server) Chmod(name string, mode fs.FileMode) error {
	return s.do("chmod", name, func(live *session, name string) error { return live.Chmod(name, mode) })
}

func (s *server) Chtimes(name string, modified time.Time) error {
	return s.do("chtimes", name, func(live *session, name string) error { return live.Chtimes(name, modified, modified) })
}

func (s *server) Truncate(name string, size int64) error {
	return s.do("truncate", name, func(live *session, name string) error { return live.Truncate(name, size) })
}

// SyncFolder does nothing, since the protocol has no such request.
func (*server) SyncFolder(string) {}

func (s *server) OpenFile(name string, flag int, mode fs.FileMode) (filesys.File, error) {
	return ask(s, "open", name, func(live *session, name string) (filesys.File, error) {
		handle, err := live.OpenFile(name, flag)
		if err != nil {
			return nil, err
		}
		if flag&os.O_EXCL != 0 && mode != 0o666 {
			_ = handle.Chmod(mode) // not every server has permissions
		}
		return &file{session: live, handle: handle, writes: flag != os.O_RDONLY}, nil
	})
}

func (s *server) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := ask(s, "list", name, (*session).ReadDir)
	if err != nil {
		return nil, err
	}
	var children []fs.DirEntry
	for _, info := range infos {
		if !filepath.IsLocal(info.Name()) || filepath.Base(info.Name()) != info.Name() {
			return nil, fmt.Errorf("%s%s lists %q, which is no name of a file", s.URL(), name, info.Name())
		}
		children = append(children, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return children, nil
}

func (s *server) RealPath(name string) string {
	name = path.Clean(filepath.ToSlash(name))
	resolved, err := ask(s, "resolve", name, (*session).RealPath)
	switch {
	case err == nil:
		return resolved
	case name != "/" && errors.Is(err, fs.ErrNotExist):
		return path.Join(s.RealPath(path.Dir(name)), path.Base(name))
	default:
		return name
	}
}

func (s *server) Rename(from, to string) error {
	return s.do("rename", from, func(live *session, from string) error { return live.renameOver(from, filepath.ToSlash(to)) })
}

func (s *server) RenameNew(from, to string) error {
	return s.do("rename", from, func(live *session, from string) error { return live.renameNew(from, filepath.ToSlash(to)) })
}

func (s *session) renameOver(from, to string) error {
	if _, atomic := s.HasExtension("posix-rename@openssh.com"); atomic {
		return asOtherDevice(s.PosixRename(from, to))
	}
	if err := s.renameNew(from, to); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := s.Lstat(to); err == nil && info.IsDir() {
		return errors.New(to + " is a folder")
	}
	if path.Clean(from) == path.Clean(to) {
		return nil
	}
	// The plain rename does not overwrite, so the old file steps aside until the new one is in its place.
	aside := path.Join(path.Dir(to), ".loopline-"+rand.Text()+".old")
	if err := s.Rename(to, aside); err != nil {
		return err
	}
	if err := s.Rename(from, to); err != nil {
		return errors.Join(asOtherDevice(err), s.Rename(aside, to))
	}
	return s.Remove(aside)
}

// renameNew looks before, since some servers overwrite, and after, since the others do not say why they refuse.
func (s *session) renameNew(from, to string) error {
	switch _, err := s.Lstat(to); {
	case err == nil:
		return fs.ErrExist
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	err := s.Rename(from, to)
	if err == nil {
		return nil
	}
	if _, missing := s.Lstat(to); missing == nil {
		return fs.ErrExist
	}
	return asOtherDevice(err)
}

// asOtherDevice lets a copy stand in for a rename that failed without a cause, which is all that a server can say of another disk.
func asOtherDevice(err error) error {
	if status, ok := errors.AsType[*sftp.StatusError](err); ok && (status.FxCode() == sftp.ErrSSHFxFailure || status.FxCode() == sftp.ErrSSHFxOpUnsupported) {
		return fmt.Errorf("%w: %w", filesys.ErrOtherDevice, err)
	}
	return err
}

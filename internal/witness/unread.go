package witness

import (
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/filesys"
)

// unread has the files that could not be fetched, decrypted or verified. The fault may be the line's, or the network's, so an
// inbox keeps them for the next run.
type unread struct {
	mu    sync.Mutex
	files map[string]bool
}

func (*unread) Close() error { return nil }

func withUnread(env connector.Env, use func(files map[string]bool)) error {
	shared, err := connector.Share(env, "file unread", func() (*unread, error) { return &unread{files: map[string]bool{}}, nil })
	if err == nil {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		use(shared.files)
	}
	return err
}

// NoteUnread notes that the file at a path from the settings could not be fetched, decrypted or verified.
func NoteUnread(env connector.Env, path string) error {
	return withUnread(env, func(files map[string]bool) { files[identify(env, path)] = true })
}

// TakeUnread reports whether [NoteUnread] was called for a file, and forgets that.
func TakeUnread(env connector.Env, path string) (noted bool, err error) {
	err = withUnread(env, func(files map[string]bool) {
		if len(files) > 0 {
			name := identify(env, path)
			noted = files[name]
			delete(files, name)
		}
	})
	return noted, err
}

// identify returns the one name of a path from the settings, without asking any server.
func identify(env connector.Env, path string) string {
	if filesys.IsURL(path) {
		return filesys.Canonical(path)
	}
	return filesys.Local(env.Path(path)).Real().Name
}

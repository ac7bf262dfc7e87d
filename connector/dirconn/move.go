package dirconn

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/witness"
)

// moveAway moves a file whose cycle has ended, unless it is no longer the file that was offered.
func (it *iterator) moveAway(name string, offered fs.FileInfo, committed bool) error {
	setting, folder := "moveTo", it.done
	if !committed {
		setting, folder = "moveFailedTo", it.failed
	}
	unread, err := witness.TakeUnread(it.env, it.filePath(name))
	if err != nil || folder.System == nil {
		return err
	}
	if unread {
		it.warn("the file could not be fetched, decrypted or verified, so it stays for the next run", name)
		return nil
	}
	file := it.root.Join(name)
	now, err := file.Stat()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !bytes.Equal(markOf(now), markOf(offered)):
		it.warn("the file has changed since it was read, so it stays for the next run", name)
		return nil
	case err == nil && witness.IsOpenForWriting(file):
		it.warn("the file has been opened for writing since it was read, so it stays for the next run", name)
		return nil
	case err == nil:
		it.witness.Changing(file)
		err = move.BesideAt(file, folder.Join(name))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	return nil
}

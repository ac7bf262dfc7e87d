package dirconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/witness"
)

// iterator gives the files of one listing.
type iterator struct {
	folders
	witness *witness.Files
	inbox   witness.Inbox
	layout  *entry.Layout
	names   []string
	next    int

	resumes bool
	// marks has the files that earlier runs committed, and gone forgets those of them that have left the folder.
	marks map[string][]byte
	gone  []connector.Mark
}

func (it *iterator) Fraction() float64 { return float64(it.next) / float64(max(len(it.names), 1)) }

func (it *iterator) Next(ctx context.Context) (connector.Record, error) {
	if err := ctx.Err(); err != nil {
		return connector.Record{}, err
	}
	if gone := it.gone; gone != nil {
		it.gone = nil
		return connector.Record{Progress: &connector.Progress{Marks: gone}}, nil
	}
	for it.next < len(it.names) {
		name := it.names[it.next]
		it.next++
		record := connector.Record{Place: connector.Place{Source: it.filePath(name)}}
		info, err := it.await(ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && it.config.moves():
			continue // another reader of the inbox has taken it
		case err != nil:
			return record, err
		case info == nil:
			it.warn("the file is still being written, so it stays for the next run", name)
			continue
		case !info.Mode().IsRegular():
			continue
		case it.isUnsettled(info):
			if err := it.leaveUnsettled(name); err != nil {
				return record, err
			}
			continue
		}
		record.Progress = it.progress(name, info)
		if !it.resumes || !bytes.Equal(it.marks[name], markOf(info)) {
			record.Entry = it.layout.New([]entry.Value{
				entry.Text(record.Place.Source), entry.Text(path.Base(name)), entry.Int(info.Size()), entry.Time(info.ModTime().UTC()),
			})
			return record, nil
		}
		if it.config.MoveTo != "" {
			return record, nil // a run committed it, and was killed before the move
		}
	}
	return connector.Record{}, io.EOF
}

// await describes a file. If files are moved, it waits for a writer to finish, and returns nil if one does not.
func (it *iterator) await(ctx context.Context, name string) (fs.FileInfo, error) {
	if !it.config.moves() {
		return it.stat(name)
	}
	if it.config.Settle > 0 {
		if info, err := it.stat(name); err != nil || it.isUnsettled(info) {
			return info, err
		}
	}
	return it.inbox.Await(ctx, it.root.Join(name), func(yield func(filesys.Path) bool) {
		for _, later := range it.names[it.next:] {
			if !yield(it.root.Join(later)) {
				return
			}
		}
	})
}

func (it *iterator) isUnsettled(info fs.FileInfo) bool {
	return it.config.Settle > 0 && time.Since(info.ModTime()) < it.config.Settle
}

// leaveUnsettled leaves a file for the next run, and withholds deletes, since its entries have not left the source.
func (it *iterator) leaveUnsettled(name string) error {
	reason := fmt.Sprintf("%s has changed within the last %s (settle), so it stays for the next run", it.filePath(name), it.config.Settle)
	if it.env.Logger != nil {
		it.env.Logger.Info(reason)
	}
	reasons, err := witness.ReasonsOf(it.env)
	reasons.NotWhole(reason)
	return err
}

func (it *iterator) warn(message, name string) {
	if it.env.Logger != nil {
		it.env.Logger.Warn(message, "file", it.root.Join(name).String())
	}
}

// filePath returns a path that a file connector takes for the same file.
func (it *iterator) filePath(name string) string {
	if it.root.IsRemote() {
		return strings.TrimRight(it.config.Path, "/") + "/" + name
	}
	joined := filepath.Join(it.config.Path, name)
	if it.config.FS != nil {
		joined = path.Join(it.config.Path, name)
	}
	if joined == "-" {
		return "./-"
	}
	return joined
}

func (it *iterator) progress(name string, info fs.FileInfo) *connector.Progress {
	moves := it.config.moves()
	if !moves && !it.resumes {
		return nil
	}
	progress := &connector.Progress{Again: true}
	if it.resumes {
		progress.Marks = []connector.Mark{{Key: name, Value: markOf(info)}}
	}
	if moves {
		progress.Settle = func(committed bool) error { return it.moveAway(name, info, committed) }
	}
	return progress
}

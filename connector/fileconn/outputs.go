package fileconn

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
)

// openFiles is how many written files keep a descriptor and buffers at a time.
const openFiles = 128

// outputs holds all the files that a run writes. They are one resource, so that a commit costs nothing for a file
// that it did not touch.
type outputs struct {
	logger   *slog.Logger
	witness  *witness.Files
	mu       sync.Mutex
	byPath   map[filesys.Path]*output // as written and as resolved
	files    []*output
	lru      list.List // of *output, the last used in front
	probed   []*output // those that may have a probe, the last to start one at the end
	dirty    []*output // appended to since the last Flush
	unsynced []*output // appended to since the last durable Flush
	sweeper  move.Sweeper
	prober   move.Prober
	pending  bool
	ended    bool
}

func (c *conn) registerFile(ctx context.Context, keys Keyring) (target, error) {
	if err := filesys.KeepOpen(c.env); err != nil { // the outputs remove their temporary files as they close
		return nil, err
	}
	written, err := c.locate(ctx)
	if err != nil {
		return nil, err
	}
	all, err := connector.Share(c.env, "file outputs", func() (*outputs, error) {
		files, err := witness.Of(c.env)
		return &outputs{logger: c.env.Logger, witness: files, byPath: map[filesys.Path]*output{}}, err
	})
	if err != nil {
		return nil, err
	}
	return all.register(c.config, c.env, written, keys)
}

func (o *outputs) register(config Config, env connector.Env, written filesys.Path, keys Keyring) (target, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ended {
		return nil, errEnded
	}
	// A part with a bad name would keep the whole file from being written.
	if parted, ok := config.Parser.(parsers.PartWriter); ok {
		if err := parted.CheckPartName(); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", config.FilePath, err)
		}
	}
	appends := config.appends()
	file := o.byPath[written]
	if file == nil {
		path, mode, err := resolve(written, appends)
		if err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", config.FilePath, err)
		}
		file = o.byPath[path]
		if file == nil {
			file = &output{all: o, name: config.FilePath, path: path, mode: mode, parser: config.Parser, gzip: config.isGzip(), byParams: true}
			if keys != nil {
				file.encrypter = &encrypter{keys: keys, armoured: isArmoured(config.FilePath)}
			}
			file.staging.newProbe = fileSink{file}.newProbe
			o.files = append(o.files, file)
			o.pending = o.pending || mode == replaced
		}
		o.byPath[written], o.byPath[path] = file, file
	}
	if file.mode != direct && appends != (file.mode == appended) {
		return nil, fmt.Errorf("append: one step appends to %s and another replaces it", config.FilePath)
	}
	if (file.encrypter == nil) != (keys == nil) || keys != nil && file.encrypter.keys != keys {
		return nil, fmt.Errorf("pgp: steps that write to %s must have the same recipientFile", config.FilePath)
	}
	file.byParams = file.byParams && env.ByParams
	if file.path != filesys.Local(os.DevNull) && !sameParser(file.parser, config.Parser) {
		further, err := file.partFor(config.Parser)
		if err != nil {
			return nil, err
		}
		further.staging.declared.add(env.Attributes)
		return further, nil
	}
	file.staging.declared.add(env.Attributes)
	return fileSink{file}, nil
}

// resolve returns the one name of a file that may not exist yet, and how it can be written.
func resolve(path filesys.Path, appends bool) (filesys.Path, writeMode, error) {
	info, err := path.Stat()
	switch {
	case err == nil && info.IsDir() || os.IsPathSeparator(path.Name[len(path.Name)-1]):
		return path, 0, errors.New("it is a folder")
	case err == nil && !info.Mode().IsRegular():
		return path, direct, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return path, 0, err
	case appends:
		return path.Real(), appended, nil
	default:
		return path.Real(), replaced, nil
	}
}

// countProbe notes that a file is getting a probe, and closes the oldest if there are too many.
func (o *outputs) countProbe(f *output) {
	o.probed = slices.DeleteFunc(o.probed, func(other *output) bool { return other.staging.probe == nil })
	if len(o.probed) == openFiles {
		o.probed[0].staging.closeProbe()
		o.probed = slices.Delete(o.probed, 0, 1)
	}
	o.probed = append(o.probed, f)
}

func (o *outputs) write(f *output, e *entry.Entry) error {
	if err := o.touch(f); err != nil {
		return err
	}
	return f.add(e)
}

// touch readies a file for a write.
func (o *outputs) touch(f *output) error {
	if err := o.ensureOpen(f); err != nil {
		return err
	}
	if f.mode != replaced && !f.dirty {
		f.dirty, o.dirty = true, append(o.dirty, f)
	}
	return nil
}

// ensureOpen gives a file a descriptor and a writer. If too many are open, it suspends the least recently used.
func (o *outputs) ensureOpen(f *output) error {
	if f.lruItem != nil {
		o.lru.MoveToFront(f.lruItem)
		return nil
	}
	if f.file != nil && f.writer != nil {
		return nil
	}
	if o.lru.Len() >= openFiles {
		oldest := o.lru.Remove(o.lru.Back()).(*output)
		oldest.lruItem = nil
		oldest.fail(oldest.suspend()) // reported at the commit, since it is no fault of this entry
	}
	if err := f.open(); err != nil {
		return f.cannotWrite(err)
	}
	if f.mode != direct { // closing a pipe would end it
		f.lruItem = o.lru.PushFront(f)
	}
	return nil
}

func (o *outputs) Flush(_ context.Context, durable bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.dirty {
		if err := f.flush(); err != nil {
			return err
		}
		if f.mode == appended && !f.unsynced {
			f.unsynced, o.unsynced = true, append(o.unsynced, f)
		}
		f.dirty = false
	}
	o.dirty = o.dirty[:0]
	if !durable {
		return nil
	}
	for _, f := range o.unsynced {
		if err := f.sync(); err != nil {
			return err
		}
		f.unsynced = false
	}
	o.unsynced = o.unsynced[:0]
	return nil
}

func (o *outputs) Pending() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.pending
}

func (o *outputs) Prepare(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range o.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := o.finish(f); err != nil {
			return err
		}
	}
	return nil
}

// finish ends a file's document. An appended file that got no entry is left as it is.
func (o *outputs) finish(f *output) error {
	if f.finished || f.err != nil || f.mode == appended && f.writer == nil {
		return f.err
	}
	if f.lacksItsEntry() && !f.byParams {
		o.logger.Warn(f.name + " is not written, since no entry came for it")
	}
	if f.keepsOldFile() || f.lacksItsEntry() {
		f.finished = true
		f.discard()
		return nil
	}
	if f.writer != nil || f.temp == "" {
		if err := o.ensureOpen(f); err != nil {
			return err
		}
		if err := f.startParts(nil); err != nil {
			return err
		}
	}
	if f.lruItem != nil {
		o.lru.Remove(f.lruItem)
		f.lruItem = nil
	}
	f.finished = true
	return f.end()
}

func (o *outputs) Publish(context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	folders := map[filesys.Path]bool{}
	for _, f := range o.files {
		if f.temp == "" {
			continue
		}
		o.witness.Changing(f.path)
		if err := f.path.System.Rename(f.temp, f.path.Name); err != nil {
			return fmt.Errorf("cannot replace %s: %w", f.name, err)
		}
		f.temp, folders[f.path.Dir()] = "", true
	}
	for folder := range folders {
		folder.System.SyncFolder(folder.Name)
	}
	o.pending = false
	return nil
}

// Close drops the files that were to be replaced. What was appended stays.
func (o *outputs) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	var dropped []string
	for _, f := range o.files {
		f.staging.closeProbe()
		for _, p := range f.parts {
			p.staging.closeProbe()
		}
		if f.temp != "" {
			dropped = append(dropped, f.name)
		}
		if f.mode == replaced {
			f.discard()
		}
	}
	switch {
	case len(dropped) == 1:
		o.logger.Warn(dropped[0] + " is left as it was, since the run did not end well")
	case len(dropped) > 1:
		o.logger.Warn(fmt.Sprintf("%d files are left as they were, since the run did not end well; the first is %s", len(dropped), dropped[0]))
	}
	var faults []error
	for _, f := range o.files {
		if f.mode != replaced && f.writer != nil {
			faults = append(faults, o.finish(f))
		}
		f.discard()
	}
	o.files, o.dirty, o.unsynced, o.pending, o.ended = nil, nil, nil, false, true
	return errors.Join(faults...)
}

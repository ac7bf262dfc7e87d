package fileconn

import (
	"bytes"
	"compress/gzip"
	"container/list"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/move"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/parsers"
)

// chunkSize is how much is gathered for one write to the system.
const chunkSize = 64 << 10

type writeMode uint8

const (
	replaced writeMode = iota
	appended
	direct // a device or a pipe
)

// output is one written file. The lock of its outputs guards it.
type output struct {
	all    *outputs
	name   string
	path   filesys.Path
	mode   writeMode
	parser parsers.Parser
	gzip   bool
	// encrypter is nil for a file that is not encrypted.
	encrypter *encrypter
	staging   staging
	parts     []*part
	// byParams means that only params have named it, and no step's own settings.
	byParams bool
	// pathChecked means that the path was found writable, and hadContent that the file then held a document to append to.
	pathChecked, hadContent bool
	// public means that the file is new, and has the permissions that the umask gave it.
	public bool
	// secret means that a row for it holds a secret under an ordinary name.
	secret bool

	// A suspended file has none of these five, except for the writer of a format that cannot be appended to.
	lruItem *list.Element
	file    filesys.File
	writer  parsers.Writer
	zip     *gzip.Writer
	chunk   bytes.Buffer

	temp                           string
	opened, zipping, hasAppendNote bool
	dirty, unsynced, finished      bool
	folderSynced                   bool  // its name is known to be on the disk
	err                            error // after which the file may lack entries
}

// fail records that output was lost, so that no later commit or publication can succeed.
func (f *output) fail(err error) {
	if err != nil && f.err == nil {
		f.err = f.cannotWrite(err)
	}
}

func (f *output) cannotWrite(err error) error { return fmt.Errorf("cannot write %s: %w", f.name, err) }

// current returns the path that is being written.
func (f *output) current() filesys.Path {
	if f.mode == replaced {
		return filesys.Path{System: f.path.System, Name: f.temp}
	}
	return f.path
}

func (f *output) openDescriptor() (err error) {
	switch {
	case f.err != nil:
		err = f.err
	case f.file != nil:
	case f.opened || f.mode == direct:
		f.file, err = openAtEnd(f.current())
	default:
		err = f.create()
	}
	return err
}

// openAtEnd seeks a remote file's end, since a server need not heed O_APPEND.
func openAtEnd(path filesys.Path) (filesys.File, error) {
	file, err := path.Open(os.O_WRONLY | os.O_APPEND)
	if err != nil || !path.IsRemote() {
		return file, err
	}
	if _, err := file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (f *output) open() error {
	err := f.openDescriptor()
	if err != nil {
		return err
	}
	if f.writer == nil {
		if f.writer, err = f.newWriter(f); err != nil {
			f.writer, f.zip, f.zipping = nil, nil, false
			f.chunk.Reset()
			f.discard()
			return err
		}
	}
	f.opened = true
	if f.public && slices.ContainsFunc(f.staging.columns(), redact.IsSecret) {
		f.makePrivate()
	}
	return nil
}

func (f *output) create() (err error) {
	if err := f.path.System.MkdirAll(f.path.Dir().Name); err != nil {
		return err
	}
	old, _ := f.path.Stat() // nil for a new file
	f.public = old == nil && f.encrypter == nil
	if f.mode == appended {
		f.file, err = f.path.Open(os.O_WRONLY | os.O_APPEND | os.O_CREATE)
		return err
	}
	f.all.sweeper.SweepAt(f.path)
	var temp filesys.Path
	if f.file, temp, err = move.CreateTemp(f.path, old); err == nil {
		f.temp = temp.Name
	}
	return err
}

// makePrivate leaves a new file to its owner alone, before it gets a secret.
func (f *output) makePrivate() {
	_ = f.path.System.Chmod(f.current().Name, 0o600) // not every file system has permissions
	f.public = false
}

// newWriter starts a document, or goes on with what the file holds.
func (f *output) newWriter(w io.Writer) (parsers.Writer, error) {
	return f.startWriter(w, f.staging.columns(), f.mode == appended || f.opened)
}

func (f *output) startWriter(w io.Writer, columns []string, appending bool) (parsers.Writer, error) {
	options := parsers.WriteOptions{Columns: columns}
	if appending {
		file, err := f.current().Open(os.O_RDONLY)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if options.Existing, err = existing(file, f.gzip); err != nil {
			return nil, err
		}
	}
	return f.parser.NewWriter(w, options)
}

// Write takes the parser's bytes.
func (f *output) Write(p []byte) (n int, err error) {
	switch {
	case len(p) == 0:
	case !f.gzip:
		n, err = f.chunk.Write(p)
	default:
		n, err = f.zipper().Write(p)
	}
	if f.mode != appended && f.chunk.Len() >= chunkSize {
		f.drain()
	}
	return n, errors.Join(err, f.err)
}

func (f *output) zipper() *gzip.Writer {
	if f.zip == nil {
		f.zip = gzip.NewWriter(&f.chunk)
	} else if !f.zipping {
		f.zip.Reset(&f.chunk)
	}
	f.zipping = true
	return f.zip
}

func (f *output) add(e *entry.Entry) error {
	if f.err != nil {
		return f.err
	}
	// A table whose first row gave its columns gets no other attributes later.
	sameNames := f.staging.guessed && f.staging.fixed != nil && f.staging.written > 0
	if f.public && (f.secret || !sameNames && redact.HasSecret(e)) {
		f.makePrivate()
	}
	if err := f.writer.Write(e); err != nil || f.chunk.Len() < chunkSize {
		return err
	}
	return f.flush()
}

// flush writes out whole records, and for gzip a whole member, so that the file can be read as it then stands.
func (f *output) flush() error {
	if f.file == nil {
		return f.err
	}
	if f.writer != nil {
		f.fail(f.writer.Flush())
	}
	if f.zipping {
		f.fail(f.zip.Close())
		f.zipping = false
	}
	f.drain()
	return f.err
}

func (f *output) drain() {
	switch {
	case f.err != nil || f.chunk.Len() == 0:
	case f.mode == appended:
		f.fail(f.appendWhole(f.chunk.Bytes()))
	default:
		f.fail(f.put(f.chunk.Bytes(), false))
	}
	f.chunk.Reset()
}

// put writes to a file that is not appended to. last ends an encrypted one.
func (f *output) put(data []byte, last bool) (err error) {
	if f.encrypter != nil {
		if data, err = f.encrypter.encrypt(data, last); err != nil {
			return err
		}
	}
	_, err = f.file.Write(data)
	return err
}

// suspend gives up the descriptor and the buffers, and the parser's too if the format can go on later.
func (f *output) suspend() error {
	if f.flush() == nil && f.canReopen() {
		f.closeWriter()
	}
	return f.release()
}

func (f *output) canReopen() bool {
	if f.encrypter != nil {
		return false
	}
	if info, err := f.file.Stat(); err != nil || info.Size() == 0 {
		return false
	}
	probe, err := f.newWriter(io.Discard)
	return err == nil && probe.Close() == nil
}

func (f *output) closeWriter() {
	f.fail(f.writer.Close())
	f.writer = nil
	f.fail(f.flush())
}

func (f *output) release() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	if f.hasAppendNote {
		_ = notePath(f.path).Remove()
	}
	f.file, f.zip, f.chunk, f.hasAppendNote = nil, nil, bytes.Buffer{}, false
	return err
}

func (f *output) sync() error {
	file := f.file
	if file == nil {
		var err error
		if file, err = f.current().Open(os.O_WRONLY); err != nil {
			f.fail(err)
			return f.err
		}
		defer file.Close()
	}
	f.fail(file.Sync())
	if f.mode == appended && !f.folderSynced {
		f.path.System.SyncFolder(f.path.Dir().Name)
		f.folderSynced = true
	}
	return f.err
}

func (f *output) end() error {
	if f.writer != nil {
		if f.gzip && f.mode == replaced {
			if info, err := f.file.Stat(); err == nil && info.Size() == 0 {
				f.zipper() // no bytes at all would not be gzip
			}
		}
		f.closeWriter()
		if f.encrypter != nil && f.err == nil {
			f.fail(f.put(nil, true))
		}
	}
	if f.mode == replaced && f.sync() == nil {
		if old, err := f.path.Stat(); err == nil {
			_ = f.path.System.Chmod(f.temp, old.Mode().Perm()) // not every file system has permissions
		}
	}
	f.fail(f.release())
	return f.err
}

// forgo notes an entry that failed before it could be staged. It takes the lock of the outputs.
func (f *output) forgo() {
	f.all.mu.Lock()
	defer f.all.mu.Unlock()
	f.staging.rejected = true
}

// keepsOldFile reports whether every entry for a file that params named was rejected. Publishing the empty document
// would wipe what an earlier run wrote there.
func (f *output) keepsOldFile() bool {
	rejected, written := f.staging.rejected, f.staging.written
	for _, p := range f.parts {
		rejected, written = rejected || p.staging.rejected, written+p.staging.written
	}
	return f.mode == replaced && f.byParams && rejected && written == 0
}

// lacksItsEntry reports whether the file is a document of one entry, and none has come. An empty root would pass for an entry.
func (f *output) lacksItsEntry() bool {
	single, ok := f.parser.(parsers.SingleWriter)
	return f.mode == replaced && ok && single.WritesSingle() && f.staging.written == 0
}

// discard lets go of the file without writing more, and removes it if it is a temporary one.
func (f *output) discard() {
	if f.mode == replaced && f.writer != nil {
		f.fail(errEnded)
		_ = f.writer.Close() // it may hold temporary files; what it writes goes nowhere
		f.writer = nil
	}
	if f.lruItem != nil {
		f.all.lru.Remove(f.lruItem)
		f.lruItem = nil
	}
	_ = f.release()
	if f.temp != "" {
		if f.opened {
			f.fail(errors.New("the temporary file was dropped"))
		}
		_ = f.current().Remove()
		f.temp = ""
	}
}

package fileconn

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync/atomic"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/rows"
	"github.com/loopline/loopline/filesys"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
)

func (c *conn) Iterate(ctx context.Context) (connector.Iterator, error) { return c.iterate(ctx, nil) }

// iterate copies the bytes that the parser takes to taken, unless that is nil.
func (c *conn) iterate(ctx context.Context, taken io.Writer) (connector.Iterator, error) {
	it, err := c.openBytes(ctx)
	if err != nil {
		return nil, err
	}
	if c.config.packingOf(c.config.FilePath).has(zipLayer) {
		if it.archive, err = c.openArchive(ctx, &it.content); err == nil {
			err = it.startMember(ctx)
		}
		err = c.inFile(err)
	} else if err = c.checkSigned(&it.content, it.name); err == nil {
		err = it.startParser(c.config.Parser, it.content.Reader, taken)
	}
	if err != nil {
		return nil, it.abandon(err)
	}
	return it, nil
}

// abandon closes a reading that could not start, and returns why it could not.
func (it *iterator) abandon(cause error) error {
	if err := it.Close(); err != nil {
		return errors.Join(cause, err)
	}
	return cause
}

// inFile names the file in an error that comes before its first record, and so has no place.
func (c *conn) inFile(err error) error {
	if err == nil {
		return nil
	}
	return &connector.SourceError{Source: c.config.sourceName(), Err: err}
}

// adapt returns a format as this step reads it.
func (c *conn) adapt(parser parsers.Parser, live bool) parsers.Parser {
	options := parsers.ReadOptions{Used: rows.Used(c.env), Live: live, MayBeReport: c.env.WantsOriginals}
	if c.env.Mode == connector.Lookup && c.config.readsStream() {
		options.Used = nil // a stream is read once for all lookups
	}
	return rows.Adapt(parser, options)
}

// openBytes returns an iterator that has no parser yet.
func (c *conn) openBytes(ctx context.Context) (*iterator, error) {
	it := &iterator{conn: c, name: c.config.sourceName(), source: source{ctx: ctx, size: -1}, headers: headers{needed: c.env.Needed}}
	open := c.openFile
	if c.config.readsStream() {
		open = c.openStream
	}
	if err := open(&it.source); err != nil {
		return nil, err
	}
	if err := c.noteDigest(&it.source); err != nil {
		return nil, it.abandon(err)
	}
	s := &it.source
	it.content = content{
		Reader: s, stored: func() int64 { return s.done }, storedSize: s.size,
		limit: limit{ratio: int64(cmp.Or(c.config.MaxGzipRatio, defaultGzipRatio))},
	}
	if file, ok := s.data.(io.ReaderAt); ok && !s.mayBlock && s.size >= 0 {
		it.content.whole = io.NewSectionReader(file, 0, s.size)
	}
	layers := c.config.packingOf(c.config.FilePath).layers
	// A remote file is fetched whole, since the next run would repeat the entries before a cut. Decrypting does that by itself.
	if c.config.isRemote() && !slices.Contains(layers, pgpLayer) {
		if err := it.content.spool(ctx, copyAll); err != nil {
			return nil, it.abandon(err)
		}
	}
	if err := c.unwrap(ctx, &it.content, layers); err != nil {
		return nil, it.abandon(c.inFile(err))
	}
	return it, nil
}

func (c *conn) Repeatable() bool {
	if c.config.readsStream() {
		return false
	}
	_, info, err := c.stat(context.Background())
	return err == nil && info.Mode().IsRegular()
}

// locate returns where the file is. For a file of an FS, that is no more than a name.
func (c *conn) locate(ctx context.Context) (filesys.Path, error) {
	if c.config.FS != nil {
		return filesys.Local(path.Clean(c.config.FilePath)), nil
	}
	return filesys.Resolve(ctx, c.env, c.config.FilePath, c.config.SFTP)
}

func (c *conn) stat(ctx context.Context) (at filesys.Path, info fs.FileInfo, err error) {
	at, err = c.locate(ctx)
	switch {
	case err != nil:
	case c.config.FS != nil:
		info, err = fs.Stat(c.config.FS, at.Name)
	default:
		info, err = at.Stat()
	}
	return at, info, err
}

// unread returns err, and has an inbox keep the file for the next run.
func (c *conn) unread(err error) error {
	if noteErr := witness.NoteUnread(c.env, c.config.FilePath); noteErr != nil {
		return errors.Join(err, noteErr)
	}
	return err
}

func (c *conn) openFile(s *source) (err error) {
	if _, err := witness.TakeUnread(c.env, c.config.FilePath); err != nil { // only the last attempt counts
		return err
	}
	if c.config.isRemote() {
		s.onError = c.unread
		defer func() {
			if err != nil {
				err = c.unread(err)
			}
		}()
	}
	var file fs.File
	at, err := c.locate(s.ctx)
	switch {
	case err != nil:
	case c.config.FS != nil:
		file, err = c.config.FS.Open(at.Name)
	default:
		file, err = at.Open(os.O_RDONLY)
	}
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = errors.New("filePath: " + c.config.FilePath + " is a folder; the directory connector lists its files")
	}
	if err == nil {
		err = c.watch(at, info)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s.data, s.file, s.mayBlock = file, file, !info.Mode().IsRegular() || at.IsRemote()
	if info.Mode().IsRegular() && info.Size() > 0 { // files that the kernel makes up claim to be empty
		s.size = info.Size()
	}
	return nil
}

// watch has the run's witness note the file as it is being read.
func (c *conn) watch(at filesys.Path, info fs.FileInfo) error {
	files, err := witness.Of(c.env)
	switch {
	case err != nil:
	case c.config.FS != nil:
		files.OpenedIn(c.config.FS, identity(c.config.FS), at.Name, info)
	default:
		files.Opened(c.config.FilePath, at, info)
	}
	return err
}

// streamUse keeps a second reading from taking a used-up stream for an empty source.
type streamUse struct {
	stream io.Reader
	taken  atomic.Bool
}

func (*streamUse) Close() error { return nil }

func (c *conn) stream() io.Reader {
	if c.config.Reader != nil {
		return c.config.Reader
	}
	return c.env.Stdin
}

func (c *conn) openStream(s *source) error {
	s.data, s.mayBlock = c.stream(), true
	if section := c.config.section(); section != nil {
		s.data, s.size = section, section.Size()
		return nil
	}
	if s.data == nil {
		return errors.New("filePath: this run has no standard input")
	}
	use, err := connector.Share(c.env, "file input "+identity(s.data), func() (*streamUse, error) {
		return &streamUse{stream: s.data}, nil
	})
	if err == nil && use.taken.Swap(true) {
		return errors.New(c.config.sourceName() + " was read before in this run, and a stream can be read only once")
	}
	if seeker, ok := c.config.Reader.(io.Seeker); ok && err == nil {
		s.size, err = remaining(seeker)
	}
	return err
}

// remaining returns how many bytes are left to read, or -1 if the stream cannot tell.
func remaining(stream io.Seeker) (int64, error) {
	at, err := stream.Seek(0, io.SeekCurrent)
	var end int64
	if err == nil {
		end, err = stream.Seek(0, io.SeekEnd)
	}
	if err != nil {
		return -1, nil //nolint:nilerr // a pipe is a Seeker that cannot seek
	}
	_, err = stream.Seek(at, io.SeekStart)
	return end - at, err
}

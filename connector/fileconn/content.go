package fileconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/loopline/loopline/internal/spool"
)

// content is a file's bytes, after some of its layers have been taken off.
type content struct {
	io.Reader
	// stored returns how much of the stored file has gone into what was read so far.
	stored func() int64
	// whole is the same bytes, if they can be read in any order. Reading it does not count for stored.
	whole *io.SectionReader
	// storedSize is that of the stored file, or -1 while it is unknown.
	storedSize int64
	// decrypted means that it came out of an OpenPGP message, which was checked.
	decrypted bool
	limit     limit
	// temps are the spools behind it, which have no name on the disk.
	temps []*os.File
}

func (c *content) close() (err error) {
	for _, temp := range c.temps {
		err = errors.Join(err, spool.Discard(temp))
	}
	c.temps = nil
	return err
}

// unwrap takes the layers off, but for a zip, which it makes ready to be opened.
func (c *conn) unwrap(ctx context.Context, data *content, layers []layer) (err error) {
	for _, next := range layers {
		switch {
		case next == gzipLayer:
			data.Reader, data.whole = &unpacker{packed: data.Reader, stored: data.stored, limit: data.limit}, nil
		case next == pgpLayer:
			err = c.decrypt(ctx, data)
		case data.whole == nil:
			err = data.spool(ctx, copyAll)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyAll(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(to, from, make([]byte, 256<<10))
	return err
}

// decrypt reads the message to its end, where the proof is, before any of it is parsed.
func (c *conn) decrypt(ctx context.Context, data *content) error {
	keys, err := c.config.PGP.readingKeys(c.env)
	if err == nil {
		err = data.spool(ctx, func(to io.Writer, from io.Reader) error {
			return keys.Decrypt(to, from, data.limit.most(data.storedSize))
		})
	}
	if err != nil {
		return c.unread(err)
	}
	data.decrypted = true
	return nil
}

// checkSigned refuses data that has come without the signature that is asked for, as any sender could leave it out.
func (c *conn) checkSigned(data *content, name string) error {
	if c.config.PGP.VerifyFile == "" || data.decrypted {
		return nil
	}
	return c.unread(fmt.Errorf("pgp: verifyFile asks for a signature, and %s has none, since its name does not end in .pgp, .gpg or .asc", name))
}

// spool replaces the content with what convert makes of it.
func (c *content) spool(ctx context.Context, convert func(to io.Writer, from io.Reader) error) error {
	temp, err := spool.TempFile()
	if err != nil {
		return err
	}
	c.temps = append(c.temps, temp)
	before := c.stored()
	t := &transfer{ctx: ctx, from: c, to: temp}
	if err := convert(t, t); t.err != nil {
		return t.err
	} else if err != nil {
		return err
	}
	size, stored := t.written, c.stored()-before
	c.whole = io.NewSectionReader(temp, 0, size)
	read := &counter{Reader: io.NewSectionReader(temp, 0, size)}
	c.Reader, c.stored = read, func() int64 { return before + proportion(stored, read.done, size) }
	if c.storedSize < 0 {
		c.storedSize = stored
	}
	return nil
}

// proportion returns as much of total as part is of whole.
func proportion(total, part, whole int64) int64 {
	return int64(float64(total) * float64(part) / float64(max(whole, 1)))
}

// transfer is both ends of a conversion. It keeps their first error, which a decrypter hides behind its own.
type transfer struct {
	ctx     context.Context
	from    *content
	to      io.Writer
	written int64
	err     error
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.from.Read(p)
	if err != io.EOF && t.err == nil { //nolint:errorlint // a wrapped EOF is a fault, not the end
		t.err = err
	}
	return n, err
}

func (t *transfer) Write(p []byte) (n int, err error) {
	t.written += int64(len(p))
	switch {
	case t.err != nil:
	case t.ctx.Err() != nil:
		t.err = t.ctx.Err()
	case t.from.limit.isExceeded(t.written, t.from.stored(), freeGzipSize):
		t.err = t.from.limit.refusal()
	default:
		n, t.err = t.to.Write(p)
	}
	return n, t.err
}

// counter counts the bytes that are read.
type counter struct {
	io.Reader
	done int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.done += int64(n)
	return n, err
}

package fileconn

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/loopline/loopline/parsers"
)

// archive gives the chosen members of a zip, one after another. Their names only sort them and pick their parsers.
type archive struct {
	outer   *content
	members []member
	next    int
	// unpacked counts what the parsers have been given.
	unpacked counter
}

type member struct {
	file   *zip.File
	name   string
	parser parsers.Parser
	// before and stored are the bytes of the stored file that the members before it take, and that it takes.
	before, stored int64
}

// openArchive checks all the chosen members, so that none gives an entry if another is damaged or too large.
func (c *conn) openArchive(ctx context.Context, outer *content) (*archive, error) {
	index, err := zip.NewReader(outer.whole, outer.whole.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, errors.New("the name ends in .zip, but the data is no zip, or is cut short: " + err.Error())
	}
	a := &archive{outer: outer}
	if a.members, err = chooseMembers(index.File, c.config.Member); err != nil {
		return nil, err
	}
	if err := a.measure(); err != nil {
		return nil, err
	}
	for i := range a.members {
		m := &a.members[i]
		if m.parser, err = c.config.memberParser(m.name); err != nil {
			return nil, err
		}
		if !c.config.packingOf(m.name).has(pgpLayer) {
			if err := c.checkSigned(outer, m.name); err != nil {
				return nil, err
			}
		}
		if err := m.verify(ctx); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func chooseMembers(files []*zip.File, pattern string) ([]member, error) {
	var all []member
	for _, file := range files {
		name := strings.TrimPrefix(strings.TrimLeft(strings.ReplaceAll(file.Name, `\`, "/"), "/"), "./")
		if name == "" || strings.HasSuffix(name, "/") || file.Mode().IsDir() || isHidden(name) && !isHidden(pattern) {
			continue
		}
		all = append(all, member{file: file, name: name})
	}
	slices.SortStableFunc(all, func(a, b member) int { return strings.Compare(a.name, b.name) })
	switch {
	case len(all) == 0:
		return nil, errors.New("the zip holds no file")
	case pattern == "" && len(all) > 1:
		return nil, fmt.Errorf(`member: it must say which of the %d files in the zip to read, as "*.csv" does; there are %s`, len(all), someNames(all))
	case pattern == "":
		return all, nil
	}
	return matchMembers(all, pattern)
}

// matchMembers finds a pattern without a slash in whichever one folder has such files, since people often zip a whole folder.
// Matches in several folders may be parts of the export or old copies of it, so the pattern must then say which.
func matchMembers(all []member, pattern string) ([]member, error) {
	glob := strings.ToLower(strings.TrimPrefix(pattern, "./"))
	var exact, chosen []member
	folders := map[string]bool{}
	anyFolder := !strings.Contains(pattern, "/") && pattern != "**"
	for _, m := range all {
		name := strings.ToLower(m.name)
		switch {
		case name == glob:
			exact = append(exact, m)
		case anyFolder && doublestar.MatchUnvalidated(glob, path.Base(name)):
			chosen, folders[path.Dir(name)] = append(chosen, m), true
		case doublestar.MatchUnvalidated(glob, name):
			chosen = append(chosen, m)
		}
	}
	switch {
	case exact != nil:
		return exact, nil
	case chosen == nil:
		return nil, fmt.Errorf("member: %q matches none of the files in the zip, such as %s", pattern, someNames(all))
	case len(folders) > 1:
		return nil, fmt.Errorf(`member: %q matches in several folders of the zip, such as %s; say "**/%[1]s" for all, or "./%[1]s" for the top one`,
			pattern, someNames(chosen))
	}
	return chosen, nil
}

func someNames(members []member) string {
	const mostShown = 8
	var names []string
	for _, m := range members[:min(len(members), mostShown)] {
		names = append(names, m.name)
	}
	return fmt.Sprintf("%q", names)
}

// isHidden reports a path such as __MACOSX/._a.csv, which an archiver adds by itself.
func isHidden(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
		return part == "__MACOSX" || strings.HasPrefix(part, ".") && part != "." && part != ".."
	})
}

// measure applies the limit to the sizes that the zip states, to which its reader holds each member.
func (a *archive) measure() error {
	size := a.outer.whole.Size()
	var packed, unpacked, before int64
	for i := range a.members {
		m := &a.members[i]
		// Members may overlap, so together they count for no more than the zip.
		packed = min(size, packed+int64(min(m.file.CompressedSize64, uint64(size))))
		unpacked = min(math.MaxInt64/2, unpacked+int64(min(m.file.UncompressedSize64, math.MaxInt64/2)))
		stored := proportion(a.outer.storedSize, packed, size)
		if a.outer.limit.isExceeded(unpacked, stored, freeGzipSize) {
			return a.outer.limit.refusal()
		}
		m.before, m.stored, before = before, stored-before, stored
	}
	return nil
}

func (m *member) verify(ctx context.Context) error {
	const encrypted = 1
	if m.file.Flags&encrypted != 0 {
		return fmt.Errorf("the member %q has a password, which is not supported", m.name)
	}
	data, err := m.file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return fmt.Errorf("the member %q is packed by method %d, and only deflate is supported", m.name, m.file.Method)
	}
	if err == nil {
		defer data.Close()
	}
	for err == nil && ctx.Err() == nil {
		_, err = io.CopyN(io.Discard, data, 1<<20)
	}
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a fault, not the end
		return ctx.Err()
	}
	return fmt.Errorf("the member %q of the zip is damaged: %s", m.name, err.Error())
}

// open returns the next member, still inside its own layers.
func (a *archive) open() (*member, *content, error) {
	m := &a.members[a.next]
	a.next++
	data, err := m.file.Open()
	if err != nil {
		return m, nil, err
	}
	read := &counter{Reader: data}
	return m, &content{
		Reader:     read,
		stored:     func() int64 { return m.before + proportion(m.stored, read.done, int64(m.file.UncompressedSize64)) },
		storedSize: m.stored,
		decrypted:  a.outer.decrypted,
		limit:      limit{ratio: a.outer.limit.ratio, earlier: a.unpacked.done},
	}, nil
}

// memberParser returns the parser that is set, or else the one that the member's name picks, or else the zip's.
func (c Config) memberParser(name string) (parsers.Parser, error) {
	inside := c.packingOf(name)
	switch {
	case inside.has(zipLayer):
		return nil, fmt.Errorf("member: %q is a zip inside a zip, which is not supported", name)
	case c.Parser != nil:
		return c.Parser, nil
	}
	for _, name := range []string{inside.inner, c.packingOf(c.FilePath).inner} {
		if parser := c.parserFor(name); parser != nil {
			return parser, nil
		}
	}
	return nil, c.needsParser(name)
}

package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopline/loopline/internal/move"
)

// Doubt says that a target may hold a change which the state does not. The names of its fields are part of the format.
type Doubt struct {
	Of Key
	// Entry is a row's key, or a mark's.
	Entry []byte
	// Done is what the state holds for that key once it has the change: a content's digest, or a mark's value. It is empty
	// for a delete.
	Done []byte
	// Data is what to store if it does not: a new row's data, or a mark's value.
	Data []byte
}

// The log of doubts is written while the store's own transaction is open, and may hold a target's writes. So on PostgreSQL it
// goes over the lock's connection. SQLite has one writer at a time, so there it is a file beside the database: a series of
// batches, each with its length and its CRC-32 before it.
const (
	doubtSuffix    = ".doubts"
	doubtFrameSize = 8
)

func (s *Store) doubtFile() string {
	return fmt.Sprintf("%s-%x%s", s.tx.Pool().Path, number("doubts", s.line), doubtSuffix)
}

// dropDoubtFiles removes the logs that were left beside a database which has been deleted.
func dropDoubtFiles(database string) {
	files, _ := os.ReadDir(filepath.Dir(database)) // without the folder there are none
	for _, file := range files {
		if strings.HasPrefix(file.Name(), filepath.Base(database)+"-") && strings.HasSuffix(file.Name(), doubtSuffix) {
			_ = os.Remove(filepath.Join(filepath.Dir(database), file.Name()))
		}
	}
}

// LogDoubts makes doubts durable at once, apart from the store's transaction. It needs the lock, and may be called from
// another goroutine than the store's, one call at a time.
func (s *Store) LogDoubts(ctx context.Context, doubts []Doubt) error {
	batch := bytes.NewBuffer(make([]byte, doubtFrameSize))
	err := gob.NewEncoder(batch).Encode(doubts)
	if session, ok := s.lock.(*sessionLock); ok && err == nil {
		err = session.exec(ctx, "INSERT INTO loopline_doubts SELECT $1::bigint, coalesce(max(id), 0) + 1, $2::bytea FROM loopline_doubts WHERE line = $1",
			number("doubts", s.line), batch.Bytes()[doubtFrameSize:])
	} else if s.tx.Pool().Path != "" && err == nil {
		err = appendFrame(s.doubtFile(), batch.Bytes())
	}
	if err != nil {
		return fmt.Errorf("state: cannot note which changes are under way: %w", err)
	}
	return nil
}

func appendFrame(path string, frame []byte) error {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-doubtFrameSize))
	binary.BigEndian.PutUint32(frame[4:], crc32.ChecksumIEEE(frame[doubtFrameSize:]))
	_, statErr := os.Stat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(frame)
	err = errors.Join(err, file.Sync(), file.Close())
	if statErr != nil {
		move.SyncFolder(filepath.Dir(path))
	}
	return err
}

// Doubts returns what an earlier run left in the log, in order, and whether there is a log to clear.
func (s *Store) Doubts(ctx context.Context) (doubts []Doubt, exists bool, err error) {
	var batches [][]byte
	switch {
	case s.version < format:
	case s.postgres:
		var data []byte
		err = s.read(ctx, "SELECT data FROM loopline_doubts WHERE line = $1 ORDER BY id", []any{number("doubts", s.line)}, func() error {
			batches, exists = append(batches, data), true
			return nil
		}, &data)
	case s.tx.Pool().Path != "":
		batches, exists, err = readFrames(s.doubtFile())
	}
	for _, batch := range batches {
		var more []Doubt
		if err := gob.NewDecoder(bytes.NewReader(batch)).Decode(&more); err != nil {
			return nil, true, fmt.Errorf("state: the changes that the last run had under way cannot be read: %w", err)
		}
		doubts = append(doubts, more...)
	}
	return doubts, exists, err
}

// readFrames leaves out a batch that a crash cut short. No write had followed it.
func readFrames(path string) (batches [][]byte, exists bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	for len(data) >= doubtFrameSize {
		size, rest := int(binary.BigEndian.Uint32(data)), data[doubtFrameSize:]
		if size == 0 || size > len(rest) || crc32.ChecksumIEEE(rest[:size]) != binary.BigEndian.Uint32(data[4:]) {
			break
		}
		batches, data = append(batches, rest[:size]), rest[size:]
	}
	return batches, true, err
}

// ClearDoubts empties the log, once the state has committed what became of each doubt. It is called as LogDoubts is.
func (s *Store) ClearDoubts(ctx context.Context) error {
	if session, ok := s.lock.(*sessionLock); ok {
		return session.exec(ctx, "DELETE FROM loopline_doubts WHERE line = $1", number("doubts", s.line))
	}
	if s.tx.Pool().Path == "" {
		return nil
	}
	if err := os.Remove(s.doubtFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// forgetDoubts takes one step's doubts out of the log.
func (s *Store) forgetDoubts(ctx context.Context, step string) error {
	doubts, _, err := s.Doubts(ctx)
	others := slices.DeleteFunc(slices.Clone(doubts), func(doubt Doubt) bool { return doubt.Of.Step == step })
	if err != nil || len(others) == len(doubts) {
		return err
	}
	if err := s.ClearDoubts(ctx); err != nil || len(others) == 0 {
		return err
	}
	return s.LogDoubts(ctx, others)
}

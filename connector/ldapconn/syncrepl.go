package ldapconn

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/loopline/loopline/connector/ldapconn/internal/wire"
)

// The states of an entry and the choices of syncInfoValue, from RFC 4533.
const (
	statePresent = 0
	stateDelete  = 3

	infoNewCookie      = 0x80
	infoRefreshDelete  = 0xa1
	infoRefreshPresent = 0xa2
	infoIDSet          = 0xa3
)

// While listening, a round ends after idleGap of silence or after longestWait, so that the guard sees a burst of deletes together.
const (
	idleGap     = 200 * time.Millisecond
	longestWait = 5 * time.Second
)

// errUntrusted ends a session whose answer may lack changes, so that all entries are read in its place.
var errUntrusted = errors.New("the server may have left out changes")

// session is one syncrepl search.
type session struct {
	*feed
	round     *round
	follows   bool
	listening bool
	// hadPresentPhase means that by RFC 4533 the entries which the server did not name have gone, and namedPresent that
	// it named any as unchanged.
	hadPresentPhase, namedPresent bool
	entry                         wire.Entry
}

func (f *feed) syncrepl(ctx context.Context) error {
	return repeat(ctx, idleGap, func() (again bool, err error) {
		err = f.withFallback(func() (err error) {
			untrusted := newRound(nil)
			if len(f.cookie) > 0 {
				untrusted, again, err = f.runSession(ctx, nil)
			}
			for untrusted != nil && err == nil {
				f.cookie = nil
				untrusted, again, err = f.runSession(ctx, untrusted)
			}
			return err
		})
		if failed, ok := errors.AsType[feedFailure](err); ok {
			return false, failed.error
		}
		if err != nil {
			return false, f.searcher.explainSearch(err)
		}
		return again, nil
	})
}

// feedFailure is an error in passing a round on. It is not the server's doing, so it is neither retried nor explained.
type feedFailure struct{ error }

// runSession runs a search from the feed's cookie. If replaced is not nil, it makes a full read in place of that round.
// It returns untrusted if the answer may lack changes, and dropped if the connection was lost while listening.
func (f *feed) runSession(ctx context.Context, replaced *round) (untrusted *round, dropped bool, err error) {
	if replaced != nil {
		if err := f.auditor.beginFullRead(ctx); err != nil {
			return nil, false, err
		}
	}
	err = f.pool.use(ctx, func(socket *wire.Socket) error {
		defer socket.Close()
		s := &session{feed: f, round: newRound(f.cookie), follows: f.config.Follow}
		trusts := s.trustsRefresh
		if replaced != nil {
			s.round, trusts = replaced.startOver(), f.auditor.trustsFullRead
		}
		err := s.run(ctx, socket, func() error {
			err := s.endRound(ctx, trusts)
			trusts = f.auditor.trustsNotifications
			return err
		})
		switch {
		case errors.Is(err, errUntrusted):
			untrusted = s.round.startOver()
		case s.listening && errors.Is(err, wire.ErrLost):
			dropped = true
		default:
			return err
		}
		return nil
	})
	return untrusted, dropped, err
}

// trustsRefresh takes a present phase at its word only if it named an entry. 389 Directory Server ends a list of changes
// as if it were one, which would mean that all other entries have gone.
func (s *session) trustsRefresh(ctx context.Context, cookie []byte) (bool, error) {
	s.round.whole = s.hadPresentPhase && s.namedPresent
	if s.hadPresentPhase && !s.namedPresent && !bytes.Equal(cookie, s.cookie) {
		return false, nil
	}
	return s.auditor.trustsRefresh(ctx, cookie)
}

// endRound passes the round on, if it is to be trusted, and begins the next.
func (s *session) endRound(ctx context.Context, trusts func(ctx context.Context, cookie []byte) (bool, error)) error {
	trusted, err := trusts(ctx, s.round.cookie)
	if err != nil {
		return err
	}
	if !trusted {
		return errUntrusted
	}
	if err := s.finish(s.round); err != nil {
		return feedFailure{err}
	}
	s.round = newRound(s.cookie)
	return nil
}

// readContent reads all entries into a round that is not passed on. Not every server can be asked for one by its UUID.
func (f *feed) readContent(ctx context.Context, r *round) error {
	err := f.pool.use(ctx, func(socket *wire.Socket) error {
		defer socket.Close()
		*r = *newRound(nil)
		return (&session{feed: f, round: r}).run(ctx, socket, func() error { return nil })
	})
	if err != nil {
		return f.searcher.explainSearch(err)
	}
	return nil
}

// run reads until the search ends, or until finish, which it calls for each round, fails.
func (s *session) run(ctx context.Context, socket *wire.Socket, finish func() error) error {
	mode := ldap.SyncRequestModeRefreshOnly
	if s.follows {
		mode = ldap.SyncRequestModeRefreshAndPersist
	}
	value := wire.Sequence(wire.Number(wire.TagEnum, int64(mode)))
	if len(s.round.cookie) > 0 {
		value.AppendChild(wire.String(string(s.round.cookie)))
	}
	search := s.searcher.search("", s.view.request)
	search.Control = wire.Critical{OID: ldap.ControlTypeSyncRequest, Value: value}
	if err := socket.Send(ctx, search); err != nil {
		return err
	}
	for !s.listening {
		m, err := socket.Receive(ctx)
		if err == nil {
			err = s.handle(ctx, m)
		}
		if err != nil {
			return err
		}
		if m.Kind == wire.KindDone {
			return finish()
		}
	}
	for {
		if err := finish(); err != nil {
			return err
		}
		for start := time.Now(); time.Since(start) < longestWait; {
			m, came, err := socket.Await(ctx, idleGap)
			if came {
				err = s.handle(ctx, m)
			}
			if err != nil {
				return err
			}
			if !came || m.Kind == wire.KindDone {
				if came {
					return wire.ErrLost
				}
				break
			}
		}
	}
}

func (s *session) handle(ctx context.Context, m wire.Message) error {
	switch m.Kind {
	case wire.KindEntry:
		return s.handleEntry(ctx, m)
	case wire.KindIntermediate:
		if name, value := m.Intermediate(); name == ldap.ControlTypeSyncInfo {
			return s.handleInfo(value)
		}
	case wire.KindReference:
		return s.searcher.skipReference(m)
	case wire.KindDone:
		if err := m.Result(); err != nil || s.listening {
			return err
		}
		fields, found := m.Control(ldap.ControlTypeSyncDone)
		if !found {
			return errors.New("the server does not answer as syncrepl requires")
		}
		s.setCookie(fields.Optional(wire.TagString))
		if refreshDeletes := fields.Bool(false); !refreshDeletes {
			s.hadPresentPhase = true
		}
		return fields.Err()
	}
	return nil
}

func (s *session) handleEntry(ctx context.Context, m wire.Message) error {
	fields, _ := m.Control(ldap.ControlTypeSyncState)
	state, key := fields.Number(wire.TagEnum), hex.EncodeToString([]byte(fields.Take(wire.TagString)))
	s.setCookie(fields.Optional(wire.TagString))
	if err := errors.Join(fields.Err(), m.Entry(&s.entry)); err != nil {
		return err
	}
	if state == statePresent || state == stateDelete {
		s.note(key, state == stateDelete)
		return nil
	}
	return s.seeGiven(ctx, s.round, key, &s.entry)
}

func (s *session) handleInfo(value wire.Decoder) error {
	kind := value.Tag()
	if kind == infoNewCookie {
		s.setCookie(value.Take(kind))
		return value.Err()
	}
	fields := value.Enter(kind)
	s.setCookie(fields.Optional(wire.TagString))
	switch kind {
	case infoRefreshDelete, infoRefreshPresent:
		s.hadPresentPhase = s.hadPresentPhase || kind == infoRefreshPresent
		if refreshDone := fields.Bool(true); refreshDone && s.follows {
			s.listening = true
		}
	case infoIDSet:
		gone := fields.Bool(false)
		for ids := fields.Enter(wire.TagSet); ids.More(); {
			s.note(hex.EncodeToString([]byte(ids.Take(wire.TagString))), gone)
		}
	}
	return fields.Err()
}

// note records that an entry has gone, or is still there.
func (s *session) note(key string, gone bool) {
	if gone {
		s.round.marks[key] = nil
		return
	}
	s.namedPresent = true
	if s.round.marks[key] == nil {
		s.round.marks[key] = s.known[key]
	}
}

func (s *session) setCookie(cookie string) {
	if cookie != "" {
		s.round.cookie = []byte(cookie)
	}
}

package ldapconn

import (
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

// While listening, a round ends at a lull or at this age, so that the guard sees a burst of deletes together.
const (
	lull        = 200 * time.Millisecond
	longestWait = 5 * time.Second
)

// session is one syncrepl search.
type session struct {
	*feed
	round     *round
	follows   bool
	listening bool
	entry     wire.Entry
}

func (f *feed) syncrepl(ctx context.Context) error {
	var failed error // not the server's doing, so it is neither retried nor explained
	for listened := true; listened; {
		listened = false
		err := f.withFallback(func() error {
			return f.pool.use(ctx, func(socket *wire.Socket) error {
				defer socket.Close()
				s := &session{feed: f, round: newRound(f.cookie), follows: f.config.Follow}
				s.round.whole = len(f.cookie) == 0
				err := s.run(ctx, socket, func() bool {
					failed = f.finish(s.round)
					s.round = newRound(f.cookie)
					return failed == nil
				})
				// A connection that served for a while has its retries anew.
				if listened = s.listening && errors.Is(err, wire.ErrLost); listened {
					return pause(ctx, lull)
				}
				return err
			})
		})
		if err != nil {
			return f.explainSearch(err)
		}
	}
	return failed
}

// readContent reads all entries into a round that is not passed on. Not every server can be asked for one by its UUID.
func (f *feed) readContent(ctx context.Context, r *round) error {
	err := f.pool.use(ctx, func(socket *wire.Socket) error {
		defer socket.Close()
		*r = *newRound(nil)
		return (&session{feed: f, round: r}).run(ctx, socket, func() bool { return false })
	})
	if err != nil {
		return f.explainSearch(err)
	}
	return nil
}

// run reads until the search ends, or until finish, which it calls for each round, reports false.
func (s *session) run(ctx context.Context, socket *wire.Socket, finish func() bool) error {
	mode := ldap.SyncRequestModeRefreshOnly
	if s.follows {
		mode = ldap.SyncRequestModeRefreshAndPersist
	}
	value := wire.Sequence(wire.Number(wire.TagEnum, int64(mode)))
	if len(s.round.cookie) > 0 {
		value.AppendChild(wire.String(string(s.round.cookie)))
	}
	search := s.search("", s.view.request)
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
			finish()
			return nil
		}
	}
	for finish() {
		for start := time.Now(); time.Since(start) < longestWait; {
			m, came, err := socket.Await(ctx, lull)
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
	return nil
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
		s.logReferences(1)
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
			s.round.whole = true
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
		s.round.whole = s.round.whole || kind == infoRefreshPresent && !s.listening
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
	} else if s.round.marks[key] == nil {
		s.round.marks[key] = s.known[key]
	}
}

func (s *session) setCookie(cookie string) {
	if cookie != "" {
		s.round.cookie = []byte(cookie)
	}
}

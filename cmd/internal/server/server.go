// Package server runs a folder of line files: on their schedules, on demand, and as HTTP APIs. It also serves
// their history, their metrics and a web page.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd/internal/history"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/internal/sqltx"
	"github.com/loopline/loopline/internal/wait"
)

// The defaults of a [Config].
const (
	DefaultKeepDays      = 90
	DefaultKeepRuns      = 1000
	DefaultMaxBody       = 8 << 20
	DefaultMaxRequests   = 64
	DefaultClientTimeout = 30 * time.Second
)

// The variables that line files can use, to call the server that runs them.
const (
	TokenVariable = "LOOPLINE_TOKEN"
	urlVariable   = "LOOPLINE_URL"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute

	// beat is how often the folder is looked at, and how often counts are saved.
	beat = time.Second
	// A run that has not been saved for silence may have lost its server.
	silence   = 5 * beat
	trimEvery = time.Minute
)

// Config is a server's settings. The first four must be set.
type Config struct {
	Dir      string
	Registry linefile.Registry
	History  sqltx.Database
	// Token opens everything, and ReadToken, if set, whatever only looks.
	Token, ReadToken string

	TLS                *tls.Config
	KeepDays, KeepRuns int
	MaxBody            int64
	// MaxRequests is the most that each request line works on at once.
	MaxRequests int
	// ClientTimeout is how long a client has to send its request, and again to take the answer.
	ClientTimeout time.Duration

	Logger *slog.Logger
	// Stdout gets what lines print. It must be safe for concurrent use.
	Stdout io.Writer
}

func (c Config) withDefaults() Config {
	c.KeepDays = cmp.Or(c.KeepDays, DefaultKeepDays)
	c.KeepRuns = cmp.Or(c.KeepRuns, DefaultKeepRuns)
	c.MaxBody = cmp.Or(c.MaxBody, DefaultMaxBody)
	c.MaxRequests = cmp.Or(c.MaxRequests, DefaultMaxRequests)
	c.ClientTimeout = cmp.Or(c.ClientTimeout, DefaultClientTimeout)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c
}

// server routes each request to the part that answers it, and does the regular chores.
type server struct {
	life      *lifetime
	logger    *slog.Logger
	io        httpIO
	tokens    tokens
	history   *history.History
	retention history.Retention
	folder    *folder
	watcher   *watcher
	counts    *requestCounts

	requests *requestServer
	lines    *linesAPI
	runs     *runsAPI
	changes  *changesAPI
	routes   http.Handler
}

// Serve serves until stop is closed, lets the cycles in hand commit, and closes the listener. If ctx ends, those cycles
// are undone instead.
func Serve(ctx context.Context, config Config, listener net.Listener, stop <-chan struct{}) error {
	defer listener.Close()
	life := newLifetime(ctx)
	defer life.beginStop()
	config = config.withDefaults()
	s, err := newServer(life, config, listener.Addr())
	if err != nil {
		return err
	}
	defer s.history.Close()
	if err := s.watcher.scan(); err != nil {
		return err
	}
	web := &http.Server{
		Handler: s, TLSConfig: config.TLS, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: min(headerTimeout, config.ClientTimeout), ReadTimeout: config.ClientTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	broke := make(chan error, 1)
	go func() {
		if config.TLS != nil {
			broke <- web.ServeTLS(listener, "", "")
		} else {
			broke <- web.Serve(listener)
		}
	}()
	s.logger.Info("listening on "+s.folder.url, "lines", len(s.folder.catalog.Load().lines))
	var chores sync.WaitGroup
	chores.Go(func() { s.repeat(s.watcher.scan) })
	chores.Go(s.tendHistory)

	select {
	case err = <-broke:
	case <-stop:
	case <-ctx.Done():
	}
	life.beginStop()
	chores.Wait()
	// The listener stays open meanwhile, since a cycle in hand may be calling a line of this same server.
	life.wait()
	if web.Shutdown(ctx) != nil {
		_ = web.Close()
	}
	s.watcher.close()
	return errors.Join(err, s.counts.save())
}

func newServer(life *lifetime, config Config, address net.Addr) (*server, error) {
	if config.Token == "" || config.Token == config.ReadToken {
		return nil, errors.New("the server needs a token, which differs from the read-only one")
	}
	secrets := &redact.Secrets{}
	secrets.Add(append([]string{config.Token, config.ReadToken}, config.History.Secrets()...)...)
	sealer, err := newSealer(config.Token)
	if err != nil {
		return nil, err
	}
	past, err := history.Open(life.ctx, config.History)
	if err != nil {
		return nil, secrets.Error(err)
	}

	logger := slog.New(secrets.Handler(config.Logger.Handler()))
	display, metrics, plans := display{secrets}, newMetrics(), &planCache{history: past}
	s := &server{
		life: life, logger: logger, history: past,
		io:        httpIO{maxBody: config.MaxBody, timeout: config.ClientTimeout, logger: logger, display: display},
		tokens:    tokens{operator: config.Token, reader: config.ReadToken},
		retention: history.Retention{Age: time.Duration(config.KeepDays) * 24 * time.Hour, Runs: config.KeepRuns},
		folder:    &folder{dir: config.Dir, registry: config.Registry, secrets: secrets, token: config.Token, url: ownURL(address, config.TLS != nil)},
		counts:    &requestCounts{life: life, history: past, byLine: map[string]*lineCounts{}},
	}
	s.folder.catalog.Store(&catalog{})
	runner := &runner{
		life: life, folder: s.folder, history: past, sealer: sealer, metrics: metrics, logger: logger, stdout: config.Stdout, display: display,
		active: map[int64]*activeRun{},
	}
	s.requests = &requestServer{
		life: life, io: s.io, tokens: s.tokens, codec: codec{config.Registry.Parsers}, counts: s.counts, metrics: metrics, logger: logger,
		stdout: config.Stdout, display: display, maxRequests: config.MaxRequests,
	}
	scheduler := &scheduler{life: life, runner: runner, history: past, metrics: metrics, logger: logger, display: display}
	s.watcher = &watcher{folder: s.folder, scheduler: scheduler, requests: s.requests, logger: logger}
	s.lines = &linesAPI{io: s.io, tokens: s.tokens, folder: s.folder, history: past, counts: s.counts, metrics: metrics}
	s.runs = &runsAPI{io: s.io, folder: s.folder, runner: runner, history: past, counts: s.counts, plans: plans, sealer: sealer, logger: logger}
	s.changes = &changesAPI{io: s.io, folder: s.folder, runner: runner, plans: plans, logger: logger, display: display}
	s.routes = s.ownRoutes()
	return s, nil
}

func ownURL(address net.Addr, secure bool) string {
	host, port, _ := net.SplitHostPort(address.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if secure {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}

// repeat does a chore on each beat until the server stops. An error is logged once, however long it lasts.
func (s *server) repeat(chore func() error) {
	var logged string
	for wait.For(s.life.stopping, beat) == nil {
		if err := chore(); err == nil {
			logged = ""
		} else if err.Error() != logged {
			logged = err.Error()
			s.logger.Error(logged)
		}
	}
}

func (s *server) tendHistory() {
	var trimmed time.Time
	s.repeat(func() error {
		err := cmp.Or(s.counts.save(), s.history.Recover(s.life.ctx, silence))
		if err == nil && time.Since(trimmed) >= trimEvery {
			trimmed = time.Now()
			err = s.history.Trim(s.life.ctx, s.retention)
		}
		return err
	})
}

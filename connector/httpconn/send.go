package httpconn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/parsers"
)

const errorBodySize = 16 << 10

type request struct {
	method  string
	address *url.URL
	header  http.Header
	body    []byte

	token, refused string // of OAuth
	// mayHaveLanded says that some attempt may have reached the server, and was not clearly refused.
	mayHaveLanded bool
}

// outcome marks the error of a request that changes something as in doubt, unless it is known to have changed nothing.
func (r *request) outcome(err error) error {
	if err == nil || !r.mayHaveLanded {
		return err
	}
	return &connector.InDoubt{Err: err}
}

// connecting watches an attempt get its connection.
type connecting struct{ began, succeeded atomic.Bool }

func (c *connecting) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { c.began.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { c.succeeded.Store(true) },
	})
}

// failed is false under a program's own transport that reports nothing, as the request may then have been sent.
func (c *connecting) failed() bool { return c.began.Load() && !c.succeeded.Load() }

func (r *request) fault(err error) error {
	return fmt.Errorf("%s %s: %w", r.method, shown(r.address), err)
}

func isSafe(method string) bool { return method == http.MethodGet || method == http.MethodHead }

func (c *conn) timeout() time.Duration { return cmp.Or(c.config.Timeout, defaultTimeout) }

func (c *conn) timeoutError() error {
	return fmt.Errorf("the server sent nothing for %v, which is the timeout", c.timeout())
}

// answer is a response with a status of 2xx.
type answer struct {
	status  int
	header  http.Header
	address *url.URL // after redirects
	stream  *body
	data    []byte
}

// send returns an answer whose stream the caller closes, or with whole set one whose data has been read.
func (c *conn) send(ctx context.Context, r *request, whole bool) (*answer, error) {
	retry := c.config.Retry
	maxWait := cmp.Or(retry.MaxWait, defaultMaxWait)
	pauses := backoff.ExponentialBackOff{InitialInterval: cmp.Or(retry.Wait, defaultWait), RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: maxWait}
	for attempt := 1; ; attempt++ {
		got, err := c.attempt(ctx, r)
		if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusUnauthorized && r.token != "" && r.refused == "" {
			r.refused = r.token // a token may be withdrawn before its time
			got, err = c.attempt(ctx, r)
		}
		if err == nil && whole {
			err = c.readWhole(r, got)
		}
		passing, passes := errors.AsType[*passingError](err)
		switch {
		case err == nil:
			return got, nil
		case ctx.Err() != nil:
			return nil, r.fault(ctx.Err())
		case !passes:
			return nil, r.fault(err)
		case attempt >= cmp.Or(retry.Attempts, defaultAttempts):
			return nil, r.fault(fmt.Errorf("%w (attempt %d, the last that retry.attempts allows)", passing.error, attempt))
		case passing.after > maxWait:
			return nil, r.fault(fmt.Errorf("%w (the server asks to wait %v, which is more than retry.maxWait)", passing.error, passing.after))
		}
		pause := max(passing.after, min(pauses.NextBackOff(), maxWait))
		if c.env.Logger != nil {
			c.env.Logger.Info("retrying a request", "after", pause.Round(time.Millisecond), "cause", r.fault(err).Error())
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, r.fault(err)
		}
	}
}

func (c *conn) attempt(ctx context.Context, r *request) (*answer, error) {
	if err := c.pacer.wait(ctx); err != nil {
		return nil, err
	}
	// A streamed answer outlives this call, so it heeds the context of whichever call is reading it.
	alive, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stream := &body{ctx: ctx, cancel: cancel, conn: c}
	out, err := c.build(ctx, r)
	if err != nil {
		cancel()
		return nil, err
	}
	var response *http.Response
	var connection connecting
	err = stream.watch(func() (err error) {
		if response, err = c.client.Do(out.WithContext(connection.watch(alive))); err == nil { //nolint:bodyclose // the stream closes it
			stream.data = response.Body
		}
		return err
	})
	if err != nil {
		stream.Close()
		r.mayHaveLanded = r.mayHaveLanded || !connection.failed()
		return nil, explain(r, err)
	}
	refused := response.StatusCode/100 == 4 && response.Request.Method == r.method
	r.mayHaveLanded = r.mayHaveLanded || !refused
	if response.StatusCode/100 == 2 {
		return &answer{status: response.StatusCode, header: response.Header, address: response.Request.URL, stream: stream}, nil
	}

	defer stream.Close()
	start, _ := io.ReadAll(io.LimitReader(stream, errorBodySize)) // the status is the error, however the body ends
	err = &StatusError{Code: response.StatusCode, Body: c.excerpt(start, r.token)}
	// After a redirect that changed the method, the write itself has been made.
	if response.Request.Method == r.method && mayPass(r.method, response.StatusCode) {
		err = &passingError{error: err, after: retryAfter(response.Header)}
	}
	return nil, err
}

func (c *conn) build(ctx context.Context, r *request) (*http.Request, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, r.address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, withoutURL(err)
	}
	out.Header.Set("User-Agent", "loopline")
	if typed, ok := c.config.Parser.(parsers.MediaTyper); ok {
		out.Header.Set("Accept", typed.MediaType()+", */*;q=0.1")
		if r.body != nil {
			out.Header.Set("Content-Type", typed.MediaType())
		}
	}
	if origin(r.address) == origin(c.address) {
		err = c.authorize(ctx, out, r)
	}
	maps.Copy(out.Header, r.header)
	return out, err
}

// explain says what follows from getting no answer.
func explain(r *request, err error) error {
	failed, _ := errors.AsType[*url.Error](err)
	redirected := failed != nil && failed.URL != r.address.String()
	lost, unsent := isLostConnection(err), wasNeverSent(err) && !redirected
	err = withoutURL(err)
	switch {
	case unsent || lost && isSafe(r.method):
		return &passingError{error: err}
	case !isSafe(r.method) && (lost || failed == nil):
		return fmt.Errorf("%w; the request may have taken effect, so it is not sent again", err)
	default:
		return err
	}
}

func mayPass(method string, status int) bool {
	switch status {
	case http.StatusTooManyRequests:
		return true
	case http.StatusServiceUnavailable:
		return method != http.MethodPost && method != http.MethodPatch
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return isSafe(method)
	default:
		return false
	}
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}

func (c *conn) readWhole(r *request, got *answer) (err error) {
	defer got.stream.Close()
	limit := cmp.Or(c.config.MaxBodySize, defaultBodySize)
	got.data, err = io.ReadAll(io.LimitReader(got.stream, min(limit, math.MaxInt64-1)+1))
	switch {
	case errors.Is(err, errCut) && isSafe(r.method):
		return &passingError{error: err}
	case int64(len(got.data)) > limit:
		return fmt.Errorf("the answer is larger than maxBodySize, which is %d bytes", limit)
	}
	return err
}

// errCut does not wrap an EOF, which a parser might take for the end of the data.
var errCut = errors.New("the answer was cut short")

// body reads an answer. The timeout runs only while it waits for the server, never while the Flow works.
type body struct {
	ctx    context.Context // of the call in hand
	cancel context.CancelFunc
	conn   *conn
	data   io.ReadCloser
	err    error
}

func (b *body) watch(wait func() error) error {
	timer, detach := time.AfterFunc(b.conn.timeout(), b.cancel), context.AfterFunc(b.ctx, b.cancel)
	err := wait()
	detach()
	switch late := !timer.Stop(); {
	case b.ctx.Err() != nil:
		return b.ctx.Err()
	case late:
		return b.conn.timeoutError()
	}
	return err
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err == nil {
		b.err = b.watch(func() error {
			if n, err = b.data.Read(p); err != nil && err != io.EOF {
				return fmt.Errorf("%w: %s", errCut, err.Error())
			}
			return err
		})
	}
	return n, b.err
}

func (b *body) Close() error {
	defer b.cancel()
	if b.data == nil {
		return nil
	}
	return b.data.Close()
}

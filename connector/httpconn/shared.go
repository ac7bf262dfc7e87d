package httpconn

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/loopline/loopline/connector"
)

const (
	idlePerHost  = 128
	maxRedirects = 10
)

type conn struct {
	config  Config
	env     connector.Env
	address *url.URL
	client  http.Client
	tokens  *tokens
	pacer   *pacer
}

var (
	_ connector.Iterable     = (*conn)(nil)
	_ connector.Pager        = (*conn)(nil)
	_ connector.Finder       = (*conn)(nil)
	_ connector.Applier      = (*conn)(nil)
	_ connector.BatchApplier = (*conn)(nil)
	_ connector.Caller       = (*conn)(nil)
)

func (*conn) Close() error { return nil }

// share fetches what the run's connections have in common.
func (c *conn) share() (err error) {
	config := c.config
	if config.Client != nil {
		c.client = *config.Client
	} else {
		key := fmt.Sprintf("http transport %q", []string{c.env.Dir, config.CAFile, config.CertFile, config.KeyFile})
		shared, err := connector.Share(c.env, key, c.newTransport)
		if err != nil {
			return err
		}
		c.client.Transport = shared.Transport
	}
	c.client.CheckRedirect = c.redirect
	if config.Rate > 0 {
		key := fmt.Sprintf("http rate %v %s", config.Rate, origin(c.address))
		c.pacer, err = connector.Share(c.env, key, func() (*pacer, error) {
			return &pacer{gap: time.Duration(float64(time.Second) / config.Rate)}, nil
		})
	}
	if config.Auth.TokenURL != "" && err == nil {
		key := fmt.Sprintf("http token %x", sha256.Sum256(fmt.Appendf(nil, "%q", config.Auth)))
		c.tokens, err = connector.Share(c.env, key, func() (*tokens, error) { return &tokens{turn: make(chan struct{}, 1)}, nil })
	}
	return err
}

type transport struct{ *http.Transport }

func (t transport) Close() error {
	t.CloseIdleConnections()
	return nil
}

func (c *conn) newTransport() (transport, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.config.CAFile != "" {
		pem, err := os.ReadFile(c.env.Path(c.config.CAFile))
		if err != nil {
			return transport{}, fmt.Errorf("caFile: %w", err)
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(pem) {
			return transport{}, fmt.Errorf("caFile: %s holds no PEM certificate", c.config.CAFile)
		}
	}
	if file := c.config.CertFile; file != "" {
		pair, err := tls.LoadX509KeyPair(c.env.Path(file), c.env.Path(cmp.Or(c.config.KeyFile, file)))
		if err != nil {
			return transport{}, fmt.Errorf("certFile: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return transport{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     secure,
		ForceAttemptHTTP2:   true,
		MaxIdleConns:        4 * idlePerHost,
		MaxIdleConnsPerHost: idlePerHost,
		IdleConnTimeout:     30 * time.Second,
	}}, nil
}

// origin is what must be the same for credentials to go along. net/http would also trust a subdomain or another port.
func origin(address *url.URL) string {
	port := "80"
	if address.Scheme == "https" {
		port = "443"
	}
	return address.Scheme + "://" + net.JoinHostPort(strings.ToLower(address.Hostname()), cmp.Or(address.Port(), port))
}

func (c *conn) redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("the server keeps redirecting")
	}
	if method := via[len(via)-1].Method; next.Method != method && next.Response.StatusCode != http.StatusSeeOther {
		return fmt.Errorf("the server redirects to %s in a way that would turn the %s into a GET; put that address in url", shown(next.URL), method)
	}
	next.Header.Del("Referer") // it holds the query
	if origin(next.URL) != origin(c.address) {
		next.Header.Del("Authorization")
		for name := range c.config.Headers {
			next.Header.Del(name)
		}
	}
	if own := c.config.Client; own != nil && own.CheckRedirect != nil {
		return own.CheckRedirect(next, via)
	}
	return nil
}

// pacer spaces requests evenly.
type pacer struct {
	gap  time.Duration
	mu   sync.Mutex
	next time.Time
}

func (*pacer) Close() error { return nil }

func (p *pacer) wait(ctx context.Context) error {
	if p == nil {
		return ctx.Err()
	}
	p.mu.Lock()
	pause := max(time.Until(p.next), 0)
	p.next = time.Now().Add(pause + p.gap)
	p.mu.Unlock()
	return sleep(ctx, pause)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err()
}

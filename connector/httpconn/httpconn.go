// Package httpconn is the connector "http": it reads entries from a web API, page by page if need be, and sends
// entries to one.
package httpconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/connector/internal/httpclient"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/witness"
	"github.com/loopline/loopline/parsers"
)

// Config is the settings of an http connector.
type Config struct {
	URL             string            `setting:"url,required,url,select" doc:"The address, which starts with http:// or https://."`
	Method          string            `setting:"method" doc:"The request method; by default GET to read, and POST to add or call."`
	Query           map[string]string `setting:"query,url,select" doc:"Query parameters, which are escaped and replace those of the same name in the URL."`
	Headers         map[string]string `setting:"headers,secret" doc:"Request headers, which are sent to the URL's own host only."`
	Auth            Auth              `setting:"auth" doc:"How to sign in: with a user and a password, a token, or OAuth 2 client credentials."`
	Parser          parsers.Parser    `setting:"parser" default:"json" doc:"The format of requests and answers."`
	Paging          Paging            `setting:"paging" doc:"How an iterator or a lookup gets the next page; false takes one answer as it is, even if that says that there is more."`
	Item            Item              `setting:"item,tuning" doc:"How to reach one entry, which update, delete and delta need."`
	Timeout         time.Duration     `setting:"timeout,tuning" default:"30s" doc:"How long to wait for an answer to begin, and for each further part of it."`
	Retry           Retry             `setting:"retry,tuning" doc:"How often a request is tried, where that is safe."`
	Rate            float64           `setting:"rate,tuning" doc:"The most requests a second to this host, over all threads; by default there is no limit."`
	ReadOnly        bool              `setting:"readOnly,tuning" doc:"A call changes nothing, so a dry run sends it."`
	NotFoundIsEmpty bool              `setting:"notFoundIsEmpty" doc:"The status 404 means no match in a lookup, and an empty answer to a call."`
	MaxBodySize     int64             `setting:"maxBodySize,tuning" default:"67108864" doc:"The largest page or answer, in bytes; an iterator without paging streams, and has no limit."`
	CAFile          string            `setting:"caFile,tuning" doc:"A PEM file of the authorities to trust, instead of the system's."`
	CertFile        string            `setting:"certFile,tuning" doc:"A PEM file with a client certificate."`
	KeyFile         string            `setting:"keyFile,tuning" doc:"A PEM file with that certificate's key, if certFile lacks it."`

	// Client sends the requests, instead of a client of the run's own. It is neither changed nor closed.
	Client *http.Client
}

// Auth is one way to sign in. Which one follows from the fields that are set.
type Auth = httpclient.Auth

// Retry bounds the attempts at one request.
type Retry = httpclient.Retry

// StatusError is an answer whose status is outside 2xx.
type StatusError = httpclient.StatusError

var (
	_ connector.Checker     = Config{}
	_ connector.Describer   = Config{}
	_ connector.Locator     = Config{}
	_ connector.ModeChecker = Config{}
)

// Modes returns Iterate, Lookup, Add, Call and Pages, and with Item also Update and Delete.
func (c Config) Modes() connector.Mode {
	modes := connector.Iterate | connector.Lookup | connector.Add | connector.Call | connector.Pages
	if c.Item.ID != "" {
		modes |= connector.Update | connector.Delete
	}
	return modes
}

// Traits says whether a dry run may send a call.
func (c Config) Traits() connector.Traits {
	traits := connector.Traits{ReadOnly: c.ReadOnly}
	if c.Item.ID != "" && (len(c.Query) > 0 || strings.Contains(c.URL, "?")) {
		traits.Filter = "query"
	}
	return traits
}

// Location has the URL up to its path as the system. Its query, without credentials, is part of the selection.
func (c Config) Location() connector.Location {
	var location connector.Location
	address, err := httpclient.ParseURL(c.URL)
	if err == nil {
		location.System = httpclient.Origin(address) + cmp.Or(address.EscapedPath(), "/")
	} else {
		address = &url.URL{}
	}
	c.URL, c.Query, c.Method = "?"+c.addQuery(address).RawQuery, nil, strings.ToUpper(c.Method)
	c.Paging = c.Paging.canonical()
	location.Selection = settings.Identity(c)
	return location
}

// Check reports wrong and contradictory settings.
func (c Config) Check() error {
	var method error
	if strings.ContainsFunc(strings.ToUpper(c.Method), func(r rune) bool { return r < 'A' || r > 'Z' }) {
		method = errors.New("method: it must be one word, such as GET or PUT")
	}
	return errors.Join(c.clientSettings().Check(), method, c.Paging.check(), c.checkItem())
}

func (c Config) clientSettings() httpclient.Settings {
	s := httpclient.Settings{
		URL: c.URL, MediaType: c.mediaType(), Headers: c.Headers, Auth: c.Auth, Timeout: c.Timeout, Retry: c.Retry, Rate: c.Rate, MaxBodySize: c.MaxBodySize,
		CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile, Client: c.Client,
	}
	if address, err := httpclient.ParseURL(c.URL); err == nil {
		s.URL = c.addQuery(address).String()
	}
	return s
}

// Open returns a connection. It sends nothing.
func (c Config) Open(_ context.Context, env connector.Env) (connector.Conn, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	if c.Parser == nil {
		return nil, errors.New("parser: it must be given, such as jsonparser.Config{}")
	}
	c.Method = strings.ToUpper(c.Method)
	if env.Mode.Has(connector.Add) && httpclient.IsSafe(c.Method) {
		return nil, fmt.Errorf("method: %s cannot add; leave it out, or give POST or PUT", c.Method)
	}
	client, err := httpclient.New(env, c.clientSettings())
	if err != nil {
		return nil, err
	}
	reasons, err := witness.ReasonsOf(env)
	if err != nil {
		return nil, err
	}
	opened := &conn{config: c, env: env, address: client.Address(), client: client, notWhole: reasons.NotWhole, countsFromOne: &atomic.Bool{}}
	if c.Item.ID == "" {
		return opened, nil
	}
	return opened.withItems()
}

type conn struct {
	config  Config
	env     connector.Env
	address *url.URL
	client  *httpclient.Client
	// notWhole is told why a list may lack an entry.
	notWhole func(reason string)
	// countsFromOne is set once a list has shown that the API has no page 0.
	countsFromOne *atomic.Bool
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

func (c *conn) hasCredentials() bool {
	return c.client.SignsIn() || len(settings.Secrets(c.config)) > 0
}

func (c Config) addQuery(address *url.URL) *url.URL {
	query := url.Values{}
	for name, value := range c.Query {
		query.Set(name, value)
	}
	return withQuery(address, query)
}

// withQuery replaces parameters. The others keep their order and spelling, which a signature may cover.
func withQuery(address *url.URL, query url.Values) *url.URL {
	var parts []string
	for part := range strings.SplitSeq(address.RawQuery, "&") {
		escaped, _, _ := strings.Cut(part, "=")
		if name, _ := url.QueryUnescape(escaped); part != "" && !query.Has(name) {
			parts = append(parts, strings.ReplaceAll(part, " ", "%20"))
		}
	}
	if len(query) > 0 {
		parts = append(parts, strings.ReplaceAll(query.Encode(), "+", "%20"))
	}
	changed := *address
	changed.RawQuery = strings.Join(parts, "&")
	return &changed
}

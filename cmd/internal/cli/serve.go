package cli

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopline/loopline/cmd/internal/server"
	"github.com/loopline/loopline/internal/duration"
)

const (
	readTokenVariable = "LOOPLINE_READ_TOKEN"
	// A longer retention would not fit a time.Duration.
	mostKeepDays = 36500
)

type serveFlags struct {
	config                   server.Config
	listen, state, cert, key string
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve DIR",
		Short: "Run a folder of line files on schedules and as APIs, with a web page",
		Long: `Serve the line files in DIR: on their schedules, on demand, and as HTTP APIs. A changed file is
reloaded. An interrupt lets the cycles in hand finish and commit, and a second one undoes them.

Environment:
  LOOPLINE_TOKEN       the bearer token for the API and the page; if it is not set, one is made and printed
  LOOPLINE_READ_TOKEN  a second token, which can look but not run`,
		Example: `  loopline serve lines
  loopline serve lines --listen :8443 --tls-cert cert.pem --tls-key key.pem
  loopline serve lines --state postgres://loopline@db.example.com/loopline`,
		Args:              argumentCount(1, 1, "serve takes one folder of line files"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(command *cobra.Command, args []string) error {
			f.config.Dir = args[0]
			if err := a.configureServer(&f); err != nil {
				return err
			}
			return a.serve(command.Context(), f)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	flags.StringVar(&f.state, "state", "", "the `URL` of the database for the history; by default the SQLite file DIR/.loopline/history.db")
	flags.StringVar(&f.cert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `FILE` with that certificate's key")
	flags.IntVar(&f.config.KeepDays, "keep-days", server.DefaultKeepDays, "keep a run in the history for `N` days")
	flags.IntVar(&f.config.KeepRuns, "keep-runs", server.DefaultKeepRuns, "keep at most `N` runs of each line")
	flags.Int64Var(&f.config.MaxBody, "max-body", server.DefaultMaxBody, "the largest body of a request, in `BYTES`")
	flags.IntVar(&f.config.MaxRequests, "max-requests", server.DefaultMaxRequests, "each request line works on at most `N` requests at once")
	flags.Var(duration.NewFlag(&f.config.ClientTimeout, server.DefaultClientTimeout), "client-timeout", "how long a client has to send its request, and again to take the answer")
	return command
}

// configureServer checks the flags and the environment, and completes the server's settings.
func (a *app) configureServer(f *serveFlags) (err error) {
	c := &f.config
	c.Registry, c.Logger, c.Stdout = a.registry, a.messages.logger, a.console.out
	c.Token, c.ReadToken = strings.TrimSpace(os.Getenv(server.TokenVariable)), strings.TrimSpace(os.Getenv(readTokenVariable))
	switch info, err := os.Stat(c.Dir); {
	case err != nil || !info.IsDir():
		return fmt.Errorf("%s is not a folder; serve takes the folder that holds the line files", c.Dir)
	case c.KeepDays < 1 || c.KeepDays > mostKeepDays:
		return fmt.Errorf("--keep-days must be from 1 to %d", mostKeepDays)
	case c.KeepRuns < 1 || c.MaxBody < 1 || c.MaxRequests < 1 || c.ClientTimeout <= 0:
		return errors.New("--keep-runs, --max-body, --max-requests and --client-timeout must be above 0")
	case (f.cert == "") != (f.key == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case c.Token != "" && c.Token == c.ReadToken:
		return fmt.Errorf("%s must differ from %s", readTokenVariable, server.TokenVariable)
	case a.registry.State == nil:
		return errors.New("this build has no database for the history")
	}
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return errors.New("--listen takes a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	if f.state == "" {
		c.History, err = a.registry.State("sqlite:.loopline/history.db", c.Dir)
	} else {
		c.History, err = a.registry.State(f.state, "")
	}
	if err != nil {
		return fmt.Errorf("--state: %w", err)
	}
	if f.cert != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		c.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return nil
}

func (a *app) serve(ctx context.Context, f serveFlags) error {
	ctx, stop, release := a.interruptible(ctx)
	defer release()
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return failed(fmt.Errorf("--listen: %w", err))
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && f.config.TLS == nil {
		a.messages.logger.Warn("without --tls-cert, tokens cross the network in the clear")
	}
	if f.config.Token == "" {
		f.config.Token = rand.Text()
		// It is shown whatever the log level is, since nobody could sign in without it.
		a.messages.newLogger(slog.LevelWarn).Warn(server.TokenVariable+" is not set, so this token was made; it lasts until the server ends", "token", f.config.Token)
	}
	return failed(server.Serve(ctx, f.config, listener, stop))
}

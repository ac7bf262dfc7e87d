package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/loopline/loopline/internal/testservers"
)

// process is a program that runs under the meter.
type process struct {
	site    *site
	name    string
	command *exec.Cmd
	// log and usage name files.
	log, usage string
}

// start runs a program in the site's folder, with its standard output in the file that stdout names, if any.
func (s *site) start(stdout, program string, args ...string) *process {
	s.processes++
	p := &process{site: s, name: filepath.Base(program), log: fmt.Sprint(s.processes, ".log"), usage: fmt.Sprint(s.processes, ".usage")}
	program, err := testservers.Find(program)
	if !s.ok(err) {
		return p
	}
	command := exec.CommandContext(s.bench.ctx, s.bench.program("meter"), append([]string{p.usage, program}, args...)...)
	command.Dir, command.Env = s.dir, append(os.Environ(), s.env...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	for stream, name := range map[*io.Writer]string{&command.Stdout: stdout, &command.Stderr: p.log} {
		if name == "" {
			continue
		}
		file, err := os.Create(s.path(name))
		if !s.ok(err) {
			return p
		}
		defer file.Close()
		*stream = file
	}
	if s.ok(command.Start()) {
		p.command = command
	}
	return p
}

// said returns the standard error so far.
func (p *process) said() string {
	text, _ := os.ReadFile(p.site.path(p.log))
	return strings.TrimSpace(string(text))
}

// await waits until a server is ready.
func (p *process) await(ready func() bool) {
	for began := time.Now(); p.site.ok(p.site.bench.ctx.Err()) && !ready(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			p.site.ok(fmt.Errorf("%s did not get ready", p.name))
		}
	}
}

func (p *process) wait() (u usage) {
	if p.command == nil {
		return u
	}
	if err := p.command.Wait(); err != nil {
		// What a program says of its own failure explains whatever failed for want of it.
		p.site.err = errors.Join(p.site.err, fmt.Errorf("%s failed: %s", p.name, p.said()))
	}
	p.site.read(p.usage, func(r io.Reader) error {
		_, err := fmt.Fscan(r, &u.wall, &u.cpu, &u.peak)
		return err
	})
	p.site.remove(p.usage, p.log)()
	return u
}

// stop ends a server.
func (p *process) stop() usage {
	if p.command != nil {
		p.site.ok(p.command.Process.Signal(syscall.SIGTERM))
	}
	return p.wait()
}

// command gives a run of a program.
func (s *site) command(stdout, program string, args ...string) func() usage {
	return func() usage { return s.start(stdout, program, args...).wait() }
}

func (s *site) handWritten(job, from, to string) func() usage {
	return s.command("", s.bench.program("peers"), job, from, to)
}

// counts are those of a run's summary, added up over its steps.
type counts struct{ Added, Modified, Unchanged, Deleted int }

// line writes a line file, and gives a run of it that must end with those counts.
func (s *site) line(name, text string, want counts) func() usage {
	s.write(name, text)
	return func() usage {
		u := s.start("", s.bench.loopline, "run", name, "--summary", "summary.json").wait()
		var summary struct {
			Cycles int
			Steps  map[string]counts
		}
		s.read("summary.json", func(r io.Reader) error { return json.NewDecoder(r).Decode(&summary) })
		u.cycles = summary.Cycles
		var got counts
		for _, step := range summary.Steps {
			got = counts{got.Added + step.Added, got.Modified + step.Modified, got.Unchanged + step.Unchanged, got.Deleted + step.Deleted}
		}
		if got != want {
			s.ok(fmt.Errorf("%s counted %+v, and should count %+v", name, got, want))
		}
		return u
	}
}

// distant makes a contest of one run through a proxy that delays each round trip. The line takes the server's URL
// from the variable.
func (s *site) distant(c contest, variable, serverURL, address string) contest {
	relay, err := testservers.StartProxy(address)
	if !s.ok(err) {
		return c
	}
	s.atEnd(relay.Close)
	relay.Delay(5 * time.Millisecond)
	s.setEnv(variable, relay.URL(serverURL))
	direct := c.loopline.run
	c.rounds, c.loopline.run = 1, func() usage {
		u := direct()
		u.roundTrips = relay.RoundTrips()
		return u
	}
	return c
}

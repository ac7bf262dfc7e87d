package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loopline/loopline/internal/testservers"
)

// longRun is how long a run without a peer must take not to be repeated.
const longRun = 4 * time.Second

// row is a workload and its targets. A target that is zero is not set.
type row struct {
	id string
	// title may have a %s for the size. It need not repeat what the id says.
	title string
	size  int
	setUp func(*site) contest
	// beside names the peer.
	beside string
	// needs is a program without which the row is left out.
	needs string
	// atMost is the most that Loopline may take, in times of the peer. speedUp is how many times faster it must be.
	atMost, speedUp float64
	// entriesATrip is the number of entries for each round trip that must be passed.
	entriesATrip float64
	memoryMiB    int
	// tenth also runs Loopline at a tenth of the size.
	tenth growth
}

func (r row) canRun() bool {
	if r.needs == "" {
		return true
	}
	_, err := testservers.Find(r.needs)
	return err == nil
}

// growth says what may grow in proportion to the size.
type growth int

const (
	timeGrows growth = iota + 1
	timeAndMemoryGrow
)

// contest is a row made ready to run.
type contest struct {
	loopline, peer side
	// check looks at what the last run of loopline left, and checkPeer at what the peer's left.
	check, checkPeer func()
	// rounds replaces the number of runs.
	rounds int
}

type side struct {
	// before is not timed.
	before func()
	run    func() usage
	// once is for a slow run that only waits.
	once bool
}

// usage is what a run took.
type usage struct {
	wall, cpu          time.Duration
	peak               int
	roundTrips, cycles int
}

// bench holds what the rows share.
type bench struct {
	options
	ctx              context.Context
	log              io.Writer
	module, dir, bin string
	postgres         *testservers.PostgresServer
	mariaDB          *testservers.MariaDBServer
	directories      map[int]*testservers.OpenLDAPServer
	peopleWritten    map[int]bool
	// rival runs the baseline, if there is one.
	rival *bench
}

func newBench(ctx context.Context, o options, log io.Writer) (*bench, error) {
	b := &bench{options: o, ctx: ctx, log: log, directories: map[int]*testservers.OpenLDAPServer{}, peopleWritten: map[int]bool{}}
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	b.module = filepath.Dir(strings.TrimSpace(string(goMod)))
	if o.keep == "" {
		b.dir, err = os.MkdirTemp("", "loopline-bench-")
	} else {
		b.dir, err = filepath.Abs(o.keep)
	}
	if err != nil {
		return nil, err
	}
	b.bin = filepath.Join(b.dir, "bin")
	err = b.build()
	if err == nil && o.baseline != "" {
		b.rival, err = b.newRival()
	}
	if err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

func (b *bench) build() (err error) {
	build := exec.CommandContext(b.ctx, "go", "build", "-o", b.program("")+string(filepath.Separator), "./internal/bench/meter", "./internal/bench/peers", "./internal/bench/embedded")
	if b.loopline == "" {
		b.loopline, build.Args = b.program("loopline"), append(build.Args, "./cmd/loopline")
	}
	build.Dir = b.module
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	b.loopline, err = filepath.Abs(b.loopline)
	return err
}

func (b *bench) program(name string) string { return filepath.Join(b.bin, name) }

func (b *bench) close() (err error) {
	if b.rival != nil {
		err = b.rival.close()
	}
	if b.postgres != nil {
		err = errors.Join(err, b.postgres.Close())
	}
	if b.mariaDB != nil {
		err = errors.Join(err, b.mariaDB.Close())
	}
	for _, server := range b.directories {
		err = errors.Join(err, server.Close())
	}
	if b.keep == "" {
		err = errors.Join(err, os.RemoveAll(b.dir))
	}
	return err
}

// measure gives a row's lines of the table.
func (b *bench) measure(r row) ([]tableLine, error) {
	const smallest = 20
	size := max(smallest, int(float64(r.size)*b.scale))
	whole, err := b.race(r, size, r.beside != "", b.rival != nil)
	if err != nil {
		return nil, err
	}
	lines := []tableLine{r.judge(size, whole.loopline, whole.peer)}
	if b.rival != nil {
		lines[0].baseline = r.judgeBaseline(whole.loopline, whole.baseline)
	}
	if r.tenth == 0 {
		return lines, nil
	}
	tenth, err := b.race(r, size/10, false, false)
	if err != nil {
		return nil, err
	}
	lines[0].judgeGrowth(r.tenth, whole.loopline, tenth.loopline)
	return lines, nil
}

// medians are the outcome of a race.
type medians struct{ loopline, peer, baseline usage }

// race runs the sides turn and turn about.
func (b *bench) race(r row, size int, withPeer, withBaseline bool) (medians, error) {
	s := b.newSite(r.id, size)
	c := r.setUp(s)
	var rival *rivalRuns
	if withBaseline {
		rival = b.enterRival(r, size)
	}
	var ours, theirs []usage
	for round := range cmp.Or(c.rounds, b.runs) {
		// Neither build always goes first.
		if round%2 == 0 {
			ours = s.turn(c.loopline, ours)
			rival.turn(ours)
		} else {
			rival.turn(ours)
			ours = s.turn(c.loopline, ours)
		}
		if withPeer {
			theirs = s.turn(c.peer, theirs)
		} else if !withBaseline && len(ours) > 0 && ours[0].wall > longRun {
			break
		}
	}
	s.do(c.check)
	if withPeer {
		s.do(c.checkPeer)
	}
	baseline, err := rival.finish()
	if err = errors.Join(s.close(), err); err != nil {
		fmt.Fprintf(b.log, "%-16s %5s  failed\n", r.id, count(size))
		return medians{}, err
	}
	m := medians{median(ours), median(theirs), baseline}
	progress := m.loopline.String()
	if withPeer {
		progress += "; beside " + m.peer.String()
	}
	if withBaseline {
		progress += "; baseline " + baseline.String()
	}
	fmt.Fprintf(b.log, "%-16s %5s  %s\n", r.id, count(size), progress)
	return m, nil
}

func (s *site) turn(of side, earlier []usage) []usage {
	if of.once && len(earlier) > 0 {
		return earlier
	}
	s.do(of.before)
	s.do(func() { earlier = append(earlier, of.run()) })
	return earlier
}

func median(runs []usage) usage {
	if len(runs) == 0 {
		return usage{}
	}
	middle := func(figure func(usage) int64) usage {
		slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(figure(a), figure(b)) })
		return runs[len(runs)/2]
	}
	m := middle(func(u usage) int64 { return int64(u.wall) })
	m.cpu = middle(func(u usage) int64 { return int64(u.cpu) }).cpu
	m.peak = middle(func(u usage) int64 { return int64(u.peak) }).peak
	return m
}

func (u usage) String() string {
	return fmt.Sprintf("%s, processor %s, %s", seconds(u.wall), seconds(u.cpu), mebibytes(u.peak))
}

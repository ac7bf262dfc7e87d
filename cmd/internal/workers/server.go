package workers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd/internal/linetest"
	"github.com/loopline/loopline/internal/hosting"
)

// Server is a worker process.
type Server struct {
	Dir      string
	Load     func(path string) (*linefile.File, error)
	Takeover time.Duration
	Logger   *slog.Logger
}

// Find returns the line files in the folder whose runs go to workers. It logs the faults of the others.
func (s *Server) Find() ([]*linefile.File, error) {
	paths, err := linetest.LineFilesIn(s.Dir)
	if err != nil {
		return nil, err
	}
	var files []*linefile.File
	for _, path := range paths {
		if file, err := s.Load(path); err != nil {
			s.Logger.Warn(fmt.Sprintf("%s is left out:\n%v", filepath.Base(path), err))
		} else if usesWorkers(file) {
			files = append(files, file)
		}
	}
	if files == nil {
		return nil, fmt.Errorf("no line file in %s has both a flowControl with processes and a state in PostgreSQL", s.Dir)
	}
	return files, nil
}

// Serve runs the lines' batches, one at a time for each line. Closing stop ends them after the cycle in hand, and cancelling
// the context undoes them. Either way, another worker gets what is left.
func (s *Server) Serve(ctx context.Context, stop <-chan struct{}, files []*linefile.File) error {
	var serving sync.WaitGroup
	stations := map[string]*station{}
	stopping, stopAll := context.WithCancel(ctx)
	defer func() {
		stopAll()
		serving.Wait()
		for _, st := range stations {
			_ = st.db.pool.Close() // nothing is pending on it
		}
	}()
	go func() {
		select {
		case <-stop:
			stopAll()
		case <-stopping.Done():
		}
	}()
	var names []string
	for _, file := range files {
		if err := s.assign(file, stations, &station{Server: s, working: ctx, stopping: stopping}); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(file.Paths[0]), err)
		}
		names = append(names, file.Line.Name)
	}
	for _, st := range stations {
		if err := st.start(); err != nil {
			return fmt.Errorf("state: %w", err)
		}
		serving.Go(st.serve)
	}
	s.Logger.Info("ready for the batches of " + strings.Join(names, ", "))
	<-stopping.Done()
	return nil
}

// assign gives a line to the station of its state database, which is fresh if there is none yet.
func (s *Server) assign(file *linefile.File, stations map[string]*station, fresh *station) (err error) {
	if fresh.db, err = openDatabase(fresh.stopping, file.Line, s.Logger); err != nil {
		return err
	}
	var table string
	if err := fresh.db.query(fresh.stopping, "SELECT 'river_job'::regclass::oid::text")(&table); err != nil {
		return errors.Join(err, fresh.db.pool.Close())
	}
	key := fresh.db.pool.Identity + " " + table
	if stations[key] == nil {
		fresh.lines = map[string]*servedLine{}
		stations[key] = fresh
	} else if err := fresh.db.pool.Close(); err != nil {
		return err
	}
	lines, name := stations[key].lines, queueOf(file.Line)
	if other := lines[name]; other != nil {
		return fmt.Errorf("%s is named %q too, and has the same state", other.path, file.Line.Name)
	}
	lines[name] = &servedLine{
		path: filepath.Join(s.Dir, filepath.Base(file.Paths[0])), logger: s.Logger.With("line", file.Line.Name), runs: map[int64]hosting.Worker{},
	}
	return nil
}

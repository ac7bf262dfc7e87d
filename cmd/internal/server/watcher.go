package server

import (
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/loopline/loopline/cmd/internal/linetest"
)

// watcher follows the changes to the folder, and starts and ends the lines' schedules and endpoints with them.
type watcher struct {
	folder    *folder
	scheduler *scheduler
	requests  *requestServer
	logger    *slog.Logger
	// closing has the endpoints that are being closed.
	closing sync.WaitGroup
}

// scan reads the files that are new, changed or broken, and publishes the outcome.
func (w *watcher) scan() error {
	paths, err := linetest.LineFilesIn(w.folder.dir)
	if err != nil {
		return err
	}
	known := map[string]*line{}
	for _, l := range w.folder.catalog.Load().lines {
		known[l.path] = l
	}
	// Lines that work come first, so that a new file cannot take their names or routes.
	var working, others []string
	for _, path := range paths {
		if known[path] != nil && known[path].faults == nil {
			working = append(working, path)
		} else {
			others = append(others, path)
		}
	}
	next := &catalog{byName: map[string]*line{}, byPath: map[string][]*line{}}
	var changed []*line
	for _, path := range append(working, others...) {
		if old := known[path]; old != nil && old.faults == nil && old.stamp == stampOf(old.file.Paths) {
			next.enter(old, w.folder.secrets)
		} else {
			changed = append(changed, w.folder.read(path, old))
		}
	}
	// And a broken line keeps its name and route only if no sound one wants them.
	slices.SortStableFunc(changed, func(a, b *line) int { return min(len(a.faults), 1) - min(len(b.faults), 1) })
	for _, l := range changed {
		next.enter(l, w.folder.secrets)
		if l.faults == nil && l.request() != nil {
			if err := w.requests.open(l); err != nil {
				l.faults = w.folder.faultsOf(err)
			}
		}
		w.announce(l, known[l.path])
	}
	slices.SortStableFunc(next.lines, func(a, b *line) int { return strings.Compare(a.name, b.name) })
	w.publish(next)
	return nil
}

func (w *watcher) announce(l, old *line) {
	switch {
	case l.faults == nil:
		w.logger.Info("loaded "+l.path, "line", l.name)
	case old == nil || !slices.Equal(l.faults, old.faults):
		for _, fault := range l.faults {
			w.logger.Error(fault, "line", l.name)
		}
	}
}

// publish makes a catalog the current one, starts what is new in it, and ends what only the old one had.
func (w *watcher) publish(next *catalog) {
	old := w.folder.catalog.Swap(next)
	w.scheduler.follow(next)
	for _, l := range old.lines {
		if l.endpoint != nil && next.byName[l.name] != l {
			w.closing.Go(func() { w.requests.close(l) })
		}
	}
}

// close ends all the schedules and endpoints, and waits for them.
func (w *watcher) close() {
	w.publish(&catalog{})
	w.scheduler.running.Wait()
	w.closing.Wait()
}

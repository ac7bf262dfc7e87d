package main

import (
	"fmt"
	"strings"
)

func workerRows() []row {
	return []row{
		{id: "workers", title: "%s waits of 5 ms, on four workers", size: 3000, setUp: waitOnWorkers, beside: "one worker", speedUp: 3},
		{id: "queue", title: "%s entries to two workers, 1,000 a batch", size: 200e3, setUp: passQueue(1000)},
		{id: "queue-single", title: "%s entries, one a batch", size: 500, setUp: passQueue(1)},
	}
}

const workerLine = `state: ${PG_URL}
feed:
  iterate: {type: file, filePath: ../people.csv}
flow:
  - flowControl: {processes: %d, batch: %d}
%s`

// onWorkers gives a run of a line, for which workers are started beforehand. Each count has a folder of its own.
func (d database) onWorkers(workers, batch int, flow string, want counts) func() usage {
	folder := fmt.Sprintf("workers-%d", workers)
	run := d.line(folder+"/line.yaml", fmt.Sprintf(workerLine, workers, batch, flow), want)
	return func() usage {
		for range workers {
			worker := d.start("", d.bench.loopline, "worker", folder)
			defer worker.stop()
			worker.await(func() bool { return strings.Contains(worker.said(), "ready") })
		}
		u := run()
		if u.cycles != d.size {
			d.ok(fmt.Errorf("%d cycles ran for %d entries", u.cycles, d.size))
		}
		return u
	}
}

func waitOnWorkers(s *site) contest {
	const flow = `  - script: system.sleep(0.005)
  - add: {type: sql, url: "${PG_URL}", table: people}
`
	s.peopleCSV()
	d := s.postgres()
	empty := func() { d.create("people", columns) }
	checked := func(workers int) func() usage {
		run := d.onWorkers(workers, 50, flow, counts{Added: s.size})
		return func() usage {
			defer s.do(d.holds("people", person))
			return run()
		}
	}
	return contest{loopline: side{before: empty, run: checked(4)}, peer: side{before: empty, run: checked(1), once: true}}
}

func passQueue(batch int) func(*site) contest {
	return func(s *site) contest {
		s.peopleCSV()
		return contest{loopline: side{run: s.postgres().onWorkers(2, batch, "", counts{})}}
	}
}

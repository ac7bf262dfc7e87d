//go:build unix

package workers_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/loopline/loopline/internal/testservers"
)

// TestWorkers runs the takeovers beside all the other tests, whatever -parallel says: they mostly wait for River's
// rescuer, which looks twice a minute.
func TestWorkers(t *testing.T) {
	server := testservers.PrivatePostgres(t)
	var running sync.WaitGroup
	defer running.Wait()
	inTurn := func(tests map[string]func(*site)) {
		running.Go(func() {
			for name, test := range tests {
				t.Run(name, func(t *testing.T) { test(newSite(t, server.Fresh(t))) })
			}
		})
	}
	inTurn(map[string]func(*site){"killed worker": killedWorker})
	inTurn(map[string]func(*site){"frozen worker": frozenWorker})
	inTurn(map[string]func(*site){"frozen worker, target elsewhere": func(s *site) { frozenElsewhere(s, server.Fresh(s)) }})
	inTurn(map[string]func(*site){"batch longer than the takeover": longBatch})
	inTurn(map[string]func(*site){"sample": sample, "serve": served, "superseded at the commit": supersededAtCommit, "other address": otherAddress})
	inTurn(map[string]func(*site){"committed but not reported": committedUnreported})
	for _, level := range []string{"repeatable read", "serializable"} {
		inTurn(map[string]func(*site){
			level + ", parallel batches": under(level, parallelBatches), level + ", stopped run": under(level, stoppedRun),
			level + ", superseded": under(level, supersededAtCommit),
		})
	}
	inTurn(map[string]func(*site){"same as threads": sameAsThreads, "refused in a batch": refusedInABatch})
	inTurn(map[string]func(*site){"database restarts": databaseRestarts, "database restarts under a lock": restartUnderLock})
	inTurn(map[string]func(*site){
		"stopped worker": stoppedWorker, "killed run": killedRun, "stopped run": stoppedRun, "batch always fails": batchAlwaysFails,
		"no worker": noWorker, "other copy": otherCopy,
	})
	inTurn(map[string]func(*site){
		"values and secrets": valuesAndSecrets, "set": setValues, "errors.max": tooManyErrors,
		"copied secrets": copiedSecrets, "deadlock": deadlock, "stored batch": storedBatch, "refusals": refusals,
	})
}

// slowLine adds 40 rows to a table that would take any of them twice. A worker with $STALL stops for that long at row 15.
const slowLine = `
vars: {who: "${WHO:-}", stall: "${STALL:-0}"}
feed: {name: In, iterate: {type: file, filePath: in.csv}, resume: true}
flow:
  - flowControl: {processes: 1, batch: 10}
  - {name: Save, add: {use: db, table: landed}, map: {id: work.id, who: vars.who}}
  - commit
  - script: if (work.id == "15") { task.logmsg("at 15"); system.sleep(Number(vars.stall)) }
`

const eachOnce = "SELECT count(*) || ' ' || count(DISTINCT id) FROM landed"

func (s *site) slowLine(constraint string) {
	s.line(slowLine)
	s.numbers(40)
	s.exec("CREATE TABLE landed (id int " + constraint + ", who text)")
}

// stalled returns a worker that is in the middle of the second batch, and its run.
func (s *site) stalled(seconds string, env ...string) (worker, run *process) {
	worker, run = s.worker(append(env, "WHO=first", "STALL="+seconds)...), s.run()
	worker.awaitLog("at 15")
	return worker, run
}

func (s *site) expectAllOnce() {
	s.Helper()
	s.expect(eachOnce, "40 40")
	s.expect("SELECT count(*) FROM river_job", "0")
}

func killedWorker(s *site) {
	s.slowLine("")
	first, run := s.stalled("600")
	s.worker("WHO=second")
	first.kill()
	run.ends(0, "its worker was killed, frozen or cut off")
	s.expectAllOnce()
	s.expect("SELECT max(id) FROM landed WHERE who = 'first'", "10")
	if added := s.summary().Steps["Save"].Added; added != 40 {
		s.Errorf("%d rows were counted", added)
	}
}

// frozenWorker wakes the worker while its successor is in the middle of the batch, and so has the job running.
func frozenWorker(s *site) {
	s.slowLine("")
	first, run := s.stalled("3")
	first.signal(syscall.SIGSTOP)
	s.worker("WHO=second", "STALL=3").awaitLog("at 15")
	first.signal(syscall.SIGCONT)
	first.awaitLog("a batch was undone")
	run.ends(0)
	s.expectAllOnce()
	s.expect("SELECT count(*) FROM landed WHERE who = 'second' AND id BETWEEN 11 AND 20", "10")
}

// frozenElsewhere has the successor need the keys that the frozen worker has locked, in a database that the run never sees.
func frozenElsewhere(s *site, url string) {
	target := newSite(s.T, url)
	s.slowLine("")
	target.slowLine("PRIMARY KEY")
	first, run := s.stalled("600", "TARGET="+url)
	first.signal(syscall.SIGSTOP)
	s.worker("WHO=second", "TARGET="+url)
	run.ends(0)
	target.expect(eachOnce, "40 40")
}

func longBatch(s *site) {
	s.slowLine("")
	_, run := s.stalled("38")
	s.worker("WHO=second")
	run.ends(0)
	s.expect("SELECT count(*) FROM landed WHERE who = 'first' AND id BETWEEN 11 AND 20", "10")
	s.expectAllOnce()
}

func stoppedWorker(s *site) {
	s.slowLine("")
	first, run := s.stalled("2")
	first.signal(syscall.SIGTERM)
	first.ends(0)
	s.expect(eachOnce, "15 15")
	s.worker()
	run.ends(0)
	s.expectAllOnce()
}

func killedRun(s *site) {
	s.slowLine("")
	s.line("commit: {every: 1}\n" + slowLine)
	first, run := s.stalled("600")
	s.untilTrue("SELECT count(*) > 0 FROM loopline_marks")
	run.kill()
	first.awaitLog("the batch's run has ended")
	first.kill()
	s.expect(eachOnce, "10 10")

	// This one leaves a batch that no worker has begun.
	run = s.run()
	run.awaitLog("waiting up to")
	run.kill()
	s.expect("SELECT count(*) FROM river_job WHERE state = 'available'", "1")
	s.worker()
	s.run().ends(0)
	s.expect("SELECT count(DISTINCT id) || ' ' || count(*) FILTER (WHERE id > 10) FROM landed", "40 30")
	s.expect("SELECT count(*) FROM river_job", "0")
}

func stoppedRun(s *site) {
	s.slowLine("")
	_, run := s.stalled("2")
	run.signal(syscall.SIGINT)
	run.ends(130)
	s.expect(eachOnce, "15 15")
	s.expect("SELECT count(*) FROM river_job", "0")
	s.run().ends(0)
	s.expectAllOnce()
}

func databaseRestarts(s *site) {
	server := testservers.PrivatePostgres(s)
	s = newSite(s.T, server.URL)
	s.slowLine("")
	s.line(strings.Replace(slowLine, ", resume: true", "", 1))
	_, run := s.stalled("1")
	testservers.Check(s, server.Restart())
	run.ends(0)
	s.expectAllOnce()
}

// restartUnderLock has a run lose the lock on its state, after which it must save nothing.
func restartUnderLock(s *site) {
	server := testservers.PrivatePostgres(s)
	s = newSite(s.T, server.URL)
	s.slowLine("")
	_, run := s.stalled("1")
	testservers.Check(s, server.Restart())
	run.ends(1, "lock")
	s.run().ends(0)
	s.expect("SELECT count(DISTINCT id) FROM landed", "40")
}

func batchAlwaysFails(s *site) {
	s.slowLine("")
	broken := s.worker("TARGET=" + strings.Replace(s.url, "?", "_missing?", 1))
	s.run().ends(1, "a batch failed on the workers 5 times", "_missing")
	broken.kill()
	s.worker()
	s.run().ends(0)
	s.expectAllOnce()
}

func noWorker(s *site) {
	s.slowLine("")
	s.line(strings.Replace(slowLine, "processes: 1", "processes: 3", 1))
	s.numbers(2000)
	run := s.run("--worker-wait", "3s")
	run.awaitLog("waiting up to 3s for a worker")
	s.expect("SELECT count(*) FROM river_job", "3")
	run.ends(1, "the run waited 3s for a worker")
	s.expect("SELECT count(*) FROM river_job", "0")
}

func otherCopy(s *site) {
	s.slowLine("")
	other := newSite(s.T, s.url)
	other.line(strings.Replace(slowLine, "id: work.id", "id: 0", 1))
	stale := other.worker()

	// The worker is held up for some heartbeats before it refuses, which must not count as work.
	gate, err := s.db.Begin()
	testservers.Check(s, err)
	defer func() { _ = gate.Rollback() }()
	_, err = gate.Exec("LOCK loopline_outcomes")
	testservers.Check(s, err)
	run := s.run()
	s.untilTrue("SELECT count(*) > 0 FROM river_job WHERE state = 'running' AND attempted_at > created_at + interval '1 second'")
	testservers.Check(s, gate.Rollback())
	run.ends(1, "its copy of the line differs")
	s.expect(eachOnce, "0 0")

	// It does not keep another worker from the batches, and joins in once its copy is right.
	right := s.worker()
	s.run().ends(0)
	right.kill()
	other.line(slowLine)
	s.numbers(50)
	s.run().ends(0)
	stale.awaitLog("joined a run")
	s.expect(eachOnce, fmt.Sprint(50, 50))
}

// supersededAtCommit has the job pass to another attempt where no heartbeat can see it, so that only the fence can.
func supersededAtCommit(s *site) {
	s.slowLine("")
	worker := s.worker()
	gate, err := s.db.Begin()
	testservers.Check(s, err)
	defer func() { _ = gate.Rollback() }()
	_, err = gate.Exec("LOCK loopline_outcomes IN SHARE MODE")
	testservers.Check(s, err)
	run := s.run()
	s.untilTrue("SELECT count(*) > 0 FROM pg_locks WHERE relation = 'loopline_outcomes'::regclass AND NOT granted")
	s.exec("UPDATE river_job SET attempt = attempt + 1")
	testservers.Check(s, gate.Rollback())
	worker.awaitLog("taken over by another worker")
	s.expect(eachOnce, "0 0")
	s.exec("UPDATE river_job SET attempt = attempt - 1") // there is no such other worker
	run.ends(0)
	s.expectAllOnce()
}

// committedUnreported has a batch offered again after it has committed, as when its worker dies just then.
func committedUnreported(s *site) {
	s.slowLine("")
	_, run := s.stalled("2")
	run.signal(syscall.SIGSTOP)
	s.untilTrue("SELECT count(*) = 1 FROM river_job WHERE state = 'completed'")
	s.exec("UPDATE river_job SET state = 'available', finalized_at = NULL")
	s.untilTrue("SELECT count(*) = 1 FROM river_job WHERE state = 'completed' AND attempt = 2")
	run.signal(syscall.SIGCONT)
	run.ends(0)
	s.expectAllOnce()
}

// under runs a test in a database with that default isolation level.
func under(level string, test func(*site)) func(*site) {
	return func(s *site) {
		s.exec(fmt.Sprintf("ALTER DATABASE %s SET default_transaction_isolation = '%s'", s.value("SELECT current_database()"), level))
		test(s)
	}
}

// parallelBatches overlap, and outlast several heartbeats. None needs a second attempt, and the target keeps its level.
func parallelBatches(s *site) {
	s.exec("CREATE TABLE landed (id int, level text DEFAULT current_setting('transaction_isolation'))")
	s.line(`
feed: {name: In, iterate: {type: file, filePath: in.csv}, resume: true}
flow:
  - flowControl: {processes: 2, batch: 2}
  - add: {use: db, table: landed}
  - script: system.sleep(0.4)`)
	s.numbers(8)
	s.worker()
	s.worker()
	if log := s.run().ends(0).stderr.String(); strings.Contains(log, "attempt") {
		s.Errorf("a batch was tried again:\n%s", log)
	}
	s.expect(eachOnce, "8 8")
	s.expect("SELECT count(*) FROM landed WHERE level = 'read committed'", "0")
	s.expect("SELECT count(*) FROM loopline_outcomes", "0")
}

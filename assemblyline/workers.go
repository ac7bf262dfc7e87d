package assemblyline

import (
	"errors"

	"github.com/loopline/loopline/assemblyline/internal/exec"
	"github.com/loopline/loopline/assemblyline/internal/lanes/remote"
	"github.com/loopline/loopline/assemblyline/internal/program"
	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/internal/hosting"
	"github.com/loopline/loopline/internal/settings"
	"github.com/loopline/loopline/internal/sqltx"
)

// Worker is for the loopline command. It checks the line, and returns a worker for it.
// Of the options, it takes the Logger. Connections open with the first batch.
func (l *Line) Worker(options Options) (hosting.Worker, error) {
	compiled, err := l.compile()
	if err != nil {
		return nil, err
	}
	if !usesProcesses(compiled) || !sqltx.IsPostgres(l.State) {
		return nil, errors.New("workers need a flowControl with processes, and a state in PostgreSQL")
	}
	settled, err := Options{Logger: options.Logger}.settle(compiled)
	return exec.NewWorker(compiled, settled), err
}

func usesProcesses(line *program.Line) bool {
	return line.Split != nil && line.Split.Fibers.Processes > 0
}

// settleWorkers makes sure that the workers would do what threads would.
func (o Options) settleWorkers(line *program.Line) (*remote.Workers, error) {
	if o.Command.Workers == nil || !usesProcesses(line) || o.DryRun || o.Preview || o.Watch.Trace != nil {
		return nil, nil
	}
	copied, err := o.Command.Workers.Line()
	if err != nil {
		return nil, report.Faults{{Message: err.Error()}}
	}
	theirs, err := copied.compile()
	if err != nil {
		return nil, err
	}
	var faults program.Faults
	for _, s := range line.Steps {
		if s.InFiber && s.Connector != nil && (s.ID >= len(theirs.Steps) || !settings.Equal(s.Connector, theirs.Steps[s.ID].Connector)) {
			faults.Add(nil, "a value that was set for this run changes the connector of %s, which runs on workers, and connector settings "+
				"never enter the queue: take the variable through params, or give the value to the run and the workers in their environment", s.Label)
		}
	}
	if faults.List != nil {
		return nil, faults.List
	}
	return &remote.Workers{Run: o.Command.Workers.Run, Vars: theirs.Root.Home.Vars}, nil
}

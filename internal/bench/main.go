package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

type options struct {
	only                            *regexp.Regexp
	runs                            int
	scale                           float64
	keep, write, loopline, baseline string
}

func allRows() []row {
	return slices.Concat(fileRows(), pipelineRows(), sftpRows(), postgresRows(), mariaDBRows(), nestedRows(), orderRows(), ldapRows(), identityRows(), scimRows(),
		formatRows(), loopRows(), requestRows(), workerRows(), planRows(), growthRows(), journalRows(), commandRows())
}

func main() {
	o := options{only: regexp.MustCompile("")}
	flag.TextVar(o.only, "only", regexp.MustCompile(""), "run the rows whose id matches this `regexp`")
	flag.IntVar(&o.runs, "runs", 3, "runs of each program, of which the median counts")
	flag.Float64Var(&o.scale, "scale", 1, "multiply every size by this, for a quick run")
	flag.StringVar(&o.keep, "keep", "", "leave the data and the line files in this `folder`")
	flag.StringVar(&o.write, "write", "", "replace the table in this `page`")
	flag.StringVar(&o.loopline, "loopline", "", "time this `binary` and not a new build")
	flag.StringVar(&o.baseline, "baseline", "", "also time this `binary`, taking turns, and print the ratios")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails for a wrong result, and never for a missed target.
func run(ctx context.Context, o options, out, log io.Writer) (err error) {
	rows := slices.DeleteFunc(allRows(), func(r row) bool { return !o.only.MatchString(r.id) })
	switch {
	case len(rows) == 0:
		return fmt.Errorf("no row's id matches -only %s", o.only)
	case o.runs < 1 || o.scale <= 0:
		return errors.New("-runs and -scale must be above zero")
	case o.write != "" && (o.scale != 1 || o.only.String() != ""):
		return errors.New("-write needs the whole table, so it goes with neither -only nor -scale")
	}
	if o.write != "" {
		if _, _, err := aroundTable(o.write); err != nil {
			return err
		}
	}
	b, err := newBench(ctx, o, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	var lines []tableLine
	for _, r := range rows {
		if !r.canRun() {
			fmt.Fprintf(log, "%-16s left out, as there is no %s on the PATH\n", r.id, r.needs)
			continue
		}
		measured, rowErr := b.measure(r)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if rowErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", r.id, rowErr))
		}
		lines = append(lines, measured...)
	}
	table := markdown(lines)
	fmt.Fprint(out, table, baselineTable(lines))
	if err != nil || o.write == "" {
		return err
	}
	return replaceTable(o.write, describeMachine(o.runs)+"\n\n"+table)
}

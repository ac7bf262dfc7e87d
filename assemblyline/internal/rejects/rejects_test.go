package rejects

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/loopline/loopline/assemblyline/report"
	"github.com/loopline/loopline/connector"
	"github.com/loopline/loopline/entry"
	"github.com/loopline/loopline/internal/redact"
	"github.com/loopline/loopline/parsers"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// holding returns the settings of a file with that text.
func holding(t *testing.T, text string) Config {
	path := filepath.Join(t.TempDir(), "rejects.jsonl")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return Config{Path: path, RealPath: path, Secrets: &redact.Secrets{}, Logger: slog.New(slog.DiscardHandler)}
}

// holds also checks that no temporary file is left.
func holds(t *testing.T, config Config, want string) {
	t.Helper()
	got, err := os.ReadFile(config.RealPath)
	must(t, err)
	if files, _ := os.ReadDir(filepath.Dir(config.RealPath)); string(got) != want || len(files) != 1 {
		t.Errorf("the folder has %v, and the file\n%s\nwant\n%s", files, got, want)
	}
}

func failed(id int, cause string) Reject {
	places := []connector.Place{{Source: "in.csv", Line: id}}
	return Reject{Error: &report.StepError{Step: "Save", Places: places, Err: errors.New(cause)}, Entry: entry.New().Set("id", entry.Int(int64(id)))}
}

func written(id int, cause string) string {
	return fmt.Sprintf(`{"step":"Save","error":%q,"source":"in.csv:%d","entry":{"id":%[2]d}}`+"\n", cause, id)
}

func retrying(t *testing.T, config Config) *File {
	f := New(config)
	if own, err := f.StartRetry(config.RealPath); !own || err != nil {
		t.Fatalf("StartRetry gave %v, %v", own, err)
	}
	return f
}

func TestWhatARunLeavesInTheFile(t *testing.T) {
	old, fresh := written(1, "old"), written(2, "new")
	for name, c := range map[string]struct {
		appends, dry, fails, endsWell bool
		before, want                  string
	}{
		"a clean run empties it":        {endsWell: true, before: old},
		"a broken run keeps it":         {before: old, want: old},
		"a failure replaces it":         {fails: true, endsWell: true, before: old, want: fresh},
		"a dry run keeps it":            {dry: true, fails: true, endsWell: true, before: old, want: old},
		"a clean run appends nothing":   {appends: true, endsWell: true, before: old, want: old},
		"a failure is appended":         {appends: true, fails: true, before: old, want: old + fresh},
		"an unended line stays its own": {appends: true, fails: true, before: strings.TrimSpace(old), want: old + fresh},
	} {
		t.Run(name, func(t *testing.T) {
			config := holding(t, c.before)
			config.Append, config.DryRun = c.appends, c.dry
			f := New(config)
			if c.fails {
				must(t, f.Add(failed(2, "new")))
			}
			must(t, errors.Join(f.Sync(), f.Close(c.endsWell)))
			holds(t, config, c.want)
		})
	}
}

func TestAFailureInTheLastHooksIsAdded(t *testing.T) {
	config := holding(t, written(1, "old"))
	f := New(config)
	must(t, errors.Join(f.Add(failed(2, "new")), f.Close(true), f.Add(failed(3, "late")), f.Close(true)))
	holds(t, config, written(2, "new")+written(3, "late"))
}

func TestARejectHasTheInnermostLineAndNoSecretInItsMessage(t *testing.T) {
	config := holding(t, "")
	config.Secrets.Add("open-sesame")
	f := New(config)
	must(t, f.Add(Reject{Record: entry.New().Set("a", entry.Text("<b>")), Error: &report.StepError{
		Step: "Rows", Err: parsers.BadRecordf("1,2,3", "not with open-sesame"),
		Places: []connector.Place{{Source: "outer.csv", Line: 2}, {Source: "open-sesame.csv", Line: 7}, {Source: "id=4"}},
	}}))
	must(t, f.Close(true))
	holds(t, config, `{"step":"Rows","error":"not with ********","source":"********.csv:7","entry":{},"record":{"a":"<b>"},"raw":"1,2,3"}`+"\n")
}

func TestARetryLosesOnlyWhatItHasMended(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var old string
		for id := 1; id <= 6; id++ {
			old += written(id, "old")
		}
		config := holding(t, old)
		f := retrying(t, config)
		var renewed, untouched string
		for id := 1; id <= 6; id++ {
			switch random.IntN(3) {
			case 0:
				f.Mended(id)
			case 1:
				again := failed(99, "new") // its place and its entry are now those in the rejects file
				again.Retried = id
				must(t, f.Add(again))
				renewed += written(id, "new")
			default:
				untouched += written(id, "old")
			}
		}
		through, endsWell := random.IntN(4) > 0, random.IntN(4) > 0
		if through {
			f.RetriedAll()
		}
		must(t, f.Close(endsWell))
		if through && endsWell {
			holds(t, config, renewed+untouched)
		} else {
			holds(t, config, old)
		}
	}
}

func TestARetryKeepsTheTextOfARecordThatCouldNotBeRead(t *testing.T) {
	const unread = `{"step":"Save","error":"%s","source":"in.csv:3","entry":{},"raw":"1,2,3"}` + "\n"
	config := holding(t, "\ufeff"+fmt.Sprintf(unread, "old")+written(2, "old"))
	f := retrying(t, config)
	if bad, ok := errors.AsType[*parsers.BadRecord](f.Unreadable(1)); !ok || bad.Raw != "1,2,3" || f.Unreadable(2) != nil {
		t.Errorf("got %v and %v", f.Unreadable(1), f.Unreadable(2))
	}
	again := failed(1, "new")
	again.Retried = 1
	must(t, f.Add(again))
	f.RetriedAll()
	must(t, f.Close(true))
	holds(t, config, fmt.Sprintf(unread, "new")+written(2, "old"))
}

func TestALinkIsAppendedToUnlessItIsRetried(t *testing.T) {
	config := holding(t, written(1, "old"))
	config.Path = filepath.Join(t.TempDir(), "link.jsonl")
	if err := os.Symlink(config.RealPath, config.Path); err != nil {
		t.Skip(err)
	}
	f := New(config)
	must(t, errors.Join(f.Add(failed(2, "new")), f.Close(true)))
	holds(t, config, written(1, "old")+written(2, "new"))

	f = retrying(t, config)
	f.Mended(1)
	f.RetriedAll()
	must(t, f.Close(true))
	holds(t, config, written(2, "new"))
	_, err := os.Readlink(config.Path)
	must(t, err)
}

func TestOnlyTheRunsOwnRejectsAreRetried(t *testing.T) {
	config := holding(t, "id,name\n")
	if own, err := New(config).StartRetry(config.RealPath + ".other"); own || err != nil {
		t.Errorf("another file gave %v, %v", own, err)
	}
	if _, err := New(config).StartRetry(config.RealPath); !strings.Contains(fmt.Sprint(err), "give rejects another name") {
		t.Errorf("a file of other things gave %v", err)
	}
}

func TestTheBudgetIsSharedByFibers(t *testing.T) {
	var got []int64
	for _, limit := range []int{-1, 0, 3, 10} {
		budget := Budget{Max: limit}
		var tolerated atomic.Int64
		var fibers sync.WaitGroup
		for range 10 {
			fibers.Go(func() {
				if err := budget.Spend(io.EOF); err == nil {
					tolerated.Add(1)
				} else if !errors.Is(err, io.EOF) || strings.Contains(err.Error(), "errors.max") != (limit > 0) {
					t.Errorf("with %d: %v", limit, err)
				}
			})
		}
		fibers.Wait()
		got = append(got, tolerated.Load())
	}
	if !slices.Equal(got, []int64{10, 0, 3, 10}) {
		t.Errorf("tolerated %v", got)
	}
}

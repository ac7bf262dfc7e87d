package simulation

import (
	"database/sql"
	"encoding/csv"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/assemblyline/linefile"
	"github.com/loopline/loopline/cmd"
)

const invoiceLine = `state: sqlite:state.db
errors: {max: -1, report: refused}
commit: {every: %d}
feed:
  name: Sales
  iterate: {type: file, filePath: sales.csv}
  group: {by: invoice, sorted: %t}
  delta: {key: invoice, maxDeletes: 100%%}
flow:
  - flowControl: {threads: %d}
  - set: {cents: 'system.sum(work.rows.map(row => row.cents))'}
  - validate: {cents: {as: int, min: 0}}
  - delta: {type: sql, url: "sqlite:books.db", table: invoices}
    link: {invoice: work.invoice}
    map: {cents: work.cents}
`

type sale struct{ invoice, cents int }

// TestGroups plays weeks of a line with group, validate and a report. An invoice is booked whole or not at all, and one whose
// total is negative keeps what was booked before, and has all its rows in the report. A report that comes back deletes nothing.
func TestGroups(t *testing.T) {
	const share = 32
	first, weeks := setting(t, "LOOPLINE_SIMULATE_SEED", 1), max(setting(t, "LOOPLINE_SIMULATE_WEEKS", defaultWeeks)/share, 1)
	for seed := first; seed < first+weeks; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, dir := rand.New(rand.NewPCG(seed, 18)), scratchDir(t)
			db, err := sql.Open("sqlite", filepath.Join(dir, "books.db"))
			check(t, err)
			defer db.Close()
			_, err = db.Exec("create table invoices (invoice integer primary key, cents integer)")
			check(t, err)
			sorted := oneIn(r, 2)
			line := fmt.Sprintf(invoiceLine, pick(r, 1, 3, 1000), sorted, pick(r, 1, 1, 3))
			check(t, os.WriteFile(filepath.Join(dir, "line.yaml"), []byte(line), 0o600))

			var sales []sale
			booked := map[int]int{}
			for day := range 7 {
				sales = nextSales(r, sales, sorted)
				broken := !sorted && oneIn(r, 4)
				exportSales(t, dir, sales, broken)
				wantRefused := 0
				if !broken {
					wantRefused = book(booked, sales)
				}
				refused, err := runInvoices(t, dir)
				if held := invoicesIn(t, db); (err != nil) != broken || !maps.Equal(held, booked) || !broken && refused != wantRefused {
					t.Fatalf("day %d: %v, %d refused rows and the error %v, for %v and %d\n%v\n%s", day, held, refused, err, booked, wantRefused, sales, line)
				}
				if wantRefused > 0 && oneIn(r, 3) {
					sendReportBack(t, dir, booked)
					if _, err := runInvoices(t, dir); err != nil || !maps.Equal(invoicesIn(t, db), booked) {
						t.Fatalf("day %d: the mended report left %v and the error %v, for %v\n%s", day, invoicesIn(t, db), err, booked, line)
					}
				}
			}
		})
	}
}

func nextSales(r *rand.Rand, sales []sale, sorted bool) []sale {
	sales = slices.DeleteFunc(sales, func(sale) bool { return oneIn(r, 5) })
	for range 3 + r.IntN(5) {
		sales = slices.Insert(sales, r.IntN(len(sales)+1), sale{invoice: r.IntN(12), cents: r.IntN(1000) - 200})
	}
	if sorted {
		slices.SortStableFunc(sales, func(a, b sale) int { return a.invoice - b.invoice })
	}
	return sales
}

func exportSales(t *testing.T, dir string, sales []sale, broken bool) {
	rows := []string{"invoice,cents"}
	for _, s := range sales {
		rows = append(rows, fmt.Sprintf("%d,%d", s.invoice, s.cents))
	}
	if broken {
		rows[len(rows)-1] += ",stray"
	}
	deliverSales(t, dir, strings.Join(rows, "\n")+"\n")
}

// sendReportBack delivers the report without its minus signs, and books its invoices in the model.
func sendReportBack(t *testing.T, dir string, booked map[int]int) {
	text, err := os.ReadFile(filepath.Join(dir, "refused", "sales.csv"))
	check(t, err)
	mended, totals := strings.ReplaceAll(string(text), "-", ""), map[int]int{}
	for _, row := range strings.Split(strings.TrimSpace(mended), "\n")[1:] {
		var s sale
		_, err := fmt.Sscanf(row, "%d,%d", &s.invoice, &s.cents)
		check(t, err)
		totals[s.invoice] += s.cents
	}
	maps.Copy(booked, totals)
	deliverSales(t, dir, mended)
}

func deliverSales(t *testing.T, dir, text string) {
	path := filepath.Join(dir, "sales.csv")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
}

// book is the model of a day. It returns the number of refused rows.
func book(booked map[int]int, sales []sale) (refused int) {
	totals, rows := map[int]int{}, map[int]int{}
	for _, s := range sales {
		totals[s.invoice] += s.cents
		rows[s.invoice]++
	}
	withheld := false
	for invoice, total := range totals {
		if _, known := booked[invoice]; total < 0 {
			refused += rows[invoice]
			withheld = withheld || !known // it may be a booked invoice under a new number
		} else {
			booked[invoice] = total
		}
	}
	maps.DeleteFunc(booked, func(invoice, _ int) bool { return !withheld && rows[invoice] == 0 })
	return refused
}

func runInvoices(t *testing.T, dir string) (refused int, err error) {
	check(t, os.RemoveAll(filepath.Join(dir, "refused")))
	file, err := cmd.Builtins().Load(filepath.Join(dir, "line.yaml"), linefile.Options{})
	check(t, err)
	_, err = file.Line.Run(t.Context(), assemblyline.Options{Logger: slog.New(slog.DiscardHandler)})
	if text, missing := os.ReadFile(filepath.Join(dir, "refused", "sales.csv")); missing == nil {
		rows, unreadable := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		check(t, unreadable)
		refused = len(rows) - 1
	}
	return refused, err
}

func invoicesIn(t *testing.T, db *sql.DB) map[int]int {
	rows, err := db.Query("select invoice, cents from invoices")
	check(t, err)
	defer rows.Close()
	held := map[int]int{}
	for rows.Next() {
		var invoice, cents int
		check(t, rows.Scan(&invoice, &cents))
		held[invoice] = cents
	}
	check(t, rows.Err())
	return held
}

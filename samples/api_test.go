package samples_test

import (
	"database/sql"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/loopline/loopline/samples/internal/demoapi"
)

// api is the demo API on loopback, which counts its requests and notes whether any two overlapped.
type api struct {
	*httptest.Server
	requests, underWay atomic.Int32
	overlapped         atomic.Bool
}

func serveAPI(t *testing.T) *api {
	a, handler := &api{}, demoapi.New()
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.requests.Add(1)
		if a.underWay.Add(1) > 1 {
			a.overlapped.Store(true)
		}
		defer a.underWay.Add(-1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(a.Close)
	t.Setenv("API_URL", a.URL)
	return a
}

func TestAPIPerID(t *testing.T) {
	onBothDatabases(t, "api-per-id", "parcels.db", func(t *testing.T, db *sql.DB) {
		server := serveAPI(t)
		sync(t, writes{5, 0, 0}, "setup.yaml")
		sync(t, writes{0, 3, 0}, "line.yaml")
		equal(t, server.requests.Load(), 4+3)
		holds(t, db, "select id, status from parcels order by recipient",
			"PX-100|delivered", "PX-101|delivered", "PX-102|posted", "PX/103|at customs", "PX-104|unknown")
	})
}

func TestAPIDoWhile(t *testing.T) {
	onBothDatabases(t, "api-do-while", "catalogue.db", func(t *testing.T, db *sql.DB) {
		serveAPI(t)
		equal(t, sync(t, writes{7, 0, 0}, "line.yaml").Steps["Pages"].Iterations, 3)
		holds(t, db, "select sku, name, cents from products order by sku",
			"007-A|Anvil, 50 kg|18900", "112-R|Rope, 30 m|1250", "340-M|Salt & pepper mill|710", "341-S|Flour sieve|995",
			"520-L|Lens cloth|85", "521-T|Tripod|6490", "809-G|Work gloves|420")
	})
}

func TestAPITimeWindows(t *testing.T) {
	onBothDatabases(t, "api-time-windows", "readings.db", func(t *testing.T, db *sql.DB) {
		serveAPI(t)
		result := sync(t, writes{91, 0, 0}, "line.yaml")
		equal(t, result.Steps["Windows"].Iterations, 13)
		equal(t, result.Steps["Readings"].Read, 91)
		holds(t, db, "select day, kwh from readings where day like '%-29' order by day", "2024-01-29|129", "2024-02-29|129", "2024-03-29|129")

		sync(t, writes{9, 0, 0}, "line.yaml", "--set", "from=2024-04-01", "--set", "until=2024-04-10")
		holds(t, db, "select min(day), max(day) from readings", "2024-01-01|2024-04-09")
		contains(t, run(t, failed, "line.yaml", "--set", "days=30").stderr, "400", "at most 7 apart")
	})
}

func TestAPIPagedCopy(t *testing.T) {
	enter(t, "api-paged-copy")
	server := serveAPI(t)
	type contact struct {
		ExternalID  int
		Name, Email string
	}
	for range 2 {
		equal(t, run(t, succeeded, "line.yaml").Steps["Contacts"].Iterations, 3)
		answer, err := http.Get(server.URL + "/new-crm/contacts")
		must(t, err)
		var contacts []contact
		must(t, json.NewDecoder(answer.Body).Decode(&contacts))
		must(t, answer.Body.Close())
		if len(contacts) != 250 {
			t.Fatalf("%d contacts arrived, not 250", len(contacts))
		}
		for i, c := range contacts {
			equal(t, c.ExternalID, i+1)
		}
		equal(t, contacts[249], contact{250, "Contact No. 250", "contact250@example.com"})
	}
}

func TestAPIEnrich(t *testing.T) {
	onBothDatabases(t, "api-enrich", "baskets.db", func(t *testing.T, db *sql.DB) {
		server := serveAPI(t)
		sync(t, writes{5, 0, 0}, "line.yaml")
		equal(t, server.overlapped.Load(), true)
		holds(t, db, "select id, cents, contents from baskets order by id",
			"B-1|21820|1 x Anvil, 50 kg; 2 x Rope, 30 m; 1 x Work gloves",
			"B-2|2985|3 x Flour sieve",
			"B-3|7340|1 x Tripod; 10 x Lens cloth",
			"B-4|0|",
			"B-5|21700|2 x Work gloves; 1 x Salt & pepper mill; 1 x Rope, 30 m; 1 x Anvil, 50 kg")
	})
}

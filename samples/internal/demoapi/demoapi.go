// Package demoapi is the made-up web API that the api-* samples call.
package demoapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

// New returns an API that has not been written to yet.
func New() http.Handler {
	crm := &newCRM{imports: map[string][]json.RawMessage{}, contacts: []json.RawMessage{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /parcels/{id}", getParcel)
	mux.HandleFunc("GET /products", listProducts)
	mux.HandleFunc("GET /products/{sku}", getProduct)
	mux.HandleFunc("GET /readings", listReadings)
	mux.HandleFunc("GET /old-crm/contacts", listOldContacts)
	mux.HandleFunc("POST /new-crm/imports", crm.takePage)
	mux.HandleFunc("GET /new-crm/contacts", crm.list)
	return mux
}

type object = map[string]any

func answer(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// number reads a query parameter, and refuses the request if that is out of range.
func number(w http.ResponseWriter, r *http.Request, name string, least int) (n int, ok bool) {
	const most = 1_000_000
	n, err := strconv.Atoi(r.FormValue(name))
	if err != nil || n < least || n > most {
		http.Error(w, fmt.Sprintf("%s must be a number from %d to %d", name, least, most), http.StatusBadRequest)
		return 0, false
	}
	return n, true
}

func getParcel(w http.ResponseWriter, r *http.Request) {
	statuses := map[string]string{"PX-100": "delivered", "PX-101": "delivered", "PX-102": "posted", "PX/103": "at customs"}
	id := r.PathValue("id")
	if statuses[id] == "" {
		http.NotFound(w, r)
		return
	}
	answer(w, object{"id": id, "status": statuses[id]})
}

type product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Cents int    `json:"cents"`
}

func catalogue() []product {
	return []product{
		{"007-A", "Anvil, 50 kg", 18900}, {"112-R", "Rope, 30 m", 1250}, {"340-M", "Salt & pepper mill", 710},
		{"341-S", "Flour sieve", 995}, {"520-L", "Lens cloth", 85}, {"521-T", "Tripod", 6490}, {"809-G", "Work gloves", 420},
	}
}

func listProducts(w http.ResponseWriter, r *http.Request) {
	const size = 3
	if page, ok := number(w, r, "page", 1); ok {
		all := catalogue()
		start, end := min((page-1)*size, len(all)), min(page*size, len(all))
		answer(w, object{"products": all[start:end], "hasMore": end < len(all)})
	}
}

func getProduct(w http.ResponseWriter, r *http.Request) {
	time.Sleep(50 * time.Millisecond)
	all := catalogue()
	i := slices.IndexFunc(all, func(p product) bool { return p.SKU == r.PathValue("sku") })
	if i < 0 {
		http.NotFound(w, r)
		return
	}
	answer(w, all[i])
}

func listReadings(w http.ResponseWriter, r *http.Request) {
	from, fromErr := time.Parse(time.DateOnly, r.FormValue("from"))
	until, untilErr := time.Parse(time.DateOnly, r.FormValue("until"))
	if fromErr != nil || untilErr != nil || until.After(from.AddDate(0, 0, 7)) {
		http.Error(w, "from and until must be days such as 2024-01-31, at most 7 apart", http.StatusBadRequest)
		return
	}
	readings := []object{}
	for day := from; day.Before(until); day = day.AddDate(0, 0, 1) {
		readings = append(readings, object{"day": day.Format(time.DateOnly), "kwh": 100 + day.Day()})
	}
	answer(w, readings)
}

func listOldContacts(w http.ResponseWriter, r *http.Request) {
	const total = 250
	limit, ok := number(w, r, "limit", 1)
	if !ok {
		return
	}
	offset, ok := number(w, r, "offset", 0)
	if !ok {
		return
	}
	contacts := []object{}
	for id := offset + 1; id <= min(offset+limit, total); id++ {
		contacts = append(contacts, object{
			"id": id, "first": "Contact", "last": fmt.Sprintf("No. %d", id), "email": fmt.Sprintf("Contact%d@Example.com", id),
		})
	}
	answer(w, contacts)
}

// newCRM gathers the pages of each import, and puts one to use when its last page has come.
type newCRM struct {
	mu       sync.Mutex
	imports  map[string][]json.RawMessage
	contacts []json.RawMessage
}

func (c *newCRM) takePage(w http.ResponseWriter, r *http.Request) {
	var page []json.RawMessage
	id := r.Header.Get("batchExecutionId")
	if err := json.NewDecoder(r.Body).Decode(&page); err != nil || id == "" {
		http.Error(w, "send a JSON array, and the header batchExecutionId", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.imports[id] = append(c.imports[id], page...)
	if r.Header.Get("lastPage") == "true" {
		c.contacts = c.imports[id]
		delete(c.imports, id)
	}
	w.WriteHeader(http.StatusNoContent)
}

func (c *newCRM) list(w http.ResponseWriter, _ *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer(w, c.contacts)
}

package sqltx

import "net/url"

// ForQueue returns the PostgreSQL database d with defaults for the server's parameters in each of its sessions. Those are
// always read committed, since many processes update a queue's rows. An embedder's pool stays as it is.
func ForQueue(d Database, parameters map[string]string) Database {
	if !IsPostgres(d) || d.driver.Borrowed != nil {
		return d
	}
	address, err := url.Parse(d.driver.Address)
	if err != nil {
		return d // opening it says what is wrong
	}
	query := address.Query()
	for name, value := range parameters {
		if !query.Has(name) {
			query.Set(name, value)
		}
	}
	query.Set("default_transaction_isolation", "read committed")
	address.RawQuery = query.Encode()
	driver := *d.driver
	driver.Address = address.String()
	return New(driver)
}

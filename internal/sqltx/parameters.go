package sqltx

import "net/url"

// WithParameters returns the PostgreSQL database d with defaults for the server's parameters in each of its sessions.
// An embedder's pool stays as it is.
func WithParameters(d Database, parameters map[string]string) Database {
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
	address.RawQuery = query.Encode()
	driver := *d.driver
	driver.Address = address.String()
	return New(driver)
}

package ldifparser

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "text/plain" }

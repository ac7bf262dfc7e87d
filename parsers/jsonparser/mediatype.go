package jsonparser

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "application/json" }

// MediaType returns the name of the format in HTTP.
func (Lines) MediaType() string { return "application/x-ndjson" }

// IsList tells an array of one entry from an entry by itself, for the answer to a call.
func (r *documentReader) IsList() bool { return r.inArray }

package xlsxparser

// MediaType returns the name of the format in HTTP.
func (Config) MediaType() string { return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" }

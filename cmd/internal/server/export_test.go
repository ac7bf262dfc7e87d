package server

// Routes returns the operations of the server's own API, such as "GET /healthz".
func Routes() map[string]bool {
	routes := map[string]bool{}
	for _, route := range new(server).api() {
		routes[route.method+" "+route.path] = true
	}
	return routes
}

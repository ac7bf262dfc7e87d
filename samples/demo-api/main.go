// Demo-api serves, on loopback, the made-up web API that the api-* samples call.
//
//	go run ./samples/demo-api [-port 8642]
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/loopline/loopline/samples/internal/demoapi"
)

func main() {
	port := flag.Int("port", 8642, "the port; for any other, set API_URL for the samples")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving API_URL=http://%s until Ctrl-C", listener.Addr())
	api := demoapi.New()
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.Println(r.Method, r.URL)
		api.ServeHTTP(w, r)
	})))
}

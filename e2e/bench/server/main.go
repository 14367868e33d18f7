// Command server is the HTTP server that the benchmark Ports runs in a Sandbox.
package main

import (
	"crypto/rand"
	"io"
	"log"
	"net/http"
)

func main() {
	block := make([]byte, 256<<10)
	_, _ = rand.Read(block)
	http.HandleFunc("/small", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	// This answer makes each request need a connection of its own, as many small servers do.
	http.HandleFunc("/closing", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, "ok\n")
	})
	http.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(block)
		}
	})
	http.HandleFunc("/sink", func(_ http.ResponseWriter, req *http.Request) { _, _ = io.Copy(io.Discard, req.Body) })
	log.Fatal(http.ListenAndServe(":8080", nil))
}

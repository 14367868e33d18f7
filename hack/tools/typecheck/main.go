// Command typecheck checks that packages compile for the GOOS and GOARCH in its environment.
// It generates no code, so it takes a fraction of the time of a cross-build with a cold cache.
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax}, os.Args[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		os.Exit(1)
	}
}

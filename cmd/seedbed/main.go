// Command seedbed is Seedbed's hub, its agent and its command line.
package main

import (
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/seedbed-dev/seedbed/cli"
	"github.com/seedbed-dev/seedbed/internal/text"
)

func main() {
	if err := cli.New().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(os.Stderr, "error:", strings.TrimSpace(text.Printable(line)))
		}
		os.Exit(1)
	}
}

// Command seedbed is Seedbed's hub, its agent and its command line.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/seedbed-dev/seedbed/cli"
)

func main() { os.Exit(cli.Main(signals.SetupSignalHandler(), os.Args)) }

// Command seedbed is the command-line tool. The same program runs the hub and the seedlet.
package main

import (
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/seedbed-dev/seedbed/cli"
)

// optionalCommands are the commands that a build tag can leave out.
var optionalCommands []*cobra.Command

func main() {
	root := cli.New()
	root.AddCommand(optionalCommands...)
	os.Exit(cli.Main(signals.SetupSignalHandler(), root, os.Args))
}

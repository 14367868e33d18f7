// Command seedbed is the hub, the seedlet and the command line in one program.
package main

import (
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/seedbed-dev/seedbed/cli"
)

// optionalCommands are those that a build tag can leave out.
var optionalCommands []*cobra.Command

func main() {
	root := cli.New()
	root.AddCommand(optionalCommands...)
	os.Exit(cli.Main(signals.SetupSignalHandler(), root, os.Args))
}

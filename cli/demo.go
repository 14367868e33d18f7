//go:build !image

package cli

import (
	"github.com/spf13/cobra"

	"github.com/seedbed-dev/seedbed/cli/demo"
)

func addDemo(root *cobra.Command) { root.AddCommand(demo.New()) }

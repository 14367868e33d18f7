package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	utilexec "k8s.io/client-go/util/exec"
)

func newCp() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cp SOURCE TARGET",
		Short: "Copy a file or a folder to or from a workload",
		Long: `Copy a file or a folder to or from a workload. One of SOURCE and TARGET is a local path, and the other has the form
[KIND/]NAME:PATH. The container's image must include sh and tar. If TARGET is a folder, SOURCE is copied into it. To
copy only the contents of a folder, write "FOLDER/.". Symbolic links are not copied out of a workload.`,
		Example: "  seedbed cp ./data box:/tmp\n  seedbed cp box:/tmp/result.csv .",
		Args:    cobra.ExactArgs(2),
	}
	flags := addGatewayFlags(cmd).addContainerFlag(cmd)
	cmd.ValidArgsFunction = flags.cluster.completePaths
	noPreserve := cmd.Flags().Bool("no-preserve", false, "when copying into a container, do not keep the files' owners and permissions")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, source := splitPath(args[0])
		to, target := splitPath(args[1])
		if (from == "") == (to == "") || source == "" || target == "" {
			return errors.New("one argument must be a local path, and the other must be NAME:PATH")
		}
		t, gateway, err := flags.connect(cmd.Context(), from+to)
		if err != nil {
			return err
		}
		if to != "" {
			err = gateway.Upload(cmd.Context(), source, target, !*noPreserve, terminalSafe(cmd.ErrOrStderr()))
		} else {
			err = gateway.Download(cmd.Context(), source, target, terminalSafe(cmd.ErrOrStderr()))
		}
		if exit, ok := errors.AsType[utilexec.ExitError](err); ok {
			return fmt.Errorf("tar exited with code %d in %s", exit.ExitStatus(), t)
		}
		return err
	}
	return cmd
}

// splitPath splits NAME:PATH, and returns an empty name for a local path. An argument that starts with a dot or a slash is local
// even if it contains a colon.
func splitPath(arg string) (name, path string) {
	name, path, remote := strings.Cut(arg, ":")
	if !remote || strings.IndexAny(arg, "./") == 0 {
		return "", arg
	}
	return name, path
}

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
		Long: `Copy a file or a folder to or from a workload, whose image must have sh and tar. One of the two is [KIND/]NAME:PATH.
If the target is a folder, the source goes inside it, and "FOLDER/." stands for what a folder holds.
Symbolic links are not copied out.`,
		Example: "  seedbed cp ./data box:/tmp\n  seedbed cp box:/tmp/result.csv .",
		Args:    cobra.ExactArgs(2),
	}
	entry := addEntryFlags(cmd).addContainerFlag(cmd)
	cmd.ValidArgsFunction = entry.cluster.completePaths
	noPreserve := cmd.Flags().Bool("no-preserve", false, "do not keep owners and permissions in the container")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, source := splitPath(args[0])
		to, target := splitPath(args[1])
		if (from == "") == (to == "") || source == "" || target == "" {
			return errors.New("give one local path, and one NAME:PATH")
		}
		t, door, err := entry.open(cmd.Context(), from+to)
		if err != nil {
			return err
		}
		if to != "" {
			err = door.Upload(cmd.Context(), source, target, !*noPreserve, tamed(cmd.ErrOrStderr()))
		} else {
			err = door.Download(cmd.Context(), source, target, tamed(cmd.ErrOrStderr()))
		}
		if exit, ok := errors.AsType[utilexec.ExitError](err); ok {
			return fmt.Errorf("tar ended with code %d in %s", exit.ExitStatus(), t)
		}
		return err
	}
	return cmd
}

// splitPath takes a path that starts with a dot or a slash as local, colon or not.
func splitPath(arg string) (name, path string) {
	name, path, remote := strings.Cut(arg, ":")
	if !remote || strings.IndexAny(arg, "./") == 0 {
		return "", arg
	}
	return name, path
}

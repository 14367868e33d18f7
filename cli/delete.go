package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func newDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete -f FILE",
		Short: "Delete objects on the hub",
		Long:  `Delete objects on the hub. A workload stays in "seedbed status" until its spoke has removed it.`,
		Args:  cobra.NoArgs,
	}
	files := addFileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, objects, err := files.read()
		if err != nil {
			return err
		}
		return forEach(cmd, objects, "deleted", func(obj *unstructured.Unstructured) error { return c.Delete(cmd.Context(), obj) })
	}
	return cmd
}

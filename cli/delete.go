package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func newDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete -f FILE",
		Short: "Delete objects on the hub",
		Long: `Delete the objects that the files describe from the hub. "seedbed status" shows a deleted workload until its copy has
been removed from the spoke.`,
		Args: cobra.NoArgs,
	}
	hub, files := addClusterFlags(cmd, namespaced), addManifestFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, objects, err := files.read(hub)
		if err != nil {
			return err
		}
		return forEach(cmd, objects, "deleted", func(obj *unstructured.Unstructured) error { return c.Delete(cmd.Context(), obj) })
	}
	return cmd
}

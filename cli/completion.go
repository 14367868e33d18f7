package cli

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// completionTimeout keeps the user's shell from hanging when the hub is down.
const completionTimeout = 3 * time.Second

// listNames returns the names of the objects that start with prefix. On an error it returns no names, because shell completion
// cannot show errors.
func (c clusterFlags) listNames(cmd *cobra.Command, resource schema.GroupVersionResource, namespace, prefix string) (names []string) {
	config, err := c.restConfig()
	if err != nil {
		return nil
	}
	config.Timeout = completionTimeout
	hub, err := metadata.NewForConfig(config)
	if err != nil {
		return nil
	}
	list, err := hub.Resource(resource).Namespace(namespace).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		if strings.HasPrefix(item.Name, prefix) {
			names = append(names, item.Name)
		}
	}
	return names
}

func (c clusterFlags) completeWorkloads(kinds ...workload.Kind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		namespace, _, err := c.ToRawKubeConfigLoader().Namespace()
		for _, kind := range kinds {
			if err == nil && len(args) == 0 {
				names = append(names, c.listNames(cmd, workload.GroupVersionResource(kind), namespace, prefix)...)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// completePaths completes the "NAME:" of a path in a workload. If no workload matches, the shell offers local files instead.
func (c clusterFlags) completePaths(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names, _ := c.completeWorkloads(workload.Kinds()...)(cmd, nil, prefix)
	for i := range names {
		names[i] += ":"
	}
	return names, cobra.ShellCompDirectiveNoSpace
}

func (c clusterFlags) completeSeeds(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		names = c.listNames(cmd, seedbed.GroupVersion.WithResource("seeds"), "", prefix)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (c clusterFlags) registerFlagCompletions(cmd *cobra.Command) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		file, _ := c.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(file.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}))
	if c.Namespace != nil {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
			return c.listNames(cmd, corev1.SchemeGroupVersion.WithResource("namespaces"), "", prefix), cobra.ShellCompDirectiveNoFileComp
		}))
	}
}

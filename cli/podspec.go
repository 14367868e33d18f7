package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/render/podspecplan"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newPodSpec() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "podspec",
		Short: "Check, convert, render and apply Juju pod specs",
		Long: `A pod spec is YAML or JSON, of version 2 or 3, or with no version. FILE may be "-" for standard input.
Only apply needs a cluster.`,
	}
	cmd.AddCommand(newPodSpecValidate(), newPodSpecConvert(), newPodSpecRender(), newPodSpecApply())
	return cmd
}

func newPodSpecValidate() *cobra.Command {
	cmd := &cobra.Command{Use: "validate FILE", Short: "Report all that is wrong with a pod spec"}
	return onPodSpec(cmd, defaultNamespace, func(_ *seedbed.PodSpecApp, p *plan.Plan) error {
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "The pod spec is valid, and makes %d object(s).\n", len(p.Items))
		return err
	})
}

func newPodSpecConvert() *cobra.Command {
	cmd := &cobra.Command{Use: "convert FILE", Short: "Print a pod spec as version 3, or as a SandboxTemplate"}
	to := cmd.Flags().String("to", "v3", `"v3", or "sandbox-template", which says what it leaves out`)
	return onUnrendered(cmd, defaultNamespace, func(file string, app *seedbed.PodSpecApp) error {
		switch *to {
		case "v3":
			return printAsV3(cmd, file, app)
		case "sandbox-template":
			return printAsTemplate(cmd, file, app)
		}
		return fmt.Errorf("--to must be v3 or sandbox-template, not %q", *to)
	})
}

func printAsV3(cmd *cobra.Command, file string, app *seedbed.PodSpecApp) error {
	doc, errs := podspec.Parse([]byte(app.Spec.PodSpec), []byte(app.Spec.K8sResources))
	if len(errs) > 0 {
		return listErrors(file, errs.ToAggregate())
	}
	for _, note := range doc.Notes {
		warn(cmd, "Left out: %s.", note)
	}
	if doc.OmitService {
		warn(cmd, "Left out: omitServiceFrontend, which version 3 ignores. Apply it with --service omit.")
	}
	text, err := doc.YAML()
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

func printAsTemplate(cmd *cobra.Command, file string, app *seedbed.PodSpecApp) error {
	p, err := planOf(cmd, file, workload.PodSpecApps.Wrap(app))
	if err != nil {
		return err
	}
	objects, leftOut, err := podspecplan.SandboxTemplate(p)
	for _, what := range leftOut {
		warn(cmd, "Left out: %s.", what)
	}
	return cmp.Or(err, printObjects(cmd.OutOrStdout(), objects...))
}

func newPodSpecRender() *cobra.Command {
	cmd := &cobra.Command{Use: "render FILE", Short: "Print the objects that a pod spec becomes"}
	namespace := cmd.Flags().StringP("namespace", "n", metav1.NamespaceDefault, "the application's namespace")
	return onPodSpec(cmd, func() (string, error) { return *namespace, nil }, func(app *seedbed.PodSpecApp, p *plan.Plan) error {
		return printObjects(cmd.OutOrStdout(), objectsOf(app, p)...)
	})
}

func newPodSpecApply() *cobra.Command {
	cmd := &cobra.Command{Use: "apply FILE", Short: "Create or update a PodSpecApp on the hub"}
	hub, patience := addClusterFlags(cmd, namespaced), addWaitFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the PodSpecApp instead, such as for Git; this needs no cluster")
	namespace := func() (name string, err error) {
		name, _, err = hub.ToRawKubeConfigLoader().Namespace()
		return name, explainConfig(err)
	}
	return onPodSpec(cmd, namespace, func(app *seedbed.PodSpecApp, _ *plan.Plan) error {
		manifest, err := plan.Manifest(app)
		if err != nil || *dryRun {
			return cmp.Or(err, printObjects(cmd.OutOrStdout(), app))
		}
		c, err := hub.client()
		if err != nil {
			return err
		}
		return applyAll(cmd, c, []*unstructured.Unstructured{manifest}, *patience)
	})
}

func defaultNamespace() (string, error) { return metav1.NamespaceDefault, nil }

// onPodSpec has a command read and render its files, and then call run.
func onPodSpec(cmd *cobra.Command, namespace func() (string, error), run func(*seedbed.PodSpecApp, *plan.Plan) error) *cobra.Command {
	return onUnrendered(cmd, namespace, func(file string, app *seedbed.PodSpecApp) error {
		p, err := planOf(cmd, file, workload.PodSpecApps.Wrap(app))
		if err != nil {
			return err
		}
		return run(app, p)
	})
}

func onUnrendered(cmd *cobra.Command, namespace func() (string, error), run func(file string, app *seedbed.PodSpecApp) error) *cobra.Command {
	flags := addPodSpecFlags(cmd)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		app, err := flags.read(cmd, args[0])
		if err != nil {
			return err
		}
		if app.Namespace, err = namespace(); err != nil {
			return err
		}
		return run(args[0], app)
	}
	return cmd
}

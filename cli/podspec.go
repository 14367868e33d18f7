package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/render/podspecplan"
	"github.com/seedbed-dev/seedbed/internal/userfile"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newPodSpec() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "podspec",
		Short: "Validate, convert, render and apply Juju pod specs",
		Long: `Validate, convert, render and apply Juju pod specs. A pod spec is a YAML or JSON file in version 2, version 3, or the
legacy format that has no version. FILE may be "-" for standard input. Only "podspec apply" needs a cluster.`,
	}
	cmd.AddCommand(newPodSpecValidate(), newPodSpecConvert(), newPodSpecRender(), newPodSpecApply())
	return cmd
}

func newPodSpecValidate() *cobra.Command {
	cmd := &cobra.Command{Use: "validate FILE", Short: "Check a Juju pod spec, and report all its errors"}
	return withPodSpecPlan(cmd, defaultNamespace, func(_ *seedbed.PodSpecApp, p *plan.Plan) error {
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "The pod spec is valid, and renders to %d object(s).\n", len(p.Items))
		return err
	})
}

func newPodSpecConvert() *cobra.Command {
	cmd := &cobra.Command{Use: "convert FILE", Short: "Convert a Juju pod spec to version 3 or to a SandboxTemplate, and print the result"}
	to := cmd.Flags().String("to", "v3", `format to convert to: "v3" or "sandbox-template"; anything that the format cannot express is reported on standard error`)
	return withPodSpec(cmd, defaultNamespace, func(file string, app *seedbed.PodSpecApp) error {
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
		warn(cmd, "Left out: omitServiceFrontend, which version 3 ignores. Use --service omit when you apply the pod spec.")
	}
	text, err := doc.YAML()
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

func printAsTemplate(cmd *cobra.Command, file string, app *seedbed.PodSpecApp) error {
	p, err := planApplication(cmd, file, workload.PodSpecApps.Wrap(app))
	if err != nil {
		return err
	}
	objects, leftOut, err := podspecplan.SandboxTemplate(p)
	for _, part := range leftOut {
		warn(cmd, "Left out: %s.", part)
	}
	return cmp.Or(err, printObjects(cmd.OutOrStdout(), objects...))
}

func newPodSpecRender() *cobra.Command {
	cmd := &cobra.Command{Use: "render FILE", Short: "Print the Kubernetes objects that a Juju pod spec becomes on a spoke"}
	namespace := cmd.Flags().StringP("namespace", "n", metav1.NamespaceDefault, "namespace of the application")
	return withPodSpecPlan(cmd, func() (string, error) { return *namespace, nil }, func(app *seedbed.PodSpecApp, p *plan.Plan) error {
		return printObjects(cmd.OutOrStdout(), plannedObjects(app, p)...)
	})
}

func newPodSpecApply() *cobra.Command {
	cmd := &cobra.Command{Use: "apply FILE", Short: "Create or update a PodSpecApp on the hub from a Juju pod spec"}
	hub, timeout := addClusterFlags(cmd, namespaced), addWaitFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the PodSpecApp instead of applying it, for example to store it in Git; needs no cluster")
	namespace := func() (name string, err error) {
		name, _, err = hub.ToRawKubeConfigLoader().Namespace()
		return name, explainConfigError(err)
	}
	return withPodSpecPlan(cmd, namespace, func(app *seedbed.PodSpecApp, _ *plan.Plan) error {
		manifest, err := plan.Manifest(app)
		if err != nil || *dryRun {
			return cmp.Or(err, printObjects(cmd.OutOrStdout(), app))
		}
		c, err := hub.hubClient()
		if err != nil {
			return err
		}
		return applyAll(cmd, c, []*unstructured.Unstructured{manifest}, *timeout)
	})
}

func defaultNamespace() (string, error) { return metav1.NamespaceDefault, nil }

// withPodSpecPlan sets up cmd to read a pod spec, render it, and call run with the resulting plan.
func withPodSpecPlan(cmd *cobra.Command, namespace func() (string, error), run func(*seedbed.PodSpecApp, *plan.Plan) error) *cobra.Command {
	return withPodSpec(cmd, namespace, func(file string, app *seedbed.PodSpecApp) error {
		p, err := planApplication(cmd, file, workload.PodSpecApps.Wrap(app))
		if err != nil {
			return err
		}
		return run(app, p)
	})
}

// withPodSpec sets up cmd to read a pod spec into a PodSpecApp, and to call run without rendering it.
func withPodSpec(cmd *cobra.Command, namespace func() (string, error), run func(file string, app *seedbed.PodSpecApp) error) *cobra.Command {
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

// podSpecFlags supply the settings of a PodSpecApp that the pod spec format has no fields for.
type podSpecFlags struct {
	name, resources  string
	spec             seedbed.PodSpecAppSpec
	replicas         int32
	requests, limits map[string]string
	annotations      []string
	storage          []string
}

func addPodSpecFlags(cmd *cobra.Command) *podSpecFlags {
	f, flags := &podSpecFlags{}, cmd.Flags()
	flags.StringVar(&f.resources, "resources", "", "second file of the pod spec, whose only key is kubernetesResources")
	flags.StringVar(&f.name, "name", "", "name of the application (default: the file's name, up to its first dot)")
	flags.Int32Var(&f.replicas, "replicas", 1, "number of Pods")
	flags.StringVar(&f.spec.Workload, "workload", "", "how the Pods are run: stateless, stateful or daemon (default: stateful if there is storage or a scalePolicy, otherwise stateless)")
	flags.StringVar(&f.spec.ServiceType, "service", "", "type of the application's Service: cluster, loadbalancer, external or omit (default: cluster if a container has a port, otherwise omit)")
	flags.StringVar(&f.spec.ExternalName, "external-name", "", "with --service external, the host name that the Service points to")
	flags.StringToStringVar(&f.requests, "requests", nil, "resource requests of the first container, such as cpu=100m,memory=128Mi")
	flags.StringToStringVar(&f.limits, "limits", nil, "resource limits of the first container, such as cpu=1,memory=1Gi")
	flags.StringArrayVar(&f.storage, "storage", nil, "PVC to mount in the first container, as NAME:SIZE:PATH or NAME:SIZE:PATH:CLASS; can be repeated")
	flags.StringArrayVar(&f.annotations, "annotation", nil, "annotation for the PodSpecApp, as KEY=VALUE, such as seedbed.dev/seed-selector=region=eu; can be repeated")
	return f
}

// read builds a PodSpecApp from the pod spec at path and from the flags.
func (f *podSpecFlags) read(cmd *cobra.Command, path string) (app *seedbed.PodSpecApp, err error) {
	app = &seedbed.PodSpecApp{TypeMeta: metav1.TypeMeta{APIVersion: seedbed.GroupVersion.String(), Kind: seedbed.PodSpecAppKind}, Spec: f.spec}
	if app.Name = f.name; app.Name == "" {
		app.Name, _, _ = strings.Cut(strings.ToLower(strings.ReplaceAll(filepath.Base(path), "_", "-")), ".")
		if len(validation.IsDNS1035Label(app.Name)) > 0 || len(app.Name) > plan.MaxStatefulSetNameLength {
			if cmd.Name() == "apply" {
				return nil, fmt.Errorf("cannot derive the application's name from the file name %s: add --name", path)
			}
			app.Name = "app"
		}
	}
	if cmd.Flags().Changed("replicas") {
		app.Spec.Replicas = &f.replicas
	}
	for _, annotation := range f.annotations {
		key, value, _ := strings.Cut(annotation, "=")
		metav1.SetMetaDataAnnotation(&app.ObjectMeta, key, value)
	}
	if path == userfile.Stdin && f.resources == userfile.Stdin {
		return nil, errStdinTwice
	}
	var errs [5]error
	app.Spec.PodSpec, errs[0] = readPodSpec(cmd, path)
	if f.resources != "" {
		app.Spec.K8sResources, errs[1] = readPodSpec(cmd, f.resources)
	}
	app.Spec.Resources.Requests, errs[2] = parseResources("--requests", f.requests)
	app.Spec.Resources.Limits, errs[3] = parseResources("--limits", f.limits)
	app.Spec.Storage, errs[4] = parseStorage(f.storage)
	return app, errors.Join(errs[:]...)
}

// readPodSpec returns the text of a pod spec file. It rejects a second document and a repeated key. The format itself would
// silently keep only the first document, and only the last value of the key.
func readPodSpec(cmd *cobra.Command, path string) (string, error) {
	text, err := userfile.Read(path, cmd.InOrStdin(), podspec.MaxBytes)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	// Other errors are left to the pod spec parser, whose messages are specific to the format.
	documents, err := userfile.Documents(text)
	if _, repeated := errors.AsType[*userfile.RepeatedKeyError](err); repeated {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if len(documents) > 1 {
		return "", fmt.Errorf("%s: line %d: a second document starts here, but a pod spec is a single document: put kubernetesResources in a file of its own, and pass that with --resources", path, documents[1].Line)
	}
	return string(text), nil
}

func parseResources(flag string, given map[string]string) (corev1.ResourceList, error) {
	if len(given) == 0 {
		return nil, nil
	}
	list := corev1.ResourceList{}
	for name, value := range given {
		quantity, err := resource.ParseQuantity(value)
		if err != nil {
			return nil, fmt.Errorf("%s: %s=%s is not a valid quantity, such as 500m or 2Gi", flag, name, value)
		}
		list[corev1.ResourceName(name)] = quantity
	}
	return list, nil
}

func parseStorage(given []string) (all []seedbed.Storage, err error) {
	for _, entry := range given {
		parts := append(strings.Split(entry, ":"), "")
		if len(parts) != 4 && len(parts) != 5 {
			return nil, fmt.Errorf("--storage %s: the value must be NAME:SIZE:PATH or NAME:SIZE:PATH:CLASS", entry)
		}
		size, err := resource.ParseQuantity(parts[1])
		if err != nil {
			return nil, fmt.Errorf("--storage %s: %s is not a valid size, such as 2Gi", entry, parts[1])
		}
		all = append(all, seedbed.Storage{Name: parts[0], Size: size, MountPath: parts[2], StorageClass: parts[3]})
	}
	return all, nil
}

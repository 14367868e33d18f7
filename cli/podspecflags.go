package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/userfile"
)

// podSpecFlags supply what a pod spec leaves out.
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
	flags.StringVar(&f.resources, "resources", "", "a second file, whose only key is kubernetesResources")
	flags.StringVar(&f.name, "name", "", "the application's name (default: the file's, up to its first dot)")
	flags.Int32Var(&f.replicas, "replicas", 1, "the number of Pods")
	flags.StringVar(&f.spec.Workload, "workload", "", "stateless, stateful or daemon (default: stateful with storage or a scalePolicy, else stateless)")
	flags.StringVar(&f.spec.ServiceType, "service", "", "cluster, loadbalancer, external or omit (default: cluster if there is a port)")
	flags.StringVar(&f.spec.ExternalName, "external-name", "", "the host that an external Service points to")
	flags.StringToStringVar(&f.requests, "requests", nil, "the first container's, such as cpu=100m,memory=128Mi")
	flags.StringToStringVar(&f.limits, "limits", nil, "likewise")
	flags.StringArrayVar(&f.storage, "storage", nil, "a claim for it, as NAME:SIZE:PATH or NAME:SIZE:PATH:CLASS")
	flags.StringArrayVar(&f.annotations, "annotation", nil, "one for the PodSpecApp, such as seedbed.dev/seed-selector=region=eu")
	return f
}

func (f *podSpecFlags) read(cmd *cobra.Command, path string) (app *seedbed.PodSpecApp, err error) {
	app = &seedbed.PodSpecApp{TypeMeta: metav1.TypeMeta{APIVersion: seedbed.GroupVersion.String(), Kind: seedbed.PodSpecAppKind}, Spec: f.spec}
	if app.Name = f.name; app.Name == "" {
		app.Name, _, _ = strings.Cut(strings.ToLower(strings.ReplaceAll(filepath.Base(path), "_", "-")), ".")
		if len(validation.IsDNS1035Label(app.Name)) > 0 || len(app.Name) > plan.MaxStatefulName {
			if app.Name = "app"; cmd.Name() == "apply" {
				return nil, fmt.Errorf("%s gives no name for the application: add --name", path)
			}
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

// readPodSpec is stricter than the format, which keeps only the first document, and the last of a repeated key.
func readPodSpec(cmd *cobra.Command, path string) (string, error) {
	text, err := userfile.Read(path, cmd.InOrStdin(), podspec.MaxBytes)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	// Other mistakes are left to the pod spec's own parser, which words them for its format.
	documents, err := userfile.Documents(text)
	if _, repeated := errors.AsType[*userfile.RepeatedKeyError](err); repeated {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if len(documents) > 1 {
		return "", fmt.Errorf("%s: line %d: a second document starts here, and a pod spec is only one: give kubernetesResources with --resources", path, documents[1].Line)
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
			return nil, fmt.Errorf("%s: %s=%s is no quantity such as 500m or 2Gi", flag, name, value)
		}
		list[corev1.ResourceName(name)] = quantity
	}
	return list, nil
}

func parseStorage(given []string) (all []seedbed.Storage, err error) {
	for _, entry := range given {
		parts := append(strings.Split(entry, ":"), "")
		if len(parts) != 4 && len(parts) != 5 {
			return nil, fmt.Errorf("--storage %s: write NAME:SIZE:PATH or NAME:SIZE:PATH:CLASS", entry)
		}
		size, err := resource.ParseQuantity(parts[1])
		if err != nil {
			return nil, fmt.Errorf("--storage %s: %s is no size such as 2Gi", entry, parts[1])
		}
		all = append(all, seedbed.Storage{Name: parts[0], Size: size, MountPath: parts[2], StorageClass: parts[3]})
	}
	return all, nil
}

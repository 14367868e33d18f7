package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/manifest"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/validate"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newRender() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render -f FILE",
		Short: "Print the Kubernetes objects that workloads become on a spoke",
		Long: `Print the Kubernetes objects that each Erda, PodSpecApp and Sandbox in the files becomes on a spoke. The command needs
no cluster, so the output has no sidecars, no agent, and none of the Pod settings that a datacenter adds. If a Sandbox refers to a
template, that template must be in the files too.`,
		Args: cobra.NoArgs,
	}
	files := addManifestFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	namespace := cmd.Flags().StringP("namespace", "n", metav1.NamespaceDefault, "namespace for objects that do not name one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		manifests, err := files.parse()
		if err != nil {
			return err
		}
		var all manifest.Objects
		for _, document := range manifests {
			if err := document.CheckKind(); err != nil {
				return err
			}
			if workload.KindOf(document.GroupVersionKind().GroupKind()) != nil {
				// With generateName, the API server would choose the name, so the output shows only the prefix.
				document.SetName(cmp.Or(document.GetName(), strings.TrimSuffix(document.GetGenerateName(), "-")))
				if errs := validate.Name(field.NewPath("metadata", "name"), document.GetName(), validation.IsDNS1123Subdomain); len(errs) > 0 {
					return fmt.Errorf("%s: %w", document.Source, errs[0])
				}
			}
			document.SetNamespace(cmp.Or(document.GetNamespace(), *namespace))
			manifest.DropServerFields(document.Unstructured)
			all = append(all, document.Unstructured)
		}
		if err := manifest.CheckDistinct(manifests); err != nil {
			return err
		}
		var objects []client.Object
		var errs []error
		for _, obj := range all {
			if kind := workload.KindOf(obj.GroupVersionKind().GroupKind()); kind != nil {
				rendered, err := render(cmd, kind, obj, all)
				objects = append(objects, rendered...)
				errs = append(errs, err)
			}
		}
		if len(errs) == 0 {
			return errors.New("the files contain no workload")
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
		return printObjects(cmd.OutOrStdout(), objects...)
	}
	return cmd
}

func render(cmd *cobra.Command, kind workload.Kind, obj *unstructured.Unstructured, all manifest.Objects) ([]client.Object, error) {
	w := kind.New()
	if err := manifest.Decode(obj, w.Object()); err != nil {
		return nil, err
	}
	if sandbox, ok := w.Object().(*agents.Sandbox); ok {
		objects, err := renderSandbox(cmd, sandbox, all)
		return objects, listErrors(nameOf(obj), err)
	}
	p, err := planApplication(cmd, nameOf(obj), w)
	if err != nil {
		return nil, err
	}
	return plannedObjects(w.Object(), p), nil
}

func renderSandbox(cmd *cobra.Command, sandbox *agents.Sandbox, all manifest.Objects) (objects []client.Object, err error) {
	w := workload.Sandboxes.Wrap(sandbox)
	if ref := sandbox.Spec.TemplateRef; ref != nil {
		template, err := templates.LookUp(cmd.Context(), all, sandbox.Namespace, ref)
		if cause, ok := errors.AsType[*conditions.Cause](err); ok && cause.Reason == seedbed.ReasonTemplateMissing {
			err = fmt.Errorf("spec.templateRef: the template %s is not in the files: add its file with -f", ref.Name)
		}
		if err != nil {
			return nil, err
		}
		w.(workload.Templated).InlineTemplate(template)
	}
	requirements, err := w.Requirements()
	if err = cmp.Or(err, workload.CheckAllKeys(w)); err != nil {
		return nil, err
	}
	for _, name := range requirements.Demand.Runtimes {
		warn(cmd, "The output for sandbox/%s omits the runtime %s, because each spoke adds that with settings of its own.", sandbox.Name, name)
	}
	sandbox.Spec.Runtimes = nil
	template, _ := sandboxpod.Parse(sandbox) // Requirements has already checked for errors.
	pod, err := template.Pod(sandboxpod.SpokeSettings{Warden: wardenpod.Options{Image: "seedbed:" + version.Current, Port: wardenpod.DefaultPort}})
	if err != nil {
		return nil, err
	}
	for _, pvc := range template.PVCs() {
		objects = append(objects, pvc)
	}
	objects = append(objects, pod)
	// The owner reference and these labels get their values from the copy on a spoke, which does not exist here.
	for _, obj := range objects {
		obj.SetOwnerReferences(nil)
		delete(obj.GetLabels(), seedbed.FleetLabel)
		delete(obj.GetLabels(), seedbed.BindingIDLabel)
	}
	return objects, nil
}

// planApplication validates an application as the hub would, and returns its plan. It warns about fields that are not applied as
// they are written.
func planApplication(cmd *cobra.Command, name string, w workload.Workload) (*plan.Plan, error) {
	if problems := validation.IsDNS1123Label(w.Object().GetNamespace()); len(problems) > 0 {
		return nil, fmt.Errorf("%s: %q is not a valid namespace name: %s", name, w.Object().GetNamespace(), problems[0])
	}
	_, err := w.Requirements()
	if err = cmp.Or(err, workload.CheckAllKeys(w)); err != nil {
		return nil, listErrors(name, err)
	}
	p, _ := w.(workload.Application).Plan(nil) // Requirements has already checked for errors.
	for _, note := range p.Notes {
		warn(cmd, "Not applied as written: %s.", note)
	}
	return p, nil
}

func plannedObjects(owner client.Object, p *plan.Plan) (objects []client.Object) {
	p.PrepareForSpoke(owner, owner.GetObjectKind().GroupVersionKind(), plan.SpokeSettings{})
	for _, item := range p.Items {
		objects = append(objects, item.Object)
	}
	return objects
}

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
		Short: "Print the objects that workloads become on a spoke",
		Long: `Print the objects that each Erda, PodSpecApp and Sandbox in the files becomes. This needs no cluster, so what a
datacenter adds, and sidecars, are left out. A Sandbox's template must be among the files.`,
		Args: cobra.NoArgs,
	}
	source := &files{}
	source.addFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	namespace := cmd.Flags().StringP("namespace", "n", metav1.NamespaceDefault, "that of objects that name none")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		manifests, err := source.parse()
		if err != nil {
			return err
		}
		var all manifest.Objects
		for _, document := range manifests {
			if err := document.CheckKind(); err != nil {
				return err
			}
			if workload.KindOf(document.GroupVersionKind().GroupKind()) != nil {
				// A name that the API server would make up is shown by its prefix.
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
		for _, draft := range all {
			if kind := workload.KindOf(draft.GroupVersionKind().GroupKind()); kind != nil {
				made, err := render(cmd, kind, draft, all)
				objects, errs = append(objects, made...), append(errs, err)
			}
		}
		if len(errs) == 0 {
			return errors.New("the files hold no workload")
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
		return printObjects(cmd.OutOrStdout(), objects...)
	}
	return cmd
}

func render(cmd *cobra.Command, kind workload.Kind, draft *unstructured.Unstructured, all manifest.Objects) ([]client.Object, error) {
	w := kind.New()
	if err := manifest.Decode(draft, w.Object()); err != nil {
		return nil, err
	}
	if sandbox, ok := w.Object().(*agents.Sandbox); ok {
		objects, err := renderSandbox(cmd, sandbox, all)
		return objects, listErrors(nameOf(draft), err)
	}
	p, err := planOf(cmd, nameOf(draft), w)
	if err != nil {
		return nil, err
	}
	return objectsOf(w.Object(), p), nil
}

func renderSandbox(cmd *cobra.Command, sandbox *agents.Sandbox, all manifest.Objects) (objects []client.Object, err error) {
	w := workload.Sandboxes.Wrap(sandbox)
	if ref := sandbox.Spec.TemplateRef; ref != nil {
		template, err := templates.LookUp(cmd.Context(), all, sandbox.Namespace, ref)
		if obstacle, ok := errors.AsType[*conditions.Cause](err); ok && obstacle.Reason == seedbed.ReasonTemplateMissing {
			err = fmt.Errorf("spec.templateRef: add the file with the template %s", ref.Name)
		}
		if err != nil {
			return nil, err
		}
		w.(workload.Templated).Inherit(template)
	}
	needs, err := w.Requirements()
	if err != nil {
		return nil, err
	}
	for _, name := range needs.Demand.Runtimes {
		warn(cmd, "Left out of sandbox/%s: the sidecar %s, which its spoke configures.", sandbox.Name, name)
	}
	sandbox.Spec.Runtimes = nil
	template, _ := sandboxpod.Parse(sandbox) // Needs has done that
	pod, err := template.Pod(sandboxpod.SpokeSettings{Warden: wardenpod.Options{Image: "seedbed:" + version.Current, Port: wardenpod.DefaultPort}})
	if err != nil {
		return nil, err
	}
	for _, claim := range template.Claims() {
		objects = append(objects, claim)
	}
	objects = append(objects, pod)
	for _, obj := range objects { // only a copy on a spoke gives these a value
		obj.SetOwnerReferences(nil)
		delete(obj.GetLabels(), seedbed.FleetLabel)
		delete(obj.GetLabels(), seedbed.BindingIDLabel)
	}
	return objects, nil
}

// planOf checks an application as the hub would, and warns of its fields that have no effect.
func planOf(cmd *cobra.Command, name string, w workload.Workload) (*plan.Plan, error) {
	if problems := validation.IsDNS1123Label(w.Object().GetNamespace()); len(problems) > 0 {
		return nil, fmt.Errorf("%s: %q is no name for a namespace: %s", name, w.Object().GetNamespace(), problems[0])
	}
	if _, err := w.Requirements(); err != nil {
		return nil, listErrors(name, err)
	}
	p, _ := w.(workload.Application).Plan(nil) // Needs has done that
	for _, note := range p.Notes {
		warn(cmd, "Not applied as written: %s.", note)
	}
	return p, nil
}

func objectsOf(owner client.Object, p *plan.Plan) (objects []client.Object) {
	p.Settle(owner, owner.GetObjectKind().GroupVersionKind(), plan.SpokeSettings{})
	for _, item := range p.Items {
		objects = append(objects, item.Object)
	}
	return objects
}

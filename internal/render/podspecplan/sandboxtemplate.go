package podspecplan

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// SandboxTemplate converts an application's plan to a SandboxTemplate that has the application's Pod. It returns the ConfigMaps
// and Secrets that the Pod uses, followed by the SandboxTemplate. leftOut describes the objects that it could not convert.
func SandboxTemplate(p *plan.Plan) (objects []client.Object, leftOut []string, err error) {
	last := p.Items[len(p.Items)-1].Object // Render adds the object that runs the Pods last.
	runner, _ := plan.RunnerOf(last)
	pod := runner.Template.DeepCopy()
	pod.Spec.ServiceAccountName, pod.Spec.AutomountServiceAccountToken = "", nil
	used, err := reference.InPods(pod.Spec)
	if err != nil {
		return nil, nil, err
	}
	for _, item := range p.Items[:len(p.Items)-1] {
		if reference.Contains(used, seedbed.Reference{Kind: item.Kind(), Name: item.Object.GetName()}) {
			item.Object.SetNamespace("")
			objects = append(objects, item.Object)
		} else {
			leftOut = append(leftOut, item.Kind()+" "+item.Object.GetName())
		}
	}
	template := &agents.SandboxTemplate{
		TypeMeta:   metav1.TypeMeta{APIVersion: agents.GroupVersion.String(), Kind: agents.SandboxTemplateKind},
		ObjectMeta: metav1.ObjectMeta{Name: last.GetName()},
	}
	template.Spec.Blueprint, err = agents.NewBlueprint(*pod, runner.PVCTemplates...)
	leftOut = append(leftOut, fmt.Sprintf("%s %s, with its replicas and its update strategy", last.GetObjectKind().GroupVersionKind().Kind, last.GetName()))
	return append(objects, template), leftOut, err
}

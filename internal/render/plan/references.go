package plan

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// made lists the plan's own ConfigMaps, Secrets, ServiceAccounts and claims.
func (p *Plan) made() (refs []seedbed.Reference) {
	for _, item := range p.Items {
		switch item.Object.(type) {
		case *corev1.ConfigMap, *corev1.Secret, *corev1.ServiceAccount, *corev1.PersistentVolumeClaim:
			refs = append(refs, seedbed.Reference{Kind: item.Kind(), Name: item.Object.GetName()})
		}
	}
	return refs
}

// References returns what the plan uses and does not make, and so the hub must supply.
func (p *Plan) References() ([]seedbed.Reference, error) {
	var pods []corev1.PodSpec
	for _, runner := range p.Runners() {
		pods = append(pods, runner.Template.Spec)
	}
	refs, err := reference.In(pods...)
	for _, item := range p.Items {
		if secret, ok := item.Object.(*corev1.Secret); ok && secret.Type == corev1.SecretTypeServiceAccountToken {
			if account := secret.Annotations[corev1.ServiceAccountNameKey]; len(validation.IsDNS1123Subdomain(account)) == 0 {
				refs = reference.Add(refs, seedbed.Reference{Kind: reference.ServiceAccount, Name: account})
			}
		}
		if ingress, ok := item.Object.(*networkingv1.Ingress); ok {
			for _, tls := range ingress.Spec.TLS {
				if tls.SecretName != "" { // optional, since something on the spoke may issue it
					refs = reference.Add(refs, seedbed.Reference{Kind: reference.Secret, Name: tls.SecretName, Optional: true})
				}
			}
		}
	}
	return reference.Without(refs, p.made()), err
}

// PullAccount names the first of the hub's ServiceAccounts whose pull Secrets a Pod would get, if any.
func (p *Plan) PullAccount() string {
	for _, runner := range p.Runners() {
		name := reference.PullAccount(&runner.Template.Spec)
		if name != "" && !reference.Contains(p.made(), seedbed.Reference{Kind: reference.ServiceAccount, Name: name}) {
			return name
		}
	}
	return ""
}

// Content returns a digest of the data in a ConfigMap or Secret, and nothing for another object.
func Content(obj client.Object) string {
	switch obj := obj.(type) {
	case *corev1.ConfigMap:
		return digest.Of([]any{obj.Data, obj.BinaryData})
	case *corev1.Secret:
		return digest.Of(obj.Data)
	}
	return ""
}

// stamp has a Pod template change with the content of what it mounts or reads.
func stamp(template *corev1.PodTemplateSpec, contents map[seedbed.Reference]string) {
	pod := template.Spec
	pod.ImagePullSecrets = nil
	refs, _ := reference.In(pod) // the hub has refused bad names
	var used []string
	for _, ref := range refs {
		if content := contents[seedbed.Reference{Kind: ref.Kind, Name: ref.Name}]; content != "" {
			used = append(used, content)
		}
	}
	if len(used) > 0 {
		// Short, so that it tells a reader of Pods little about a Secret.
		template.Annotations = labels.Merge(template.Annotations, labels.Set{seedbed.ConfigurationAnnotation: digest.Of(used)[:6]})
	}
}

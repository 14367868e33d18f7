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

// provided lists the ConfigMaps, Secrets, ServiceAccounts and PVCs that the plan itself creates.
func (p *Plan) provided() (refs []seedbed.Reference) {
	for _, item := range p.Items {
		switch item.Object.(type) {
		case *corev1.ConfigMap, *corev1.Secret, *corev1.ServiceAccount, *corev1.PersistentVolumeClaim:
			refs = append(refs, seedbed.Reference{Kind: item.Kind(), Name: item.Object.GetName()})
		}
	}
	return refs
}

// References returns the objects that the plan uses but does not create. The hub must sync them to the spoke.
func (p *Plan) References() ([]seedbed.Reference, error) {
	var pods []corev1.PodSpec
	for _, runner := range p.Runners() {
		pods = append(pods, runner.Template.Spec)
	}
	refs, err := reference.InPods(pods...)
	for _, item := range p.Items {
		if secret, ok := item.Object.(*corev1.Secret); ok && secret.Type == corev1.SecretTypeServiceAccountToken {
			if account := secret.Annotations[corev1.ServiceAccountNameKey]; len(validation.IsDNS1123Subdomain(account)) == 0 {
				refs = reference.Add(refs, seedbed.Reference{Kind: reference.ServiceAccount, Name: account})
			}
		}
		if ingress, ok := item.Object.(*networkingv1.Ingress); ok {
			for _, tls := range ingress.Spec.TLS {
				// The Secret is optional, because a controller on the spoke may issue the certificate.
				if tls.SecretName != "" {
					refs = reference.Add(refs, seedbed.Reference{Kind: reference.Secret, Name: tls.SecretName, Optional: true})
				}
			}
		}
	}
	return reference.Without(refs, p.provided()), err
}

// PullAccount returns the name of the first ServiceAccount on the hub whose image pull Secrets one of the Pods would get, or ""
// if there is none.
func (p *Plan) PullAccount() string {
	for _, runner := range p.Runners() {
		name := reference.PullAccount(&runner.Template.Spec)
		if name != "" && !reference.Contains(p.provided(), seedbed.Reference{Kind: reference.ServiceAccount, Name: name}) {
			return name
		}
	}
	return ""
}

// ContentDigest returns a digest of the data in a ConfigMap or Secret, or "" for any other object.
func ContentDigest(obj client.Object) string {
	switch obj := obj.(type) {
	case *corev1.ConfigMap:
		return digest.Of([]any{obj.Data, obj.BinaryData})
	case *corev1.Secret:
		return digest.Of(obj.Data)
	}
	return ""
}

// annotateWithConfigDigest annotates a Pod template with a digest of the ConfigMaps and Secrets that it mounts or reads, so
// that a change to their data triggers a rollout.
func annotateWithConfigDigest(template *corev1.PodTemplateSpec, digests map[seedbed.Reference]string) {
	pod := template.Spec
	pod.ImagePullSecrets = nil
	refs, _ := reference.InPods(pod) // The hub has already refused invalid names.
	var used []string
	for _, ref := range refs {
		if content := digests[seedbed.Reference{Kind: ref.Kind, Name: ref.Name}]; content != "" {
			used = append(used, content)
		}
	}
	if len(used) > 0 {
		// The digest is cut short, so that someone who can read Pods learns little about a Secret.
		template.Annotations = labels.Merge(template.Annotations, labels.Set{seedbed.ConfigurationAnnotation: digest.Of(used)[:6]})
	}
}

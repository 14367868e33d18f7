package sandboxpod

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/datacenter"
)

// Pod returns the Sandbox's Pod, set up for its datacenter.
func (t *Template) Pod(settings seedbed.PodSettings) *corev1.Pod {
	createdBy := map[string]string{agents.CreatedByLabel: agents.CreatedBySandbox}
	pod := &corev1.Pod{ObjectMeta: t.ownedMeta(PodName(t.sandbox.Namespace, t.sandbox.Name), t.pod.ObjectMeta), Spec: *t.pod.Spec.DeepCopy()}
	pod.Annotations = labels.Merge(pod.Annotations, createdBy)
	pod.Labels = labels.Merge(pod.Labels, createdBy)
	pod.Labels[agents.PodTemplateHashLabel] = Revision(t.sandbox)

	for _, claim := range t.claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: claim.Name,
			VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{
				ClaimName: ClaimName(claim.Name, t.sandbox.Name),
			}},
		})
	}
	datacenter.Apply(&pod.Spec, settings)
	return pod
}

// ClaimRevisionAnnotation on a claim is a hash of the template that it was made from.
const ClaimRevisionAnnotation = "seedbed.dev/template-hash"

// Claims returns the Sandbox's volume claims.
func (t *Template) Claims() []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i, template := range t.claims {
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: t.ownedMeta(ClaimName(template.Name, t.sandbox.Name), template.ObjectMeta),
			Spec:       *template.Spec.DeepCopy(),
		}
		claim.Annotations = labels.Merge(claim.Annotations, labels.Set{ClaimRevisionAnnotation: hash(t.sandbox.Spec.VolumeClaimTemplates[i].Raw)})
		if len(claim.Spec.AccessModes) == 0 {
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		}
		claims = append(claims, claim)
	}
	return claims
}

// PodName is the Sandbox's own name, unless no kubelet could start a Pod of that name:
// its log folder, "<namespace>_<name>_<uid>", must fit in a file name.
func PodName(namespace, sandbox string) string {
	const maxFileName, uidLength = 255, 36
	return shorten(sandbox, maxFileName-len(namespace)-len("__")-uidLength)
}

// ClaimName is "<template>-<sandbox>", if that is not too long.
func ClaimName(template, sandbox string) string {
	return shorten(template+"-"+sandbox, validation.DNS1123SubdomainMaxLength)
}

// shorten cuts a name that is over the limit, and ends it in a hash of the whole.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:8])
	return strings.TrimRight(name[:limit-len(suffix)], ".-") + suffix
}

func (t *Template) ownedMeta(name string, template metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: t.sandbox.Namespace,
		Name:      name,
		Labels: labels.Merge(template.Labels, map[string]string{
			seedbed.FleetLabel:     t.sandbox.Labels[seedbed.FleetLabel],
			seedbed.BindingIDLabel: t.sandbox.Labels[seedbed.BindingIDLabel],
		}),
		Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{
			*metav1.NewControllerRef(t.sandbox, agents.GroupVersion.WithKind(agents.SandboxKind)),
		},
	}
}

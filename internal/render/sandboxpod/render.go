package sandboxpod

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/datacenter"
	"github.com/seedbed-dev/seedbed/internal/render/sidecar"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// SpokeSettings is what a spoke adds to a Sandbox's Pod.
type SpokeSettings struct {
	Datacenter seedbed.PodSettings
	Sidecars   sidecar.Config
	Warden     wardenpod.Options
}

// Pod returns the Sandbox's Pod.
func (t *Template) Pod(spoke SpokeSettings) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: t.Metadata(), Spec: t.PodSpec()}
	t.Record().Put(pod)
	WithholdToken(&pod.Spec)
	if b, _ := binding.Of(t.sandbox); len(pod.Spec.ImagePullSecrets) == 0 {
		pod.Spec.ImagePullSecrets = reference.Local(b.PullSecrets)
	}
	for _, claim := range t.claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: claim.Name,
			VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{
				ClaimName: ClaimName(claim.Name, t.sandbox.Name),
			}},
		})
	}
	if err := spoke.Sidecars.Inject(pod, t.runtimes()); err != nil {
		return nil, err
	}
	datacenter.Apply(&pod.Spec, spoke.Datacenter)
	return pod, t.guard(pod, spoke.Warden)
}

// guard adds a warden to a Pod that needs one.
func (t *Template) guard(pod *corev1.Pod, options wardenpod.Options) error {
	switch b, _ := binding.Of(t.sandbox); {
	case b.Failover.Fenced():
		return wardenpod.Fence(pod, options, b)
	case Freezes(t.sandbox):
		return wardenpod.Add(pod, options)
	}
	return nil
}

// WithholdToken gives a Pod no service-account token, unless it asks for one.
func WithholdToken(pod *corev1.PodSpec) {
	pod.AutomountServiceAccountToken = cmp.Or(pod.AutomountServiceAccountToken, new(false))
}

// Culprit names the addition that first gives the Pod a flaw, with that flaw. It returns nothing if none does.
func (t *Template) Culprit(spoke SpokeSettings, flaw func(*corev1.Pod) string) string {
	pod := &corev1.Pod{ObjectMeta: t.Metadata(), Spec: t.PodSpec()}
	if flaw(pod) != "" {
		return ""
	}
	for _, name := range t.runtimes() {
		if spoke.Sidecars.Inject(pod, []string{name}) == nil && flaw(pod) != "" {
			return "with the sidecar " + name + ", " + flaw(pod)
		}
	}
	if t.guard(pod, spoke.Warden) == nil && flaw(pod) != "" {
		return "with the warden, which spec.persistentContents or the failover mode Fenced adds, " + flaw(pod)
	}
	return ""
}

// Metadata returns the Pod's, less what sidecars and in-place updates add.
func (t *Template) Metadata() metav1.ObjectMeta {
	createdBy := labels.Set{agents.CreatedByLabel: agents.CreatedBySandbox}
	metadata := t.ownedMeta(PodName(t.sandbox.Namespace, t.sandbox.Name), t.pod.ObjectMeta)
	metadata.Labels = labels.Merge(metadata.Labels, createdBy)
	metadata.Labels[agents.PodTemplateHashLabel] = Revision(t.sandbox)
	metadata.Annotations = labels.Merge(labels.Merge(Evictable(false), metadata.Annotations), createdBy)
	delete(metadata.Annotations, RecordAnnotation)
	delete(metadata.Annotations, wardenapi.OrderAnnotation)
	return metadata
}

// Evictable returns the annotations that tell Karpenter and the cluster autoscaler whether they may evict a Pod.
func Evictable(may bool) map[string]string {
	return map[string]string{"karpenter.sh/do-not-disrupt": strconv.FormatBool(!may), "cluster-autoscaler.kubernetes.io/safe-to-evict": strconv.FormatBool(may)}
}

func (t *Template) runtimes() (names []string) {
	for _, runtime := range t.sandbox.Spec.Runtimes {
		names = append(names, runtime.Name)
	}
	return names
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
		claim.OwnerReferences = nil // only the hub's order deletes a claim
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
	return digest.Shorten(sandbox, maxFileName-len(namespace)-len("__")-uidLength)
}

// ClaimName is "<template>-<sandbox>", if that is not too long.
func ClaimName(template, sandbox string) string {
	return digest.Shorten(template+"-"+sandbox, validation.DNS1123SubdomainMaxLength)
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

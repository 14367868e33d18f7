package sandboxpod

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
	"github.com/seedbed-dev/seedbed/internal/render/datacenter"
	"github.com/seedbed-dev/seedbed/internal/render/networkpod"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/sidecar"
	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// SpokeSettings holds the spoke's configuration that affects a Sandbox's Pod.
type SpokeSettings struct {
	Datacenter seedbed.PodSettings
	Sidecars   sidecar.Config
	Warden     wardenpod.Options
	Agent      agentpod.Options
	Network    networkpod.Options
	// NetworkRule is the rule that the Pod starts under.
	NetworkRule seedbed.NetworkRule
	// EgressRuleIsLikely means that a claim or a caller of the edge may give the running Pod an egress rule.
	EgressRuleIsLikely bool
}

// injectRuntimes adds the named runtimes to a Pod. The agent is the runtime agent-runtime, unless the spoke's admin has configured another.
func (s SpokeSettings) injectRuntimes(pod *corev1.Pod, names []string) error {
	if s.Agent.Image != "" && slices.Contains(names, agents.RuntimeAgent) && !s.Sidecars.Has(agents.RuntimeAgent) {
		// The agent's init container needs no more than the first container, so pod-level resources need not grow for it.
		if err := agentpod.Add(pod, s.Agent); err != nil {
			return err
		}
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == agents.RuntimeAgent })
	}
	return resources.AddContainers(&pod.Spec, func() error { return s.Sidecars.Inject(pod, names) })
}

// Pod renders the Sandbox's Pod.
func (t *Template) Pod(spoke SpokeSettings) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: t.Metadata(), Spec: t.PodSpec()}
	t.Record().StoreOn(pod) // An update in place later compares the template with this record of it.
	WithholdToken(&pod.Spec)
	plan.AwaitKubelet(&pod.Spec)
	if len(pod.Spec.ImagePullSecrets) == 0 {
		b, _ := binding.Of(t.sandbox)
		pod.Spec.ImagePullSecrets = reference.LocalObjectReferences(b.PullSecrets)
	}
	for _, pvc := range t.pvcTemplates {
		pod.Spec.Volumes = append(pod.Spec.Volumes, plan.PVCVolume(pvc.Name, PVCName(pvc.Name, t.sandbox.Name)))
	}
	if err := spoke.injectRuntimes(pod, t.runtimes()); err != nil {
		return nil, err
	}
	datacenter.Apply(&pod.Spec, spoke.Datacenter)
	if err := t.addWarden(pod, spoke.Warden); err != nil {
		return nil, err
	}
	wardenpod.AcceptOrders(pod, spoke.Warden)
	networkpod.Add(pod, spoke.NetworkRule, spoke.Network)
	networkpod.AddResolver(pod, spoke.Network, spoke.EgressRuleIsLikely)
	return pod, nil
}

// addWarden adds the warden to the Pod, if the Sandbox is Fenced or freezes on a pause.
func (t *Template) addWarden(pod *corev1.Pod, options wardenpod.Options) error {
	switch b, _ := binding.Of(t.sandbox); {
	case b.Failover.Fenced():
		// The hub has checked the template, but not the sidecars that this spoke has added.
		if errs := wardenpod.ValidateForFencing(pod); len(errs) > 0 {
			return errs.ToAggregate()
		}
		return wardenpod.AddWithFencing(pod, options, b)
	case FreezesOnPause(t.sandbox):
		return wardenpod.Add(pod, options)
	}
	return nil
}

// WithholdToken disables the automatic mount of a ServiceAccount token, unless the Pod explicitly asks for it.
func WithholdToken(pod *corev1.PodSpec) {
	pod.AutomountServiceAccountToken = cmp.Or(pod.AutomountServiceAccountToken, new(false))
}

// ExplainViolation finds the first addition to the Pod, a sidecar or the warden, after which violation returns a message. It returns
// that message together with the name of the addition. It returns "" if the template already has a violation, or if no addition
// causes one.
func (t *Template) ExplainViolation(spoke SpokeSettings, violation func(*corev1.Pod) string) string {
	pod := &corev1.Pod{ObjectMeta: t.Metadata(), Spec: t.PodSpec()}
	if violation(pod) != "" {
		return ""
	}
	for _, name := range t.runtimes() {
		if spoke.injectRuntimes(pod, []string{name}) == nil && violation(pod) != "" {
			return "with the sidecar " + name + ", " + violation(pod)
		}
	}
	if t.addWarden(pod, spoke.Warden) == nil && violation(pod) != "" {
		return "with the warden (added for spec.persistentContents or the failover mode Fenced), " + violation(pod)
	}
	return ""
}

// Metadata returns the Pod's metadata, without what sidecars and in-place updates add.
func (t *Template) Metadata() metav1.ObjectMeta {
	createdBy := labels.Set{agents.CreatedByLabel: agents.CreatedBySandbox}
	metadata := t.ownedMeta(PodName(t.sandbox.Namespace, t.sandbox.Name), t.pod.ObjectMeta)
	metadata.Labels = labels.Merge(metadata.Labels, createdBy)
	metadata.Labels[agents.PodTemplateHashLabel] = Revision(t.sandbox)
	metadata.Annotations = labels.Merge(labels.Merge(EvictionAnnotations(false), metadata.Annotations), createdBy)
	metadata.Annotations = labels.Merge(labels.Set{DefaultContainerAnnotation: t.FirstContainer()}, metadata.Annotations)
	delete(metadata.Annotations, RecordAnnotation)
	delete(metadata.Annotations, wardenapi.OrderAnnotation)
	return metadata
}

// DefaultContainerAnnotation names the container that exec and logs use by default. Without it, a sidecar that a webhook puts first
// would be that container.
const DefaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// EvictionAnnotations returns the annotations that tell Karpenter and the cluster autoscaler whether they may evict a Pod.
func EvictionAnnotations(allowed bool) map[string]string {
	return map[string]string{"karpenter.sh/do-not-disrupt": strconv.FormatBool(!allowed), "cluster-autoscaler.kubernetes.io/safe-to-evict": strconv.FormatBool(allowed)}
}

func (t *Template) runtimes() (names []string) {
	for _, runtime := range t.sandbox.Spec.Runtimes {
		names = append(names, runtime.Name)
	}
	return names
}

// FirstContainer returns the name of the template's first container. A webhook may put another before it in the Pod.
func (t *Template) FirstContainer() string { return t.pod.Spec.Containers[0].Name }

// PVCRevisionAnnotation holds a hash of the volumeClaimTemplate from which a PVC was created.
const PVCRevisionAnnotation = "seedbed.dev/template-hash"

// PVCs renders the Sandbox's PVCs.
func (t *Template) PVCs() []*corev1.PersistentVolumeClaim {
	var pvcs []*corev1.PersistentVolumeClaim
	for i, template := range t.pvcTemplates {
		pvc := &corev1.PersistentVolumeClaim{
			ObjectMeta: t.ownedMeta(PVCName(template.Name, t.sandbox.Name), template.ObjectMeta),
			Spec:       *template.Spec.DeepCopy(),
		}
		// A PVC must be deleted only on the hub's request, and never by the garbage collector.
		pvc.OwnerReferences = nil
		pvc.Annotations = labels.Merge(pvc.Annotations, labels.Set{PVCRevisionAnnotation: hash(t.sandbox.Spec.VolumeClaimTemplates[i].Raw)})
		DefaultAccessModes(&pvc.Spec)
		pvcs = append(pvcs, pvc)
	}
	return pvcs
}

// DefaultAccessModes gives a PVC the access mode ReadWriteOnce if it has none. An API server has no default, and refuses such a PVC.
func DefaultAccessModes(pvc *corev1.PersistentVolumeClaimSpec) {
	if len(pvc.AccessModes) == 0 {
		pvc.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
}

// PodName returns the name of a Sandbox's Pod. That is the Sandbox's name, shortened if no kubelet could start the Pod
// otherwise: the name of its log directory, "<namespace>_<name>_<uid>", must fit in a file name.
func PodName(namespace, sandbox string) string {
	const maxFileName, uidLength = 255, 36
	return digest.Shorten(sandbox, maxFileName-len(namespace)-len("__")-uidLength)
}

// PVCName returns the name of a Sandbox's PVC: "<template>-<sandbox>", shortened if it is too long.
func PVCName(template, sandbox string) string {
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

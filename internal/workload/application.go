package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Application is a Workload that the seedlet renders into a set of objects, which it then keeps running.
type Application interface {
	Workload
	// Plan renders the spec into the objects to create on the spoke, or returns every error in the spec. existing has the PVCs
	// that the application already has, so that each stays at its mount path. The hub passes nil, because it renders an
	// application only to compute its Requirements.
	Plan(existing plan.Mounts) (*plan.Plan, error)
	// Progress returns a deep copy of the status fields that all application kinds have.
	Progress() seedbed.ApplicationStatus
	// SetProgress replaces those status fields, and derives the kind's own status fields from them. The seedlet calls it.
	SetProgress(seedbed.ApplicationStatus)
}

// Applications returns the kinds whose workloads implement Application.
func Applications() []Kind { return []Kind{Erdas, PodSpecApps} }

// applicationKind implements Kind for every application kind. object and list are empty prototypes.
type applicationKind struct {
	kind   schema.GroupKind
	object client.Object
	list   client.ObjectList
	wrap   func(client.Object) Workload
}

func (k *applicationKind) Name() string                { return k.kind.Kind }
func (k *applicationKind) Resource() string            { return strings.ToLower(k.kind.Kind) + "s" }
func (k *applicationKind) GroupKind() schema.GroupKind { return k.kind }
func (k *applicationKind) RunsOnce() bool              { return false }
func (k *applicationKind) New() Workload               { return k.wrap(k.object.DeepCopyObject().(client.Object)) }
func (k *applicationKind) NewList() client.ObjectList {
	return k.list.DeepCopyObject().(client.ObjectList)
}
func (k *applicationKind) Wrap(obj client.Object) Workload { return k.wrap(obj) }

func (k *applicationKind) PodListOptions(key client.ObjectKey, bindingID string) []client.ListOption {
	return []client.ListOption{client.InNamespace(key.Namespace), client.MatchingLabels{seedbed.BindingIDLabel: bindingID}}
}

// application implements the Workload methods that are the same for all application kinds. Each kind's adapter embeds it.
type application struct {
	object     client.Object
	status     *seedbed.ApplicationStatus
	unreadable *seedbed.Unreadable
}

func (a application) Object() client.Object               { return a.object }
func (a application) Progress() seedbed.ApplicationStatus { return *a.status.DeepCopy() }
func (application) PrepareForSpoke() error                { return nil }
func (application) SpecPartDigests() map[string]string    { return nil }
func (application) Finished() bool                        { return false }
func (a application) Settled() bool                       { return a.status.Phase == seedbed.PhaseReady }

func (a application) Status() Status {
	return Status{
		ObservedGeneration: a.status.ObservedGeneration, Phase: a.status.Phase, Message: a.status.Message,
		Conditions: slices.Clone(a.status.Conditions), VolumeClaims: a.status.VolumeClaims,
	}
}

func (a application) SetStatus(to Status) {
	a.status.ObservedGeneration, a.status.Phase, a.status.Message, a.status.Conditions = to.ObservedGeneration, to.Phase, to.Message, to.Conditions
	a.status.VolumeClaims = to.VolumeClaims
}

func (a application) StatusError() error { return statusDecodeError(a.unreadable.Status) }

func (a application) RolledOut() bool {
	return a.status.ObservedGeneration == a.object.GetGeneration() && meta.IsStatusConditionTrue(a.status.Conditions, seedbed.ApplicationRolledOut)
}

func (a application) StartState() StartState {
	refusals := []string{seedbed.ReasonNameTaken, seedbed.ReasonSpokeRefused, seedbed.ReasonNotTrusted, seedbed.ReasonPodCreateFailed}
	switch ready := meta.FindStatusCondition(a.status.Conditions, seedbed.WorkloadReady); {
	case meta.IsStatusConditionTrue(a.status.Conditions, seedbed.ApplicationStarted):
		return Started
	case ready != nil && slices.Contains(refusals, ready.Reason):
		return Refused
	case ready != nil && ready.Reason == agents.ReasonSchedulingGated:
		return Delayed
	}
	return Unscheduled
}

// revision combines the digest of the spec with the priority annotation, which acts as spec, and with any error from decoding the
// spec.
func (a application) revision(spec string) string {
	return digest.Of([]string{spec, a.object.GetAnnotations()[agents.PriorityAnnotation], a.unreadable.Spec})
}

// requirementsOf renders an application, and adds up the requirements of the rendered objects.
func requirementsOf(app Application) (requirements Requirements, err error) {
	p, err := app.Plan(nil)
	if err := errors.Join(err, CheckPriority(app.Object().GetAnnotations(), annotationsPath).ToAggregate()); err != nil {
		return requirements, err
	}
	requirements.Account, requirements.Demand = p.PullAccount(), Demand{Priority: Priority(app), PrivilegedKinds: p.KindsNeedingTrust()}
	for _, item := range p.Items {
		where := fmt.Sprintf("%s (%s %s)", item.Field, item.Kind(), item.Object.GetName())
		subject := tenancy.Subject{Where: where, Object: item.Object}
		if runner, ok := plan.RunnerOf(item.Object); ok {
			requirements.Demand.addRunner(item.Object.GetName(), runner)
			subject = tenancy.PodSubject(where, runner.Template)
		} else if pvc, ok := item.Object.(*corev1.PersistentVolumeClaim); ok {
			requirements.Demand.addPVCs(pvc.Name, &pvc.Spec, 1)
		}
		if key := cmp.Or(netrule.KeyIn(item.Object), netrule.KeyIn(subject.Object)); key != "" {
			requirements.MisplacedRule = fmt.Errorf("%s: Forbidden: only a Sandbox can have the key %s", where, key)
		}
		requirements.Subjects = append(requirements.Subjects, subject)
	}
	requirements.References, err = p.References()
	return requirements, err
}

// IgnoredKeys returns the settings that only a Sandbox has, and any key that CheckKeys refuses. Admission refuses them, but does not see
// one that is added later.
func (a application) IgnoredKeys(seedbed.SandboxRuntime) []string {
	metadata := &metav1.ObjectMeta{Labels: a.Object().GetLabels(), Annotations: a.Object().GetAnnotations()}
	keys := slices.Sorted(maps.Keys(SettingsIn(metadata)))
	if label, annotation := invalidKeys(metadata); label != "" || annotation != "" {
		keys = append(keys, cmp.Or(label, annotation))
		slices.Sort(keys)
	}
	return keys
}

package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

// Application is a Workload that a seedlet turns into a set of objects, and keeps running.
type Application interface {
	Workload
	// Plan returns those objects, or all that is wrong with the spec. Each claim that it has stays with its mount path.
	Plan(existing plan.Mounts) (*plan.Plan, error)
	// Progress returns the part of the status that all applications have.
	Progress() seedbed.ApplicationStatus
	// SetProgress replaces that part, and derives the rest from it.
	SetProgress(seedbed.ApplicationStatus)
}

// Applications returns the kinds whose workloads are Applications.
func Applications() []Kind { return []Kind{Erdas, PodSpecApps} }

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

func (k *applicationKind) Pods(key client.ObjectKey, bindingID string) []client.ListOption {
	return []client.ListOption{client.InNamespace(key.Namespace), client.MatchingLabels{seedbed.BindingIDLabel: bindingID}}
}

// application is what the adapters of those kinds share.
type application struct {
	object     client.Object
	status     *seedbed.ApplicationStatus
	unreadable *seedbed.Unreadable
}

func (a application) Object() client.Object                     { return a.object }
func (a application) Progress() seedbed.ApplicationStatus       { return *a.status.DeepCopy() }
func (application) Tailor(*seedbed.Seed, binding.Binding) error { return nil }
func (application) Parts() map[string]string                    { return nil }
func (application) Ignored(seedbed.SandboxRuntime) []string     { return nil }
func (application) Finished() bool                              { return false }
func (a application) Settled() bool                             { return a.status.Phase == seedbed.PhaseReady }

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

func (a application) StatusError() error {
	if a.unreadable.Status != "" {
		return fmt.Errorf("status: %s", a.unreadable.Status)
	}
	return nil
}

func (a application) Applied() bool {
	return a.status.ObservedGeneration == a.object.GetGeneration() && meta.IsStatusConditionTrue(a.status.Conditions, seedbed.ApplicationRolledOut)
}

func (a application) Start() Start {
	refusals := []string{seedbed.ReasonNameTaken, seedbed.ReasonSpokeRefused, seedbed.ReasonNotTrusted, seedbed.ReasonPodCreateFailed}
	switch ready := meta.FindStatusCondition(a.status.Conditions, seedbed.WorkloadReady); {
	case meta.IsStatusConditionTrue(a.status.Conditions, seedbed.ApplicationStarted):
		return Started
	case ready != nil && slices.Contains(refusals, ready.Reason):
		return Refused
	}
	return Unscheduled
}

// revision is that of the spec, with the one annotation that counts as spec.
func (a application) revision(spec string) string {
	return digest.Of([]string{spec, a.object.GetAnnotations()[agents.PriorityAnnotation], a.unreadable.Spec})
}

// needsOf sums up an application's parts.
func needsOf(app Application) (needs Requirements, err error) {
	p, err := app.Plan(nil)
	if err := errors.Join(err, checkPriority(app.Object()).ToAggregate()); err != nil {
		return needs, err
	}
	needs.Account, needs.Demand = p.PullAccount(), Demand{Priority: Priority(app), Powers: p.Powers()}
	for _, item := range p.Items {
		where := fmt.Sprintf("%s (%s %s)", item.Field, item.Kind(), item.Object.GetName())
		subject := tenancy.Subject{Where: where, Object: item.Object}
		if runner, ok := plan.RunnerOf(item.Object); ok {
			needs.Demand.addRunner(item.Object.GetName(), runner)
			subject = tenancy.PodSubject(where, runner.Template)
		} else if claim, ok := item.Object.(*corev1.PersistentVolumeClaim); ok {
			needs.Demand.addClaim(claim)
		}
		needs.Subjects = append(needs.Subjects, subject)
	}
	needs.References, err = p.References()
	return needs, err
}

package pool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// UrgentPriority is that of a Sandbox made for a claim, unless a quota allows less.
const UrgentPriority = 1000

// marks are the keys by which pools and claims know their Sandboxes.
var marks = []string{
	agents.PoolLabel, agents.TemplateLabel, agents.TemplateHashLabel, agents.ClaimedLabel, agents.ClaimNameLabel, agents.LockAnnotation,
	agents.OwnerAnnotation, agents.ClaimTimeAnnotation, agents.ClaimMetadataAnnotation, agents.ReservedFailedLabel, agents.SandboxIDKey,
}

// ClaimRequest is a valid claim.
type ClaimRequest struct {
	*agents.SandboxClaim
	// Seeds is its seed selector.
	Seeds labels.Selector
	// Lifetime is its namespace's default for a Sandbox, or nil.
	Lifetime *time.Duration
	// NameSalt differs for each process of the hub. After a rollback of etcd, a claim may have made
	// Sandboxes that the hub has forgotten. Those still run, so their names must not be given again.
	NameSalt string
}

// ParseClaim checks a claim. The hub writes these keys with its own rights, so none may be one of the hub's.
func ParseClaim(claim *agents.SandboxClaim) (*ClaimRequest, error) {
	if claim.Unreadable.Spec != "" {
		return nil, errors.New("the spec cannot be read: " + claim.Unreadable.Spec)
	}
	spec := field.NewPath("spec")
	errs := slices.Concat(
		metavalidation.ValidateLabels(claim.Spec.Labels, spec.Child("labels")), checkKeys(claim.Spec.Labels, spec.Child("labels")),
		apivalidation.ValidateAnnotations(claim.Spec.Annotations, spec.Child("annotations")), checkKeys(claim.Spec.Annotations, spec.Child("annotations")),
		workload.CheckRestrictions(&metav1.ObjectMeta{Labels: claim.Spec.Labels, Annotations: claim.Spec.Annotations}, spec),
		workload.CheckPriority(claim.Spec.Annotations, spec.Child("annotations")), checkUpdate(claim.Spec.InplaceUpdate, spec.Child("inplaceUpdate")),
	)
	selector := claim.Annotations[seedbed.SeedSelectorAnnotation]
	seeds, err := labels.Parse(selector)
	if err != nil {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "annotations").Key(seedbed.SeedSelectorAnnotation), selector, "must be a label selector such as region=eu"))
	}
	return &ClaimRequest{SandboxClaim: claim, Seeds: seeds}, errs.ToAggregate()
}

// checkUpdate refuses what no member could be changed to, before one is spent on it.
func checkUpdate(update *agents.InplaceUpdate, path *field.Path) field.ErrorList {
	if update == nil {
		return nil
	}
	requests, limits := update.Resources.Requests, update.Resources.Limits
	errs := resources.CheckResources(&corev1.ResourceRequirements{Requests: requests, Limits: limits}, path.Child("resources"))
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if request := requests[name]; request.Cmp(limits[name]) > 0 {
			errs = append(errs, field.Invalid(path.Child("resources", "requests").Key(string(name)), request.String(), "must not be more than its limit"))
		}
	}
	return errs
}

func checkKeys(m map[string]string, path *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if strings.HasPrefix(key, ours) || slices.Contains(marks, key) {
			errs = append(errs, field.Forbidden(path.Key(key), "this key is the hub's to set"))
		}
	}
	return errs
}

// Mark makes a Sandbox the claim's. For an inplaceUpdate, its template must be inline.
func (o *ClaimRequest) Mark(sandbox *agents.Sandbox, now time.Time) error {
	// Until it is ready for use the claim owns it, so that deleting the claim strands nothing.
	if sandbox.OwnerReferences = nil; sandbox.UID == "" || o.Spec.InplaceUpdate != nil {
		sandbox.OwnerReferences = []metav1.OwnerReference{{APIVersion: agents.GroupVersion.String(), Kind: agents.SandboxClaimKind, Name: o.Name, UID: o.UID}}
	}
	sandbox.Labels = labels.Merge(labels.Merge(sandbox.Labels, o.Spec.Labels), labels.Set{agents.ClaimedLabel: "true", agents.ClaimNameLabel: o.Name})
	sandbox.Annotations = labels.Merge(labels.Merge(sandbox.Annotations, o.Spec.Annotations), labels.Set{
		agents.LockAnnotation: string(uuid.NewUUID()), agents.OwnerAnnotation: string(o.UID), agents.ClaimTimeAnnotation: now.UTC().Format(time.RFC3339),
	})
	delete(sandbox.Annotations, seedbed.FailuresAnnotation)
	if len(o.Spec.Labels)+len(o.Spec.Annotations) > 0 {
		keys, _ := json.Marshal(map[string][]string{ // strings always encode
			"labels": slices.Sorted(maps.Keys(o.Spec.Labels)), "annotations": slices.Sorted(maps.Keys(o.Spec.Annotations)),
		})
		sandbox.Annotations[agents.ClaimMetadataAnnotation] = string(keys)
	}
	if o.Spec.ShutdownTime != nil {
		sandbox.Spec.ShutdownTime, sandbox.Spec.PauseTime = o.Spec.ShutdownTime, nil
	} else if o.Lifetime != nil && sandbox.Spec.ShutdownTime == nil {
		sandbox.Spec.ShutdownTime = new(metav1.NewTime(now.Add(*o.Lifetime)))
	}
	if sandbox.Spec.Template == nil {
		return nil
	}
	pod, err := sandbox.Spec.PodTemplate()
	if err != nil {
		return err
	}
	o.markPod(pod)
	sandbox.Spec.Template.Raw, err = json.Marshal(pod)
	return err
}

func (o *ClaimRequest) markPod(pod *corev1.PodTemplateSpec) {
	pod.Labels = labels.Merge(labels.Merge(pod.Labels, o.Spec.Labels), labels.Set{agents.OwnerAnnotation: string(o.UID)})
	pod.Annotations = labels.Merge(pod.Annotations, without(o.Spec.Annotations, upstreams, "e2b."+upstreams))
	if update := o.Spec.InplaceUpdate; update != nil && len(pod.Spec.Containers) > 0 {
		first := &pod.Spec.Containers[0]
		first.Image = cmp.Or(update.Image, first.Image)
		first.Resources.Requests = resources.Overlay(first.Resources.Requests, update.Resources.Requests)
		first.Resources.Limits = resources.Overlay(first.Resources.Limits, update.Resources.Limits)
	}
}

// Fresh returns a new Sandbox for the claim, yet to be marked. Its name is the first of the
// claim's own that is not taken, so a create that this process repeats makes no second one.
func (o *ClaimRequest) Fresh(recipe *Template, priority int32, taken func(name string) bool) *agents.Sandbox {
	sandbox := recipe.model.DeepCopy()
	for n := 0; sandbox.Name == "" || taken(sandbox.Name); n++ {
		sandbox.Name = digest.Shorten(recipe.set.Name, 52) + "-" + digest.Of(fmt.Sprint(o.UID, "/", o.NameSalt, "/", n))[:10]
	}
	sandbox.Annotations[agents.PriorityAnnotation] = strconv.Itoa(int(priority))
	if !o.Seeds.Empty() {
		both := sandbox.Annotations[seedbed.SeedSelectorAnnotation] + "," + o.Seeds.String()
		sandbox.Annotations[seedbed.SeedSelectorAnnotation] = strings.TrimLeft(both, ", ")
	}
	return sandbox
}

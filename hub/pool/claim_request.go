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

// OnDemandPriority is the priority of a Sandbox that is created on demand for a claim, unless a FleetQuota's maxPriority is lower.
const OnDemandPriority = 1000

// reservedKeys are the label and annotation keys by which pools and claims recognize their Sandboxes.
var reservedKeys = []string{
	agents.PoolLabel, agents.TemplateLabel, agents.TemplateHashLabel, agents.ClaimedLabel, agents.ClaimNameLabel, agents.LockAnnotation,
	agents.OwnerAnnotation, agents.ClaimTimeAnnotation, agents.ClaimMetadataAnnotation, agents.ReservedFailedLabel, agents.SandboxIDKey,
}

// ClaimRequest is a SandboxClaim that has been validated.
type ClaimRequest struct {
	*agents.SandboxClaim
	// Seeds is the claim's seed selector.
	Seeds labels.Selector
	// Lifetime is the default lifetime of a Sandbox in the claim's namespace, or nil.
	Lifetime *time.Duration
	// NameSalt differs for each hub process. After an etcd rollback, the hub may have forgotten Sandboxes that it created for the
	// claim. Their copies still run, so their names must not be used again.
	NameSalt string
	// SealedEnv is the result of Store.SealEnv.
	SealedEnv string
}

// ParseClaim validates a claim. The hub writes the claim's labels and annotations to Sandboxes with its own permissions, so a
// claim may not use the keys that are reserved for the hub.
func ParseClaim(claim *agents.SandboxClaim) (*ClaimRequest, error) {
	if claim.Unreadable.Spec != "" {
		return nil, errors.New("the spec cannot be read: " + claim.Unreadable.Spec)
	}
	spec := field.NewPath("spec")
	errs := slices.Concat(
		metavalidation.ValidateLabels(claim.Spec.Labels, spec.Child("labels")), checkKeys(claim.Spec.Labels, spec.Child("labels")),
		apivalidation.ValidateAnnotations(claim.Spec.Annotations, spec.Child("annotations")), checkKeys(withoutSettings(claim.Spec.Annotations), spec.Child("annotations")),
		workload.CheckSettings(&metav1.ObjectMeta{Labels: claim.Spec.Labels, Annotations: claim.Spec.Annotations}, spec),
		workload.CheckSettingsToPassOn(&claim.ObjectMeta), checkSettingsAgree(claim), checkUpdate(claim.Spec.InplaceUpdate, spec.Child("inplaceUpdate")),
		checkEnvVars(claim.Spec.EnvVars, spec.Child("envVars")),
	)
	if metav1.HasAnnotation(claim.ObjectMeta, seedbed.PlacementAnnotation) {
		errs = append(errs, field.Forbidden(field.NewPath("metadata", "annotations").Key(seedbed.PlacementAnnotation), "this key has no effect on a claim: set it on the pool"))
	}
	selector := claim.Annotations[seedbed.SeedSelectorAnnotation]
	seeds, err := labels.Parse(selector)
	if err != nil {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "annotations").Key(seedbed.SeedSelectorAnnotation), selector, "must be a label selector such as region=eu"))
	}
	return &ClaimRequest{SandboxClaim: claim, Seeds: seeds}, errs.ToAggregate()
}

// checkUpdate rejects an in-place update that could not succeed on any member, before a member is wasted on it.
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
		if strings.HasPrefix(key, workload.KeyPrefix) || slices.Contains(reservedKeys, key) {
			errs = append(errs, field.Forbidden(path.Key(key), "a claim cannot give this key to its Sandboxes: it is misspelt, or only the hub may set it"))
		}
	}
	return errs
}

// Mark modifies a Sandbox so that it belongs to the claim. If the claim has an inplaceUpdate, the Sandbox's template must be
// inline.
func (r *ClaimRequest) Mark(sandbox *agents.Sandbox, now time.Time) error {
	err := r.markSandbox(sandbox, now)
	// The claim owns a new or updated Sandbox until that Sandbox is ready for use, so that deleting the claim leaves nothing
	// behind.
	sandbox.OwnerReferences = nil
	if sandbox.UID == "" || r.Spec.InplaceUpdate != nil || !networkIsReady(r.SandboxClaim, sandbox) {
		sandbox.OwnerReferences = []metav1.OwnerReference{{APIVersion: agents.GroupVersion.String(), Kind: agents.SandboxClaimKind, Name: r.Name, UID: r.UID}}
	}
	return err
}

func (r *ClaimRequest) markSandbox(sandbox *agents.Sandbox, now time.Time) error {
	sandbox.Labels = labels.Merge(labels.Merge(sandbox.Labels, r.Spec.Labels), labels.Set{agents.ClaimedLabel: "true", agents.ClaimNameLabel: r.Name})
	sandbox.Annotations = labels.Merge(labels.Merge(labels.Merge(sandbox.Annotations, r.Spec.Annotations), settingsOf(r.SandboxClaim).Annotations), labels.Set{
		agents.LockAnnotation: string(uuid.NewUUID()), agents.OwnerAnnotation: string(r.UID), agents.ClaimTimeAnnotation: now.UTC().Format(time.RFC3339),
	})
	delete(sandbox.Annotations, seedbed.FailuresAnnotation)
	r.markForAgent(sandbox)
	if len(r.Spec.Labels)+len(r.Spec.Annotations) > 0 {
		// Encoding strings cannot fail.
		keys, _ := json.Marshal(map[string][]string{
			"labels": slices.Sorted(maps.Keys(r.Spec.Labels)), "annotations": slices.Sorted(maps.Keys(r.Spec.Annotations)),
		})
		sandbox.Annotations[agents.ClaimMetadataAnnotation] = string(keys)
	}
	if r.Spec.ShutdownTime != nil {
		sandbox.Spec.ShutdownTime, sandbox.Spec.PauseTime = r.Spec.ShutdownTime, nil
	} else if r.Lifetime != nil && sandbox.Spec.ShutdownTime == nil {
		sandbox.Spec.ShutdownTime = new(metav1.NewTime(now.Add(*r.Lifetime)))
	}
	if sandbox.Spec.Template == nil {
		return nil
	}
	pod, err := sandbox.Spec.PodTemplate()
	if err != nil {
		return err
	}
	r.recordSize(sandbox, pod)
	r.markPod(pod)
	sandbox.Spec.Template.Raw, err = json.Marshal(pod)
	return err
}

func (r *ClaimRequest) markPod(pod *corev1.PodTemplateSpec) {
	// The claim's part of a network rule goes only to the Sandbox's own metadata, where it cannot replace the template's.
	pod.Labels = labels.Merge(labels.Merge(pod.Labels, withoutSettings(r.Spec.Labels)), labels.Set{agents.OwnerAnnotation: string(r.UID)})
	pod.Annotations = labels.Merge(pod.Annotations, withoutPrefixes(r.Spec.Annotations, workload.KeyPrefix, openKruisePrefix, "e2b."+openKruisePrefix))
	if update := r.Spec.InplaceUpdate; update != nil && len(pod.Spec.Containers) > 0 {
		first := &pod.Spec.Containers[0]
		first.Image = cmp.Or(update.Image, first.Image)
		first.Resources.Requests = resources.Overlay(first.Resources.Requests, update.Resources.Requests)
		first.Resources.Limits = resources.Overlay(first.Resources.Limits, update.Resources.Limits)
	}
}

// NewSandbox returns a new Sandbox for the claim, which the caller must still pass to Mark. Its name is the first free name in a
// sequence that is derived from the claim, so that a create which this process retries cannot produce a second Sandbox.
func (r *ClaimRequest) NewSandbox(template *Template, priority int32, taken func(name string) bool) *agents.Sandbox {
	sandbox := template.prototype.DeepCopy()
	for n := 0; sandbox.Name == "" || taken(sandbox.Name); n++ {
		sandbox.Name = digest.Shorten(template.set.Name, 52) + "-" + digest.Of(fmt.Sprint(r.UID, "/", r.NameSalt, "/", n))[:10]
	}
	sandbox.Annotations[agents.PriorityAnnotation] = strconv.Itoa(int(priority))
	if !r.Seeds.Empty() {
		both := sandbox.Annotations[seedbed.SeedSelectorAnnotation] + "," + r.Seeds.String()
		sandbox.Annotations[seedbed.SeedSelectorAnnotation] = strings.TrimLeft(both, ", ")
	}
	return sandbox
}

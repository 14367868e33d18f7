package workload

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// SettingAnnotations lists the annotations that act as part of a Sandbox's spec. A Sandbox also gets them from its template, its pool and
// its claim.
var SettingAnnotations = append([]string{seedbed.IdleTimeoutAnnotation}, netrule.Keys...)

// SettingsIn returns the SettingAnnotations that an object has. It turns OpenKruise's label into the annotation with the same meaning.
func SettingsIn(metadata *metav1.ObjectMeta) map[string]string {
	settings := map[string]string{}
	for _, key := range SettingAnnotations {
		if value, set := metadata.Annotations[key]; set {
			settings[key] = value
		}
	}
	if value, set := metadata.Labels[agents.InternetAccessLabel]; set && value != "true" {
		settings[agents.InternetAccessLabel] = value
	}
	if settings[agents.InternetAccessLabel] == "true" {
		delete(settings, agents.InternetAccessLabel)
	}
	return settings
}

// CheckSettings validates the labels and annotations that act as part of a Sandbox's spec.
func CheckSettings(metadata *metav1.ObjectMeta, path *field.Path) field.ErrorList {
	_, errs := sleep.IdleTimeout(metadata.Annotations, path.Child("annotations"))
	return slices.Concat(errs, CheckPriority(metadata.Annotations, path.Child("annotations")), netrule.Check(metadata, path))
}

// CheckSettingsToPassOn validates the own metadata of a template, a pool or a claim, of which only the result of SettingsIn reaches a Sandbox.
func CheckSettingsToPassOn(metadata *metav1.ObjectMeta) field.ErrorList {
	path := field.NewPath("metadata")
	return append(CheckKeys(metadata, path), CheckSettings(&metav1.ObjectMeta{Labels: metadata.Labels, Annotations: SettingsIn(metadata)}, path)...)
}

// MayAskForRule reports whether the metadata has a part of a network rule, or an invalid key that could be meant as one.
func MayAskForRule(metadata *metav1.ObjectMeta) bool {
	return netrule.KeyIn(metadata) != "" || len(CheckKeys(metadata, nil)) > 0
}

// knownKeys lists the prefixes of OpenKruise's label and annotation keys that Seedbed acts on, or that ask for no feature.
var knownKeys = []string{
	agents.PriorityAnnotation, agents.InjectAgentRuntimeAnnotation, agents.InjectCSIPluginAnnotation,
	agents.ReservePausedAnnotation, agents.InternetAccessLabel, agents.CreatedByLabel,
	// Pools and claims set these keys.
	"agents.kruise.io/sandbox-pool", "agents.kruise.io/sandbox-template", "agents.kruise.io/sandbox-claimed", "agents.kruise.io/template-hash",
	"agents.kruise.io/claim-", "agents.kruise.io/lock", "agents.kruise.io/owner", "agents.kruise.io/reserved-failed-sandbox", "agents.kruise.io/updated-metadata-in-claim",
	// OpenKruise's controllers set these keys for their own use, and an exported Sandbox still has them.
	"sandbox.agents.kruise.io/hash-", "security.agents.kruise.io/token-status", "agents.kruise.io/runtime-tls-port",
	"agents.kruise.io/trace-context", "agents.kruise.io/sandbox-id",
}

// IgnoredKeys returns every OpenKruise key that is not in knownKeys, so that a key which a later OpenKruise adds is reported too. An
// external runtime is responsible for the keys that reach it, so with that runtime only the keys that stay on the hub count.
func (s sandbox) IgnoredKeys(runtime seedbed.SandboxRuntime) (keys []string) {
	for _, entries := range []map[string]string{s.obj.Labels, s.obj.Annotations} {
		for key := range entries {
			domain, _, _ := strings.Cut(key, "/")
			source := domain == agents.GroupVersion.Group || strings.HasSuffix(domain, "."+agents.GroupVersion.Group)
			if source && !hasAnyPrefix(key, knownKeys) && (runtime != seedbed.SandboxRuntimeExternal || hasAnyPrefix(key, hubOnlyKeys)) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func hasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// IsUnclaimedMember reports whether a workload on the hub is an unclaimed member of a pool.
func IsUnclaimedMember(obj client.Object) bool { return UnclaimedMemberOf(obj) != "" }

// UnclaimedMemberOf returns the name of the pool of which a workload is an unclaimed member. It returns "" for any other workload.
func UnclaimedMemberOf(obj client.Object) string {
	entries := obj.GetLabels()
	if _, locked := obj.GetAnnotations()[agents.LockAnnotation]; locked || entries[agents.ClaimedLabel] != "false" {
		return ""
	}
	return entries[agents.PoolLabel]
}

// MarkClaimed marks an unclaimed member as claimed, and removes its owner references. It does not change any other workload.
func MarkClaimed(obj client.Object) {
	if IsUnclaimedMember(obj) {
		obj.GetLabels()[agents.ClaimedLabel] = "true"
		obj.SetOwnerReferences(nil)
	}
}

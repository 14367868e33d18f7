package workload

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// accountedFor lists prefixes of OpenKruise's label and annotation keys that Seedbed acts on, or that ask for nothing.
var accountedFor = []string{
	agents.PriorityAnnotation, agents.InjectAgentRuntimeAnnotation, agents.InjectCSIPluginAnnotation,
	agents.ReservePausedAnnotation, agents.InternetAccessLabel, agents.CreatedByLabel,
	// The marks of pools and claims.
	"agents.kruise.io/sandbox-pool", "agents.kruise.io/sandbox-template", "agents.kruise.io/sandbox-claimed", "agents.kruise.io/template-hash",
	"agents.kruise.io/claim-", "agents.kruise.io/lock", "agents.kruise.io/owner", "agents.kruise.io/reserved-failed-sandbox", "agents.kruise.io/updated-metadata-in-claim",
	// What its controllers note for themselves, and an exported Sandbox still bears.
	"sandbox.agents.kruise.io/hash-", "security.agents.kruise.io/token-status", "agents.kruise.io/runtime-tls-port",
	"agents.kruise.io/trace-context", "agents.kruise.io/sandbox-id",
}

// Ignored goes by the keys that are known to work, so that one that OpenKruise adds later is named too.
// An external runtime answers for the keys that reach it.
func (s sandbox) Ignored(runtime seedbed.SandboxRuntime) (keys []string) {
	for _, marks := range []map[string]string{s.obj.Labels, s.obj.Annotations} {
		for key := range maps.Keys(marks) {
			domain, _, _ := strings.Cut(key, "/")
			theirs := domain == agents.GroupVersion.Group || strings.HasSuffix(domain, "."+agents.GroupVersion.Group)
			if theirs && !hasAnyPrefix(key, accountedFor) && (runtime != seedbed.SandboxRuntimeExternal || hasAnyPrefix(key, hubOnly)) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// CheckRestrictions refuses a label or annotation that would restrict a Sandbox in a way that Seedbed cannot enforce.
func CheckRestrictions(metadata *metav1.ObjectMeta, path *field.Path) (errs field.ErrorList) {
	check := func(name string, marks map[string]string) {
		if value, set := marks[agents.InternetAccessLabel]; set && value != "true" {
			errs = append(errs, field.Forbidden(path.Child(name).Key(agents.InternetAccessLabel),
				"Seedbed cannot keep one Sandbox off the internet, so it runs none that asks for that: remove this key"))
		}
	}
	check("labels", metadata.Labels)
	check("annotations", metadata.Annotations)
	return errs
}

func hasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

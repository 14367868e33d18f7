// Package tenancy reads the namespace policy of a hub namespace, and checks the objects that a workload would create on a spoke
// against that policy. It does no I/O. hub/admission calls the checks.
package tenancy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	psa "k8s.io/pod-security-admission/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// Permission is an entry in a namespace's AllowAnnotation. Each permission lifts a rule that otherwise applies to all workloads.
type Permission string

// The permissions.
const (
	NodeName        Permission = "nodeName"
	Tolerations     Permission = "tolerations"
	SystemPriority  Permission = "systemPriority"
	VolumeName      Permission = "volumeName"
	NetworkVolumes  Permission = "networkVolumes"
	ResourceClaims  Permission = "resourceClaims"
	ExternalIPs     Permission = "externalIPs"
	TokenSecrets    Permission = "tokenSecrets"
	IngressSnippets Permission = "ingressSnippets"
)

var allPermissions = []Permission{NodeName, Tolerations, SystemPriority, VolumeName, NetworkVolumes, ResourceClaims, ExternalIPs, TokenSecrets, IngressSnippets}

// Hint says how an admin grants the permission. It is appended to messages.
func (p Permission) Hint() string {
	return fmt.Sprintf("an admin can add %s to the namespace's annotation %s", p, seedbed.AllowAnnotation)
}

// Policy is the namespace policy: what the workloads of a hub namespace may do.
type Policy struct {
	// Level is the Pod Security level that the namespace's Pods must meet.
	Level       psa.LevelVersion
	permissions []Permission
	hosts       []string
	// Egress lists the private CIDR ranges that the namespace's Pods may reach.
	Egress []string
}

// PolicyOf reads the policy from a namespace's labels and annotations. If they have errors, it also returns the valid part of the
// policy, which never allows more than the admin intended.
func PolicyOf(namespace *corev1.Namespace) (Policy, error) {
	policy := Policy{Level: LevelOf(namespace, psa.LevelBaseline), hosts: text.List(namespace.Annotations[seedbed.AllowHostsAnnotation])}
	var errs field.ErrorList
	path := field.NewPath("metadata", "annotations")
	for _, value := range text.List(namespace.Annotations[seedbed.AllowAnnotation]) {
		policy.permissions = append(policy.permissions, Permission(value))
		errs = append(errs, validate.OneOf(path.Key(seedbed.AllowAnnotation), Permission(value), allPermissions...)...)
	}
	for _, host := range policy.hosts {
		if host != "*" {
			errs = append(errs, validate.Name(path.Key(seedbed.AllowHostsAnnotation), strings.TrimPrefix(host, "*."), validation.IsDNS1123Subdomain)...)
		}
	}
	var err error
	if policy.Egress, err = ParseCIDRs(text.List(namespace.Annotations[seedbed.AllowEgressAnnotation])); err != nil {
		errs = append(errs, field.Invalid(path.Key(seedbed.AllowEgressAnnotation), field.OmitValueType{}, err.Error()))
	}
	if len(errs) > 0 {
		return policy, fmt.Errorf("an admin must fix namespace %s: %w", namespace.Name, errs.ToAggregate())
	}
	return policy, nil
}

// LevelOf returns the Pod Security level that a namespace enforces, or defaultLevel if the namespace has no such label. As in
// Kubernetes, an invalid label means restricted.
func LevelOf(namespace *corev1.Namespace, defaultLevel psa.Level) psa.LevelVersion {
	evaluated, _ := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{Enforce: psa.LevelVersion{Level: defaultLevel, Version: psa.LatestVersion()}})
	return evaluated.Enforce
}

// ParseCIDRs returns the values that are valid CIDR ranges, in canonical form. If any value is invalid, it also returns an error.
func ParseCIDRs(values []string) (ranges []string, err error) {
	for _, value := range values {
		if prefix, parseErr := netip.ParsePrefix(value); parseErr == nil {
			ranges = append(ranges, prefix.Masked().String())
		} else {
			err = fmt.Errorf("%q is not a CIDR range such as 10.1.0.0/16, or 10.1.2.3/32 for one address", value)
		}
	}
	return ranges, err
}

// Allows reports whether the namespace has a permission.
func (p *Policy) Allows(permission Permission) bool {
	return slices.Contains(p.permissions, permission)
}

// allowsHost reports whether an Ingress may use a host. "*.example.com" covers subdomains at any depth. The empty host matches
// all requests, so only "*" covers it.
func (p *Policy) allowsHost(host string) bool {
	return slices.ContainsFunc(p.hosts, func(allowed string) bool {
		suffix, wildcard := strings.CutPrefix(allowed, "*")
		return host == allowed || (wildcard && strings.HasSuffix(host, suffix))
	})
}

// ApplyToNamespace sets the labels and the annotation by which a spoke enforces the policy in a namespace that Seedbed created there.
func (p *Policy) ApplyToNamespace(namespace *corev1.Namespace) {
	namespace.Labels = labels.Merge(namespace.Labels, labels.Set{psa.EnforceLevelLabel: string(p.Level.Level), psa.EnforceVersionLabel: p.Level.Version.String()})
	metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, seedbed.AllowEgressAnnotation, strings.Join(p.Egress, ","))
}

// Package tenancy decides what a hub namespace's workloads may ask of a spoke. It is pure.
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

// Grant is a word in a namespace's AllowAnnotation.
type Grant string

// The grants.
const (
	NodeName        Grant = "nodeName"
	Tolerations     Grant = "tolerations"
	SystemPriority  Grant = "systemPriority"
	VolumeName      Grant = "volumeName"
	NetworkVolumes  Grant = "networkVolumes"
	ResourceClaims  Grant = "resourceClaims"
	ExternalIPs     Grant = "externalIPs"
	TokenSecrets    Grant = "tokenSecrets"
	IngressSnippets Grant = "ingressSnippets"
)

var grants = []Grant{NodeName, Tolerations, SystemPriority, VolumeName, NetworkVolumes, ResourceClaims, ExternalIPs, TokenSecrets, IngressSnippets}

// Remedy says how an admin gives the grant.
func (g Grant) Remedy() string {
	return fmt.Sprintf("an admin can add %s to the namespace's annotation %s", g, seedbed.AllowAnnotation)
}

// Policy is what a hub namespace allows.
type Policy struct {
	Level  psa.LevelVersion
	grants []Grant
	hosts  []string
	// Egress lists the private ranges that its Pods may reach.
	Egress []string
}

// PolicyOf reads them. With an error, it returns what it could read, which allows no more than was meant.
func PolicyOf(namespace *corev1.Namespace) (Policy, error) {
	terms := Policy{Level: LevelOf(namespace, psa.LevelBaseline), hosts: text.List(namespace.Annotations[seedbed.AllowHostsAnnotation])}
	var errs field.ErrorList
	path := field.NewPath("metadata", "annotations")
	for _, word := range text.List(namespace.Annotations[seedbed.AllowAnnotation]) {
		terms.grants, errs = append(terms.grants, Grant(word)), append(errs, validate.OneOf(path.Key(seedbed.AllowAnnotation), Grant(word), grants...)...)
	}
	for _, host := range terms.hosts {
		if host != "*" {
			errs = append(errs, validate.Name(path.Key(seedbed.AllowHostsAnnotation), strings.TrimPrefix(host, "*."), validation.IsDNS1123Subdomain)...)
		}
	}
	var err error
	if terms.Egress, err = Ranges(text.List(namespace.Annotations[seedbed.AllowEgressAnnotation])); err != nil {
		errs = append(errs, field.Invalid(path.Key(seedbed.AllowEgressAnnotation), field.OmitValueType{}, err.Error()))
	}
	if len(errs) > 0 {
		return terms, fmt.Errorf("an admin must mend namespace %s: %w", namespace.Name, errs.ToAggregate())
	}
	return terms, nil
}

// LevelOf returns the Pod security that a namespace enforces. As in Kubernetes, a label that is no level means restricted.
func LevelOf(namespace *corev1.Namespace, unlabelled psa.Level) psa.LevelVersion {
	policy, _ := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{Enforce: psa.LevelVersion{Level: unlabelled, Version: psa.LatestVersion()}})
	return policy.Enforce
}

// Ranges returns, in their canonical form, those of the words that are address ranges.
func Ranges(words []string) (ranges []string, err error) {
	for _, word := range words {
		if prefix, bad := netip.ParsePrefix(word); bad == nil {
			ranges = append(ranges, prefix.Masked().String())
		} else {
			err = fmt.Errorf("%q is no range such as 10.1.0.0/16, or 10.1.2.3/32 for one address", word)
		}
	}
	return ranges, err
}

// Allows reports whether the namespace has a grant.
func (t *Policy) Allows(grant Grant) bool { return slices.Contains(t.grants, grant) }

// allowsHost takes "*.example.com" to cover all depths. Only "*" covers the empty host, which stands for all.
func (t *Policy) allowsHost(host string) bool {
	return slices.ContainsFunc(t.hosts, func(allowed string) bool {
		suffix, wild := strings.CutPrefix(allowed, "*")
		return host == allowed || (wild && strings.HasSuffix(host, suffix))
	})
}

// Mark gives the namespace that Seedbed has made on a spoke what that is to enforce.
func (t *Policy) Mark(namespace *corev1.Namespace) {
	namespace.Labels = labels.Merge(namespace.Labels, labels.Set{psa.EnforceLevelLabel: string(t.Level.Level), psa.EnforceVersionLabel: t.Level.Version.String()})
	metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, seedbed.AllowEgressAnnotation, strings.Join(t.Egress, ","))
}

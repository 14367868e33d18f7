package tenancy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Subject is an object that a workload would create on a spoke, and that is checked against the namespace policy.
type Subject struct {
	// Where names the part of the workload's spec that the object comes from, for use in messages.
	Where  string
	Object client.Object
}

// PodSubject returns the Subject for a Pod template.
func PodSubject(where string, template *corev1.PodTemplateSpec) Subject {
	return Subject{where, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}}
}

// Check returns an error that names each field which the policy forbids, with the reason and the permission that would allow the
// field. Tolerations depend on the datacenter, and the use of a spoke's own objects depends on the spoke, so both are checked
// later.
func (p *Policy) Check(subjects []Subject) error {
	var violations []string
	for _, subject := range subjects {
		c := checker{policy: p}
		switch obj := subject.Object.(type) {
		case *corev1.Pod:
			c.checkPod(obj)
		case *corev1.PersistentVolumeClaim:
			c.checkPVC("spec", &obj.Spec)
		case *corev1.Service:
			c.require(len(obj.Spec.ExternalIPs) > 0, ExternalIPs, "spec.externalIPs could intercept the traffic of other workloads")
			c.require(obj.Spec.LoadBalancerIP != "", ExternalIPs, "spec.loadBalancerIP could take an IP address that belongs to the spoke")
		case *corev1.Secret:
			c.require(obj.Type == corev1.SecretTypeServiceAccountToken, TokenSecrets, "the Secret's type would make the spoke fill it with a ServiceAccount's token")
		case *networkingv1.Ingress:
			c.checkIngress(obj)
		}
		for _, violation := range c.violations {
			violations = append(violations, subject.Where+": "+violation)
		}
	}
	if len(violations) == 0 {
		return nil
	}
	return errors.New(strings.Join(violations, "; "))
}

// checker collects the policy violations of one Subject.
type checker struct {
	policy     *Policy
	violations []string
}

// require records a violation if the object uses a feature and the namespace lacks the permission for it.
func (c *checker) require(used bool, permission Permission, reason string) {
	if used && !c.policy.Allows(permission) {
		c.violations = append(c.violations, reason+": "+permission.Hint())
	}
}

func (c *checker) checkPod(pod *corev1.Pod) {
	if violation := PodSecurityViolation(c.policy.Level, pod); violation != "" {
		required := psa.LevelBaseline
		if PodSecurityViolation(psa.LevelVersion{Level: required, Version: c.policy.Level.Version}, pod) != "" {
			required = psa.LevelPrivileged
		}
		c.violations = append(c.violations, fmt.Sprintf("%s: %s; the Pod needs %s", violation, LevelHint, required))
	}
	if metav1.HasLabel(pod.ObjectMeta, seedbed.NetworkKey) || metav1.HasAnnotation(pod.ObjectMeta, seedbed.NetworkKey) {
		c.violations = append(c.violations, "only the seedlet may set the key "+seedbed.NetworkKey+", which chooses a Pod's NetworkPolicy")
	}
	spec := &pod.Spec
	c.require(spec.NodeName != "", NodeName, "spec.nodeName would bypass the datacenter and the taints of its nodes")
	c.require(strings.HasPrefix(spec.PriorityClassName, "system-"), SystemPriority, "spec.priorityClassName would let the Pod preempt other Pods")
	c.require(len(spec.ResourceClaims) > 0, ResourceClaims, "spec.resourceClaims would use devices that no quota counts")
	for i, volume := range spec.Volumes {
		c.require(c.policy.Level.Level == psa.LevelBaseline && isNetworkVolume(volume.VolumeSource), NetworkVolumes,
			fmt.Sprintf("spec.volumes[%d] would make the node connect to network storage, which bypasses the Pod's NetworkPolicy", i))
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			c.checkPVC(fmt.Sprintf("spec.volumes[%d].ephemeral.volumeClaimTemplate.spec", i), &volume.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

// isNetworkVolume reports whether a volume is on NFS, iSCSI, a cloud disk or the like. Only the level baseline needs this check:
// restricted already forbids such volumes, and privileged allows the node's network anyway. An inline CSI volume does not count,
// because a CSI driver accepts one only if the spoke's admin has enabled that.
func isNetworkVolume(source corev1.VolumeSource) bool {
	source.ConfigMap, source.Secret, source.Projected, source.DownwardAPI, source.EmptyDir, source.HostPath = nil, nil, nil, nil, nil, nil
	source.PersistentVolumeClaim, source.Ephemeral, source.CSI, source.Image = nil, nil, nil, nil
	return source != corev1.VolumeSource{}
}

func (c *checker) checkPVC(path string, spec *corev1.PersistentVolumeClaimSpec) {
	const reason = " would give access to data that already exists on the spoke"
	c.require(spec.VolumeName != "", VolumeName, path+".volumeName"+reason)
	c.require(spec.Selector != nil, VolumeName, path+".selector"+reason)
	c.require(spec.DataSource != nil || spec.DataSourceRef != nil, VolumeName, path+".dataSource"+reason)
}

func (c *checker) checkIngress(ingress *networkingv1.Ingress) {
	for _, key := range slices.Sorted(maps.Keys(ingress.Annotations)) {
		// These annotations can hold raw configuration, add hosts, or name a Secret in any namespace.
		name := strings.ToLower(key)
		c.require(strings.Contains(name, "snippet") || strings.Contains(name, "server-alias") || strings.HasSuffix(name, "secret"),
			IngressSnippets, "the annotation "+key+" would configure the ingress controller")
	}
	hosts := sets.New[string]()
	for _, reason := range ingress.Spec.Rules {
		hosts.Insert(reason.Host)
	}
	for _, tls := range ingress.Spec.TLS {
		hosts.Insert(tls.Hosts...)
	}
	if ingress.Spec.DefaultBackend != nil {
		hosts.Insert("")
	}
	for _, host := range sets.List(hosts) {
		if c.policy.allowsHost(host) {
			continue
		}
		what := "the host " + host + " is not allowed in this namespace"
		if host == "" {
			what = "a rule with no host, or a default backend, would receive the traffic for every host"
		}
		c.violations = append(c.violations, fmt.Sprintf("%s: an admin can add %s to the namespace's annotation %s", what, cmp.Or(host, "*"), seedbed.AllowHostsAnnotation))
	}
}

// UntrustedMessage says that a spoke does not let a namespace create the given kinds, and how the spoke's admin can allow that.
func UntrustedMessage(namespace string, kinds []string) string {
	return fmt.Sprintf("the spoke does not trust namespace %s to create a %s: the spoke's admin can add the namespace to applications.trustedNamespaces in the seedlet's chart",
		namespace, strings.Join(kinds, " or "))
}

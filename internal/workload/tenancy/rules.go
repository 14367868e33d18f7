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
	"k8s.io/apimachinery/pkg/util/sets"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Subject is something that a workload would put on a spoke.
type Subject struct {
	// Where says which part of the spec it is, or comes from.
	Where  string
	Object client.Object
}

// PodSubject returns one for a Pod's template.
func PodSubject(where string, template *corev1.PodTemplateSpec) Subject {
	return Subject{where, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}}
}

// Check names each field that the terms refuse, with the rule and the grant. Tolerations
// depend on the datacenter, and a spoke's own objects on the spoke, so those are checked later.
func (t *Policy) Check(subjects []Subject) error {
	var refusals []string
	for _, subject := range subjects {
		c := checker{terms: t}
		switch obj := subject.Object.(type) {
		case *corev1.Pod:
			c.pod(obj)
		case *corev1.PersistentVolumeClaim:
			c.claim("spec", &obj.Spec)
		case *corev1.Service:
			c.refuse(len(obj.Spec.ExternalIPs) > 0, ExternalIPs, "spec.externalIPs would take over others' traffic")
			c.refuse(obj.Spec.LoadBalancerIP != "", ExternalIPs, "spec.loadBalancerIP would take an address of the spoke's")
		case *corev1.Secret:
			c.refuse(obj.Type == corev1.SecretTypeServiceAccountToken, TokenSecrets, "its type would have the spoke fill it with an account's token")
		case *networkingv1.Ingress:
			c.ingress(obj)
		}
		for _, refusal := range c.refusals {
			refusals = append(refusals, subject.Where+": "+refusal)
		}
	}
	if len(refusals) == 0 {
		return nil
	}
	return errors.New(strings.Join(refusals, "; "))
}

type checker struct {
	terms    *Policy
	refusals []string
}

func (c *checker) refuse(asked bool, grant Grant, rule string) {
	if asked && !c.terms.Allows(grant) {
		c.refusals = append(c.refusals, rule+": "+grant.Remedy())
	}
}

func (c *checker) pod(pod *corev1.Pod) {
	if violation := Violation(c.terms.Level, pod); violation != "" {
		enough := psa.LevelBaseline
		if Violation(psa.LevelVersion{Level: enough, Version: c.terms.Level.Version}, pod) != "" {
			enough = psa.LevelPrivileged
		}
		c.refusals = append(c.refusals, fmt.Sprintf("%s: %s; it needs %s", violation, LevelRemedy, enough))
	}
	spec := &pod.Spec
	c.refuse(spec.NodeName != "", NodeName, "spec.nodeName would get past the datacenter and its nodes' taints")
	c.refuse(strings.HasPrefix(spec.PriorityClassName, "system-"), SystemPriority, "spec.priorityClassName would let it evict others")
	c.refuse(len(spec.ResourceClaims) > 0, ResourceClaims, "spec.resourceClaims would take devices that no quota counts")
	for i, volume := range spec.Volumes {
		c.refuse(c.terms.Level.Level == psa.LevelBaseline && fromNetwork(volume.VolumeSource), NetworkVolumes,
			fmt.Sprintf("spec.volumes[%d] would have its node reach storage that the NetworkPolicy keeps the Pod from", i))
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			c.claim(fmt.Sprintf("spec.volumes[%d].ephemeral.volumeClaimTemplate.spec", i), &volume.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

// fromNetwork is true of NFS, iSCSI, cloud disks and the like, which baseline allows. Restricted forbids them by
// itself, and privileged allows the node's network anyway. A CSI driver takes inline volumes only if its admin says so.
func fromNetwork(source corev1.VolumeSource) bool {
	source.ConfigMap, source.Secret, source.Projected, source.DownwardAPI, source.EmptyDir, source.HostPath = nil, nil, nil, nil, nil, nil
	source.PersistentVolumeClaim, source.Ephemeral, source.CSI, source.Image = nil, nil, nil, nil
	return source != corev1.VolumeSource{}
}

func (c *checker) claim(path string, spec *corev1.PersistentVolumeClaimSpec) {
	const rule = " would reach data that the spoke already has"
	c.refuse(spec.VolumeName != "", VolumeName, path+".volumeName"+rule)
	c.refuse(spec.Selector != nil, VolumeName, path+".selector"+rule)
	c.refuse(spec.DataSource != nil || spec.DataSourceRef != nil, VolumeName, path+".dataSource"+rule)
}

func (c *checker) ingress(ingress *networkingv1.Ingress) {
	for _, key := range slices.Sorted(maps.Keys(ingress.Annotations)) {
		// These hold raw configuration, further hosts, or a Secret of any namespace.
		name := strings.ToLower(key)
		c.refuse(strings.Contains(name, "snippet") || strings.Contains(name, "server-alias") || strings.HasSuffix(name, "secret"),
			IngressSnippets, "the annotation "+key+" would configure the ingress controller")
	}
	hosts := sets.New[string]()
	for _, rule := range ingress.Spec.Rules {
		hosts.Insert(rule.Host)
	}
	for _, tls := range ingress.Spec.TLS {
		hosts.Insert(tls.Hosts...)
	}
	if ingress.Spec.DefaultBackend != nil {
		hosts.Insert("")
	}
	for _, host := range sets.List(hosts) {
		if c.terms.allowsHost(host) {
			continue
		}
		what := "the host " + host + " is not this namespace's"
		if host == "" {
			what = "a rule with no host, or a default backend, would take every host"
		}
		c.refusals = append(c.refusals, fmt.Sprintf("%s: an admin can add %s to the namespace's annotation %s", what, cmp.Or(host, "*"), seedbed.AllowHostsAnnotation))
	}
}

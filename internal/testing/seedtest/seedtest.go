// Package seedtest builds Seeds, nodes and quotas for unit tests.
package seedtest

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/capacity"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

// Amounts parses a list of resources, such as "cpu=500m memory=1Gi".
func Amounts(list string) seedbed.Amounts {
	quantities := corev1.ResourceList{}
	for entry := range strings.FieldsSeq(list) {
		name, quantity, _ := strings.Cut(entry, "=")
		quantities[corev1.ResourceName(name)] = resource.MustParse(quantity)
	}
	return resources.Of(quantities)
}

// Node returns a ready node with the given allocatable resources. It allows 100 Pods, unless allocatable sets "pods".
func Node(name, allocatable string, labels map[string]string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status: corev1.NodeStatus{
			Allocatable: resources.List(Amounts("pods=100 " + allocatable)),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// New returns a healthy Seed whose spec is given in YAML, and whose status reports the given nodes.
func New(name, spec string, nodes ...corev1.Node) *seedbed.Seed {
	seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *sandboxtest.Decode[seedbed.SeedSpec](spec)}
	seed.Status.Capabilities.Kinds = []string{"Sandbox"}
	seed.Status.Conditions = map[seedbed.SeedConditionType]seedbed.SeedCondition{}
	for _, conditionType := range seedstatus.ConditionTypes {
		seed.Status.Conditions[conditionType] = seedbed.SeedCondition{Status: metav1.ConditionTrue}
	}
	spoke := capacity.Spoke{Nodes: nodes, Datacenters: map[string]seedbed.PodSettings{}}
	for name, datacenter := range seed.Spec.EffectiveDatacenters() {
		spoke.Datacenters[name] = datacenter.PodSettings
	}
	seed.Status.Nodes = capacity.Survey(spoke)
	return seed
}

// Quota returns a FleetQuota named "cap", whose spec is given in YAML.
func Quota(namespace, spec string) *seedbed.FleetQuota {
	return &seedbed.FleetQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cap"}, Spec: *sandboxtest.Decode[seedbed.FleetQuotaSpec](spec)}
}

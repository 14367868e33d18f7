// Package capacity summarizes a spoke's nodes in a report, and computes the free capacity of datacenters that share nodes. It
// makes no API calls. controllers/spoke/heartbeat publishes the report, and hub/scheduler reads it.
package capacity

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
)

// Spoke holds the objects of a spoke that Survey summarizes.
type Spoke struct {
	Datacenters map[string]seedbed.PodSettings
	Nodes       []corev1.Node
	// Pods are the Pods that have not finished.
	Pods            []corev1.Pod
	RuntimeClasses  []nodev1.RuntimeClass
	StorageClasses  []storagev1.StorageClass
	PriorityClasses []schedulingv1.PriorityClass
	Sidecars        map[string]seedbed.Amounts
}

// Survey returns the node report that the seedlet publishes.
func Survey(spoke Spoke) *seedbed.NodeReport {
	report := &seedbed.NodeReport{Groups: groupNodes(spoke), Sidecars: spoke.Sidecars, RuntimeClasses: map[string]seedbed.Amounts{}}
	for _, class := range spoke.RuntimeClasses {
		report.RuntimeClasses[class.Name] = resources.Of(ptr.Deref(class.Overhead, nodev1.Overhead{}).PodFixed)
		// gVisor's own guide names the handler runsc, and GKE names it gvisor.
		if strings.Contains(class.Handler, "runsc") || strings.Contains(class.Handler, "gvisor") {
			report.GVisorClasses = append(report.GVisorClasses, class.Name)
		}
	}
	for _, class := range spoke.StorageClasses {
		report.StorageClasses = append(report.StorageClasses, class.Name)
		report.DefaultStorage = report.DefaultStorage || class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
			class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true"
	}
	return Bound(report)
}

// load is what the Pods on one node request, split into the fleet's Pods and the other Pods that a new Pod would not preempt.
type load struct{ ours, others seedbed.Amounts }

// preemptsBelow returns the priority below which a Pod that names no PriorityClass preempts other Pods. Placeholder Pods, which keep
// an autoscaler's nodes ready for use, have such a priority.
func preemptsBelow(classes []schedulingv1.PriorityClass) int32 {
	defaults := slices.DeleteFunc(slices.Clone(classes), func(class schedulingv1.PriorityClass) bool { return !class.GlobalDefault })
	if len(defaults) == 0 {
		return 0
	}
	// If several classes are the default, an API server uses the one with the lowest value.
	class := slices.MinFunc(defaults, func(a, b schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) })
	if ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority) == corev1.PreemptNever {
		return math.MinInt32
	}
	return class.Value
}

func loads(pods []corev1.Pod, preemptedBelow int32) map[string]load {
	byNode := map[string]load{}
	for i := range pods {
		pod := &pods[i]
		l := byNode[pod.Spec.NodeName]
		if pod.Labels[seedbed.BindingIDLabel] != "" {
			l.ours = resources.Sum(l.ours, resources.OfPod(pod))
		} else if ptr.Deref(pod.Spec.Priority, 0) >= preemptedBelow {
			l.others = resources.Sum(l.others, resources.OfPod(pod))
		}
		byNode[pod.Spec.NodeName] = l
	}
	return byNode
}

// groupNodes groups the nodes by the set of datacenters that they belong to.
func groupNodes(spoke Spoke) (sorted []seedbed.NodeGroup) {
	byNode, groups := loads(spoke.Pods, preemptsBelow(spoke.PriorityClasses)), map[string]*seedbed.NodeGroup{}
	labelled := map[string][]labelledNode{}
	for i := range spoke.Nodes {
		node := &spoke.Nodes[i]
		selecting, using := datacentersOf(node, spoke.Datacenters)
		l, schedulable := byNode[node.Name], len(using) > 0
		if !schedulable {
			using = selecting
		}
		if len(using) == 0 || (!schedulable && len(l.ours) == 0) {
			continue
		}
		key := strings.Join(using, " ")
		if groups[key] == nil {
			groups[key] = &seedbed.NodeGroup{Datacenters: using, Allocatable: seedbed.Amounts{}, Others: seedbed.Amounts{}, Ours: seedbed.Amounts{}}
		}
		resources.Add(groups[key].Ours, l.ours, 1)
		if schedulable {
			labelled[key] = append(labelled[key], addNode(groups[key], node, l, spoke.RuntimeClasses))
		} else {
			// The node accepts no new Pods, but the hub still counts the fleet's Pods on it. Add just enough capacity to cover
			// these Pods, or the hub would charge them to the other nodes.
			resources.Add(groups[key].Allocatable, l.ours, 1)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		groups[key].Labels = describeLabels(labelled[key])
		sorted = append(sorted, *groups[key])
	}
	return sorted
}

// datacentersOf returns the datacenters that select the node, and the subset whose new Pods the node would accept.
func datacentersOf(node *corev1.Node, datacenters map[string]seedbed.PodSettings) (selecting, using []string) {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	for _, name := range slices.Sorted(maps.Keys(datacenters)) {
		if !selects(datacenters[name].NodeSelector, node) {
			continue
		}
		selecting = append(selecting, name)
		_, untolerated := corehelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, datacenters[name].Tolerations,
			func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
		if ready && !node.Spec.Unschedulable && !untolerated {
			using = append(using, name)
		}
	}
	return selecting, using
}

func selects(selector map[string]string, node *corev1.Node) bool {
	return labels.SelectorFromValidatedSet(selector).Matches(labels.Set(node.Labels))
}

func addNode(group *seedbed.NodeGroup, node *corev1.Node, l load, classes []nodev1.RuntimeClass) labelledNode {
	allocatable := resources.Of(node.Status.Allocatable)
	capacity := resources.Excess(allocatable, l.others)
	group.Nodes++
	resources.Add(group.Allocatable, allocatable, 1)
	resources.Add(group.Others, resources.Excess(allocatable, capacity), 1)

	free := resources.Excess(capacity, l.ours)
	group.Largest = append(group.Largest, capacity)
	if free[corev1.ResourcePods] > 0 {
		group.LargestFree = append(group.LargestFree, free)
	}
	for _, class := range classes {
		if !slices.Contains(group.RuntimeClasses, class.Name) && selects(ptr.Deref(class.Scheduling, nodev1.Scheduling{}).NodeSelector, node) {
			group.RuntimeClasses = append(group.RuntimeClasses, class.Name)
		}
	}
	nameLabel := labels.Set{nodematch.NameKey: nodematch.NameValue(node.Name)}
	return labelledNode{labels: labels.Merge(node.Labels, nameLabel), capacity: capacity, free: free}
}

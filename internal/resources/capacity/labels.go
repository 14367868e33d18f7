package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/nodematch"
)

// Bounds on what a report says of node labels. What is past them counts as unknown, and not as absent.
const (
	// maxNodeSets and maxVaryingLabels apply to each group.
	maxNodeSets      = 32
	maxVaryingLabels = 24
	// maxLabelBytes applies to the whole report.
	maxLabelBytes = 96 << 10
)

// labelledNode is one node that takes new Pods.
type labelledNode struct {
	labels map[string]string
	// room is what it has with none of the fleet's Pods, and free what it has now.
	room, free seedbed.Amounts
}

func labelsOf(node *corev1.Node) map[string]string {
	return labels.Merge(node.Labels, labels.Set{nodematch.NameKey: nodematch.NameValue(node.Name)})
}

// describeLabels sorts a group's nodes into sets by their labels. It takes the labels with
// the fewest values first, and leaves out each that would make too many sets.
func describeLabels(nodes []labelledNode) *seedbed.NodeLabels {
	if len(nodes) == 0 {
		return nil
	}
	described := &seedbed.NodeLabels{Common: map[string]string{}}
	carriers := map[string]map[string]int{} // by key and value
	for _, node := range nodes {
		for key, value := range node.labels {
			if carriers[key] == nil {
				carriers[key] = map[string]int{}
			}
			carriers[key][value]++
		}
	}
	var varying []string
	setOf, sets := make([]int, len(nodes)), 1
	for _, key := range slices.SortedFunc(maps.Keys(carriers), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(carriers[a]), len(carriers[b])), cmp.Compare(a, b))
	}) {
		if value := nodes[0].labels[key]; carriers[key][value] == len(nodes) {
			described.Common[key] = value
		} else if finer, count := divide(nodes, setOf, key); count <= maxNodeSets && len(varying) < maxVaryingLabels {
			setOf, sets, varying = finer, count, append(varying, key)
		} else {
			described.Unlisted = append(described.Unlisted, key)
		}
	}
	described.Sets = make([]seedbed.NodeSet, sets)
	for i, node := range nodes {
		addToSet(&described.Sets[setOf[i]], node, varying)
	}
	slices.SortFunc(described.Sets, func(a, b seedbed.NodeSet) int {
		return cmp.Compare(labels.Set(a.Labels).String(), labels.Set(b.Labels).String())
	})
	return described
}

// divide splits the sets further by one label. It returns the new set of each node, and the number of sets.
func divide(nodes []labelledNode, setOf []int, key string) (finer []int, count int) {
	type part struct {
		set   int
		value string
		has   bool
	}
	numbers := map[part]int{}
	for i, node := range nodes {
		value, has := node.labels[key]
		at := part{set: setOf[i], value: value, has: has}
		if _, known := numbers[at]; !known {
			numbers[at] = len(numbers)
		}
		finer = append(finer, numbers[at])
	}
	return finer, len(numbers)
}

func addToSet(set *seedbed.NodeSet, node labelledNode, varying []string) {
	if set.Labels == nil {
		set.Labels = map[string]string{}
		for _, key := range varying {
			if value, has := node.labels[key]; has {
				set.Labels[key] = value
			}
		}
	}
	set.Largest = resources.Max(set.Largest, node.room)
	if node.free[corev1.ResourcePods] > 0 {
		set.LargestFree = resources.Max(set.LargestFree, node.free)
	}
}

// boundLabels returns a group's labels whole, or nil if they are past the bounds, and takes their size from what is left of the report's.
func boundLabels(described *seedbed.NodeLabels, bytesLeft *int) *seedbed.NodeLabels {
	if described == nil || len(described.Sets) > maxNodeSets {
		return nil
	}
	const punctuation, amountSize = 6, 24 // of an entry in JSON
	size := 0
	count := func(all map[string]string) {
		for key, value := range all {
			size += len(key) + len(value) + punctuation
		}
	}
	bounded := &seedbed.NodeLabels{Common: described.Common, Unlisted: slices.Sorted(slices.Values(described.Unlisted))}
	count(described.Common)
	for _, key := range described.Unlisted {
		size += len(key) + punctuation
	}
	for _, set := range described.Sets {
		set.Largest, set.LargestFree = boundAmounts(set.Largest), boundAmounts(set.LargestFree)
		count(set.Labels)
		for name := range resources.Max(set.Largest, set.LargestFree) {
			size += 2 * (len(name) + amountSize)
		}
		bounded.Sets = append(bounded.Sets, set)
	}
	if size > *bytesLeft {
		return nil
	}
	*bytesLeft -= size
	return bounded
}

package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// These constants limit what a report says about node labels. Labels beyond a limit are treated as unknown, not as absent.
const (
	// maxNodeSets and maxVaryingLabels apply to each group.
	maxNodeSets      = 32
	maxVaryingLabels = 24
	// maxLabelBytes applies to the whole report.
	maxLabelBytes = 96 << 10
)

// labelledNode is one node that accepts new Pods.
type labelledNode struct {
	labels map[string]string
	// capacity is what the node would have free without the fleet's Pods, and free is what it has free now.
	capacity, free seedbed.Amounts
}

// describeLabels partitions a group's nodes into sets with the same labels. It considers the labels with the fewest values first,
// and omits each label that would produce too many sets.
func describeLabels(nodes []labelledNode) *seedbed.NodeLabels {
	if len(nodes) == 0 {
		return nil
	}
	described := &seedbed.NodeLabels{Common: map[string]string{}}
	nodeCounts := map[string]map[string]int{} // The keys are the label's key and then its value.
	for _, node := range nodes {
		for key, value := range node.labels {
			if nodeCounts[key] == nil {
				nodeCounts[key] = map[string]int{}
			}
			nodeCounts[key][value]++
		}
	}
	var varying []string
	setOf, sets := make([]int, len(nodes)), 1
	for _, key := range slices.SortedFunc(maps.Keys(nodeCounts), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(nodeCounts[a]), len(nodeCounts[b])), cmp.Compare(a, b))
	}) {
		if value := nodes[0].labels[key]; nodeCounts[key][value] == len(nodes) {
			described.Common[key] = value
		} else if finer, count := splitSets(nodes, setOf, key); count <= maxNodeSets && len(varying) < maxVaryingLabels {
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

// splitSets splits the sets further by the value of one label. It returns the new set of each node, and the number of sets.
func splitSets(nodes []labelledNode, setOf []int, key string) (finer []int, count int) {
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
	set.Largest = resources.Max(set.Largest, node.capacity)
	if node.free[corev1.ResourcePods] > 0 {
		set.LargestFree = resources.Max(set.LargestFree, node.free)
	}
}

// boundLabels returns all of a group's labels, or nil if they exceed a limit. It subtracts their estimated size from bytesLeft,
// which is shared by the whole report.
func boundLabels(described *seedbed.NodeLabels, bytesLeft *int) *seedbed.NodeLabels {
	if described == nil || len(described.Sets) > maxNodeSets {
		return nil
	}
	const punctuation, amountSize = 6, 24 // These estimate the bytes that an entry takes in JSON.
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

package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// These constants limit the size of a node report. Anything beyond a limit is treated as if it did not exist.
const (
	maxGroups    = 32
	maxShapes    = 4
	maxResources = 24
	maxNames     = 64
	maxName      = 128
)

// Bound returns a node report in canonical form, and limits its size and its amounts so that it is safe to store and to sum.
func Bound(report *seedbed.NodeReport) *seedbed.NodeReport {
	if report == nil {
		return nil
	}
	bounded := &seedbed.NodeReport{
		RuntimeClasses: boundMap(report.RuntimeClasses), GVisorClasses: boundNames(report.GVisorClasses), Sidecars: boundMap(report.Sidecars),
		StorageClasses: boundNames(report.StorageClasses), DefaultStorage: report.DefaultStorage,
	}
	labelBytes := maxLabelBytes
	for _, group := range first(report.Groups, maxGroups) {
		bounded.Groups = append(bounded.Groups, seedbed.NodeGroup{
			Datacenters: append([]string{}, boundNames(group.Datacenters)...), RuntimeClasses: boundNames(group.RuntimeClasses),
			Nodes: max(group.Nodes, 0), Allocatable: boundAmounts(group.Allocatable), Others: boundAmounts(group.Others), Ours: boundAmounts(group.Ours),
			Largest: largestShapes(group.Largest), LargestFree: largestShapes(group.LargestFree), Labels: boundLabels(group.Labels, &labelBytes),
		})
	}
	return bounded
}

// largestShapes returns at most maxShapes node shapes, such that a Pod which fits one of the nodes also fits one of the shapes.
func largestShapes(nodes []seedbed.Amounts) (shapes []seedbed.Amounts) {
	nodes = slices.Clone(nodes)
	for i := range nodes {
		nodes[i] = boundAmounts(nodes[i])
	}
	slices.SortFunc(nodes, largerFirst)
	for _, node := range nodes {
		switch {
		case slices.ContainsFunc(shapes, func(shape seedbed.Amounts) bool { return resources.Fits(node, shape) }):
		case len(shapes) < maxShapes:
			shapes = append(shapes, node)
		default:
			shapes[maxShapes-1] = boundAmounts(resources.Max(shapes[maxShapes-1], node))
		}
	}
	return shapes
}

func largerFirst(a, b seedbed.Amounts) int {
	if order := cmp.Or(cmp.Compare(b[corev1.ResourceCPU], a[corev1.ResourceCPU]), cmp.Compare(b[corev1.ResourceMemory], a[corev1.ResourceMemory])); order != 0 || maps.Equal(a, b) {
		return order
	}
	for _, name := range resources.Names(resources.Max(a, b)) {
		if order := cmp.Compare(b[name], a[name]); order != 0 {
			return order
		}
	}
	return 0
}

func boundAmounts(a seedbed.Amounts) seedbed.Amounts {
	bounded, extended := seedbed.Amounts{}, 0
	for _, name := range resources.Names(a) {
		if a[name] <= 0 || len(name) > maxName || name == resources.Workloads {
			continue
		}
		if !resources.Native(name) {
			if extended++; extended > maxResources {
				continue
			}
		}
		bounded[name] = min(a[name], resources.Limit)
	}
	return bounded
}

func boundNames(names []string) []string {
	sorted := slices.Compact(slices.Sorted(slices.Values(names)))
	return first(slices.DeleteFunc(sorted, func(name string) bool { return len(name) > maxName }), maxNames)
}

func boundMap(m map[string]seedbed.Amounts) map[string]seedbed.Amounts {
	bounded := map[string]seedbed.Amounts{}
	for _, name := range boundNames(slices.Collect(maps.Keys(m))) {
		bounded[name] = boundAmounts(m[name])
	}
	return bounded
}

func first[T any](all []T, n int) []T { return all[:min(len(all), n)] }

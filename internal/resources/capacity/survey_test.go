package capacity_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	"pgregory.net/rapid"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/resources/capacity"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
)

var of = seedtest.Amounts

func pod(node, requests string, ours bool) corev1.Pod {
	p := corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: resources.List(of(requests))}}}}}
	if ours {
		p.Labels = map[string]string{seedbed.BindingIDLabel: "id"}
	}
	return p
}

func TestASurveyCountsEachNodeOnce(t *testing.T) {
	gpu := map[string]string{"pool": "gpu"}
	report := capacity.Survey(capacity.Spoke{
		Datacenters: map[string]seedbed.PodSettings{"all": {}, "gpu": {NodeSelector: gpu}},
		Nodes:       []corev1.Node{seedtest.Node("a", "cpu=4", nil), seedtest.Node("b", "cpu=4", nil), seedtest.Node("g", "cpu=8 nvidia.com/gpu=2", gpu)},
		Pods:        []corev1.Pod{pod("a", "cpu=1", false), pod("b", "cpu=3", true), pod("g", "nvidia.com/gpu=1", false)},
		RuntimeClasses: []nodev1.RuntimeClass{
			*sandboxtest.Decode[nodev1.RuntimeClass](`{metadata: {name: kata}, overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {pool: gpu}}}`),
		},
		StorageClasses: []storagev1.StorageClass{
			*sandboxtest.Decode[storagev1.StorageClass](`metadata: {name: ssd, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}`),
		},
	})
	for i := range report.Groups {
		report.Groups[i].Labels = nil // Labels have their own test.
	}
	gpuLeft := []seedbed.Amounts{of("cpu=8 nvidia.com/gpu=1 pods=99")}
	NewWithT(t).Expect(report).To(Equal(&seedbed.NodeReport{
		Groups: []seedbed.NodeGroup{{
			Datacenters: []string{"all"}, Nodes: 2, Allocatable: of("cpu=8 pods=200"), Others: of("cpu=1 pods=1"), Ours: of("cpu=3 pods=1"),
			Largest: []seedbed.Amounts{of("cpu=4 pods=100")}, LargestFree: []seedbed.Amounts{of("cpu=3 pods=99")},
		}, {
			Datacenters: []string{"all", "gpu"}, Nodes: 1, Allocatable: of("cpu=8 nvidia.com/gpu=2 pods=100"), Others: of("nvidia.com/gpu=1 pods=1"), Ours: seedbed.Amounts{},
			Largest: gpuLeft, LargestFree: gpuLeft, RuntimeClasses: []string{"kata"},
		}},
		RuntimeClasses: map[string]seedbed.Amounts{"kata": of("cpu=250m")}, Sidecars: map[string]seedbed.Amounts{},
		StorageClasses: []string{"ssd"}, DefaultStorage: true,
	}))
}

func TestUnschedulableNodeAddsNoFreeCapacity(t *testing.T) {
	taint := func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}} }
	survey := func(settings seedbed.PodSettings, change func(*corev1.Node)) seedbed.Amounts {
		node := seedtest.Node("a", "cpu=4", nil)
		change(&node)
		return capacity.Survey(capacity.Spoke{
			Datacenters: map[string]seedbed.PodSettings{"all": settings}, Nodes: []corev1.Node{node}, Pods: []corev1.Pod{pod("a", "cpu=1", true)},
		}).Groups[0].Allocatable
	}
	g := NewWithT(t)
	for _, change := range []func(*corev1.Node){taint, func(n *corev1.Node) { n.Spec.Unschedulable = true }, func(n *corev1.Node) { n.Status.Conditions = nil }} {
		g.Expect(survey(seedbed.PodSettings{}, change)).To(Equal(of("cpu=1 pods=1")))
	}
	g.Expect(survey(seedbed.PodSettings{Tolerations: []corev1.Toleration{{Key: "k"}}}, taint)).To(Equal(of("cpu=4 pods=100")))
}

func TestABoundedReportRulesOutNoPodThatFitsANode(t *testing.T) {
	shape := rapid.MapOf(rapid.SampledFrom([]corev1.ResourceName{"cpu", "memory", "a.io/gpu"}), rapid.Int64Range(1, 9))
	rapid.Check(t, func(t *rapid.T) {
		g, nodes := NewWithT(t), []seedbed.Amounts{}
		for _, node := range rapid.SliceOfN(shape, 1, 30).Draw(t, "nodes") {
			nodes = append(nodes, node)
		}
		bounded := capacity.Bound(&seedbed.NodeReport{Groups: []seedbed.NodeGroup{{Largest: nodes}}})
		shapes := bounded.Groups[0].Largest
		g.Expect(len(shapes)).To(BeNumerically("<=", 4))
		for _, node := range nodes {
			g.Expect(shapes).To(ContainElement(Satisfy(func(shape seedbed.Amounts) bool { return resources.Fits(node, shape) })))
		}
		// The order in which a cache lists the nodes must not change the report, or it would cause a write.
		shuffled := &seedbed.NodeReport{Groups: []seedbed.NodeGroup{{Largest: rapid.Permutation(nodes).Draw(t, "order")}}}
		g.Expect(capacity.Bound(shuffled)).To(Equal(bounded))
	})
}

func TestOversizedReportIsBounded(t *testing.T) {
	g, oversized := NewWithT(t), &seedbed.NodeReport{}
	for i := range 1000 {
		oversized.StorageClasses = append(oversized.StorageClasses, fmt.Sprint(i))
		oversized.Groups = append(oversized.Groups, seedbed.NodeGroup{Allocatable: seedbed.Amounts{"cpu": math.MaxInt64}, Others: seedbed.Amounts{"cpu": -1}})
	}
	bounded := capacity.Bound(oversized)
	g.Expect(bounded.StorageClasses).To(HaveLen(64))
	g.Expect(bounded.Groups).To(And(HaveLen(32), HaveEach(And(HaveField("Allocatable", seedbed.Amounts{"cpu": resources.Limit}), HaveField("Others", BeEmpty())))))
}

func TestASurveyListsTheLabelsWithFewValuesAndNamesTheRest(t *testing.T) {
	var nodes []corev1.Node
	for i := range 100 {
		name := fmt.Sprint("node-", i)
		nodes = append(nodes, seedtest.Node(name, fmt.Sprint("cpu=", 1+i), map[string]string{"os": "linux", "zone": fmt.Sprint(i % 2), "host": name}))
	}
	set := func(zone, largest string) seedbed.NodeSet {
		return seedbed.NodeSet{Labels: map[string]string{"zone": zone}, Largest: of(largest), LargestFree: of(largest)}
	}
	g, report := NewWithT(t), seedtest.New("east", "", nodes...).Status.Nodes
	g.Expect(report.Groups[0].Labels).To(Equal(&seedbed.NodeLabels{
		Common: map[string]string{"os": "linux"}, Unlisted: []string{"host", "metadata.name"},
		Sets: []seedbed.NodeSet{set("0", "cpu=99 pods=100"), set("1", "cpu=100 pods=100")},
	}))

	report.Groups[0].Labels.Common["huge"] = strings.Repeat("a", 1<<20)
	g.Expect(capacity.Bound(report).Groups[0].Labels).To(BeNil(), "labels that are too large count as unknown")
}

package scheduler

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func TestEachRejectionIsExplained(t *testing.T) {
	fail := func(conditionType seedbed.SeedConditionType) func(*seedbed.Seed, *Request) {
		return func(s *seedbed.Seed, _ *Request) {
			s.Status.Conditions[conditionType] = seedbed.SeedCondition{Status: metav1.ConditionFalse}
		}
	}
	for want, c := range map[string]struct {
		spec, demand, used string
		change             func(*seedbed.Seed, *Request)
	}{
		"does not match the seed selector":                     {change: func(_ *seedbed.Seed, r *Request) { r.Placement, _ = r.Placement.WithSelector("region=eu") }},
		"does not match the PlacementPolicy":                   {spec: `country: US`, change: func(_ *seedbed.Seed, r *Request) { r.withPolicy(`required: {matchLabels: {seedbed.dev/country: DE}}`) }},
		"has a malformed nodeSelector or namespaceSelector":    {spec: `datacenters: {default: {namespaceSelector: {matchExpressions: [{key: a, operator: Near}]}}}`},
		"has a namespaceSelector that excludes this namespace": {spec: `datacenters: {default: {namespaceSelector: {matchLabels: {a: b}}}}`},
		"is being deleted":                                     {change: func(s *seedbed.Seed, _ *Request) { s.DeletionTimestamp = new(metav1.Now()) }},
		"is paused": {change: func(s *seedbed.Seed, _ *Request) {
			s.Annotations = map[string]string{seedbed.SkipReconcilingAnnotation: ""}
		}},
		"is unreachable":                                     {change: fail(seedbed.SeedReachable)},
		"is not healthy":                                     {change: fail(seedbed.SeedResourcesReconciled)},
		"is cordoned":                                        {spec: `unschedulable: true`},
		"has already been tried":                             {change: func(_ *seedbed.Seed, r *Request) { r.Avoid = []string{"east/default"} }},
		"has an untolerated taint":                           {spec: `taints: [{key: k, value: v, effect: NoSchedule}]`, change: func(_ *seedbed.Seed, r *Request) { r.withPolicy(`tolerations: [{key: k, value: other}]`) }},
		"does not support this kind of workload":             {change: func(_ *seedbed.Seed, r *Request) { r.Kind = "Other" }},
		"cannot freeze Pods to keep spec.persistentContents": {change: func(_ *seedbed.Seed, r *Request) { r.Freeze = true }},
		"lacks the sidecar csi of spec.runtimes":             {change: func(_ *seedbed.Seed, r *Request) { r.Runtimes = []string{"csi"} }},
		"lacks RuntimeClass gvisor":                          {change: func(_ *seedbed.Seed, r *Request) { r.RuntimeClasses = []string{"gvisor"} }},
		"lacks StorageClass ssd":                             {change: func(_ *seedbed.Seed, r *Request) { r.StorageClasses = []string{"ssd"} }},
		"lacks a default StorageClass":                       {change: func(_ *seedbed.Seed, r *Request) { r.StorageClasses = []string{workload.DefaultStorageClass} }},
		"has a maxWorkloads of 0":                            {spec: `datacenters: {default: {maxWorkloads: 0}}`},
		"has no ready node":                                  {spec: `datacenters: {default: {nodeSelector: {pool: none}}}`},
		"lacks nvidia.com/gpu":                               {demand: "nvidia.com/gpu=1"},
		"has insufficient total cpu":                         {demand: "cpu=9"},
		"has no node that is big enough":                     {demand: "cpu=5"},
		"has reached maxWorkloads":                           {spec: `datacenters: {default: {maxWorkloads: 1}}`, used: "cpu=1"},
		"has insufficient free cpu":                          {demand: "cpu=2", used: "cpu=6001m"},
		"has no node with enough free resources": {demand: "cpu=2", change: func(s *seedbed.Seed, _ *Request) {
			s.Status.Nodes.Groups[0].LargestFree = []seedbed.Amounts{of("cpu=1 pods=9")}
		}},
	} {
		t.Run(want, func(t *testing.T) {
			g, east, r := NewWithT(t), seed("east", c.spec), request(c.demand)
			if c.change != nil {
				c.change(east, r)
			}
			fleet := fleetOf(east)
			if c.used != "" {
				fleet.put("east/default", c.used)
			}
			g.Expect(outcome(r, fleet)).To(Equal("0/1 Seeds are available: 1 " + want))
			g.Expect(Explain(r, fleet)).To(Equal([]Evaluation{{Slot: Slot{"east", "default"}, Verdict: want}}))
		})
	}
}

func TestMessageCountsEachSeedByItsClosestDatacenter(t *testing.T) {
	down := seed("e", "")
	down.Status.Conditions[seedbed.SeedReachable] = seedbed.SeedCondition{Status: metav1.ConditionFalse}
	fleet := fleetOf(down, seed("a", ""), seed("b", `datacenters: {zero: {maxWorkloads: 0}, open: {}}`), seed("c", `unschedulable: true`), seed("d", `unschedulable: true`))
	NewWithT(t).Expect(outcome(request("nvidia.com/gpu=1"), fleet)).To(Equal("0/5 Seeds are available: 2 lack nvidia.com/gpu, 2 are cordoned, 1 is unreachable"))
}

func TestDatacentersThatShareNodesShareCapacity(t *testing.T) {
	g, gpu := NewWithT(t), map[string]string{"pool": "gpu"}
	fleet := fleetOf(seedtest.New("east", `datacenters: {all: {}, gpu: {nodeSelector: {pool: gpu}}}`, seedtest.Node("a", "cpu=4", nil), seedtest.Node("g", "cpu=4", gpu)))
	inGPU := request("cpu=3").withPolicy(`required: {matchLabels: {seedbed.dev/datacenter: gpu}}`)
	g.Expect(outcome(inGPU, fleet.put("east/all", "cpu=5"))).To(Equal("east/gpu"))
	g.Expect(outcome(inGPU, fleet.put("east/all", "cpu=1"))).To(HaveSuffix("insufficient free cpu"))

	whole, datacenters := fleet.Seeds[0].Usage()
	g.Expect(resources.Of(whole.Capacity)).To(Equal(of("cpu=8 pods=200")))
	g.Expect(resources.Of(whole.Free)).To(Equal(of("cpu=2 pods=198")))
	g.Expect(resources.Of(datacenters["gpu"].Free)).To(Equal(of("cpu=2 pods=100")))
}

func TestUndeclaredDatacenterStillUsesCapacity(t *testing.T) {
	g, fleet := NewWithT(t), fleetOf(seed("east", "")).put("east/old", "cpu=7")
	g.Expect(outcome(request("cpu=2"), fleet)).To(HaveSuffix("insufficient free cpu"))
	g.Expect(outcome(request("cpu=1").allocatedIn("east/old", ""), fleet)).To(ContainSubstring("datacenter old is no longer declared"))
}

func TestDeclaredCapacityOverridesTheReport(t *testing.T) {
	g, fleet := NewWithT(t), fleetOf(seedtest.New("east", `datacenters: {auto: {capacity: {cpu: 100}}}`))
	g.Expect(outcome(request("cpu=60 memory=1Ti"), fleet)).To(Equal("east/auto"))
	g.Expect(outcome(request("nvidia.com/gpu=1"), fleet)).To(HaveSuffix("lacks nvidia.com/gpu"))
	g.Expect(outcome(request("cpu=60"), fleet.put("east/auto", "cpu=41"))).To(HaveSuffix("insufficient free cpu"))
}

func TestOverheadUsesCapacityButNotQuota(t *testing.T) {
	g, east, r := NewWithT(t), seed("east", ""), request("cpu=3")
	east.Status.Nodes.RuntimeClasses["kata"], east.Status.Nodes.Groups[0].RuntimeClasses, r.RuntimeClasses = of("cpu=1"), []string{"kata"}, []string{"kata"}
	decision := Decide(r, fleetOf(east))
	g.Expect(decision.Capacity()).To(Equal(of("cpu=4 pods=1 workloads=1")))
	g.Expect(decision.Quota()).To(Equal(of("cpu=3 pods=1 workloads=1")))

	east.Status.Capabilities.Runtimes, east.Status.Nodes.Sidecars["proxy"], r.Runtimes = []string{"proxy"}, of("cpu=1m"), []string{"proxy"}
	g.Expect(outcome(r, fleetOf(east))).To(HaveSuffix("no node that is big enough"))
}

func TestPausedWorkloadNeedsTotalCapacityButNoFreeCapacity(t *testing.T) {
	g, fleet := NewWithT(t), fleetOf(seed("east", "")).put("east/default", "cpu=8")
	small, huge := request("cpu=1"), request("cpu=9")
	small.Paused, huge.Paused = true, true
	g.Expect(Decide(small, fleet)).To(Equal(Decision{Allocation: Allocation{Slot: Slot{"east", "default"}}}))
	g.Expect(outcome(huge, fleet)).To(HaveSuffix("insufficient total cpu"))
}

func TestResumeAndResizeStayInTheirDatacenterAndIgnoreACordon(t *testing.T) {
	g := NewWithT(t)
	fleet := fleetOf(seed("east", `{unschedulable: true, datacenters: {default: {maxWorkloads: 1}}}`), seed("west", "")).put("east/default", "cpu=7")
	g.Expect(outcome(request("cpu=1").allocatedIn("east/default", ""), fleet)).To(Equal("east/default"))
	g.Expect(outcome(request("cpu=2").allocatedIn("east/default", ""), fleet)).To(Equal("Waiting for capacity on Seed east: datacenter default has insufficient free cpu"))
	g.Expect(outcome(request("cpu=3").allocatedIn("east/default", "cpu=2 pods=1"), fleet)).To(Equal("east/default"))
	g.Expect(Decide(request("cpu=4").allocatedIn("east/default", "cpu=2 pods=1"), fleet).Reason).To(Equal(seedbed.ReasonNoRoom))
}

func TestQuotas(t *testing.T) {
	for spec, want := range map[string]string{
		`{hard: {cpu: 5, nvidia.com/gpu: 0}, maxWorkloads: 3, maxPriority: 5}`: "east/default",
		`hard: {cpu: 4999m}`: "allows 4999m cpu, and not enough of that is free",
		`hard: {cpu: 1}`:     "allows 1 cpu in total, but the workload needs 2",
		`hard: {memory: 0}`:  "allows 0 memory in total, but the workload needs 1Gi",
		`maxWorkloads: 2`:    "allows 2 workloads, and not enough of that is free",
		`maxPriority: 4`:     "a priority of at most 4, but the workload has priority 5",
	} {
		r, fleet := request("cpu=2 memory=1Gi"), fleetOf(seed("east", ""))
		r.Priority, fleet.Quota = 5, Quota{FleetQuotas: []*seedbed.FleetQuota{seedtest.Quota("team", ""), seedtest.Quota("team", spec)}, Used: of("cpu=3 workloads=2")}
		NewWithT(t).Expect(outcome(r, fleet)).To(ContainSubstring(want), spec)
	}
}

func TestNoDecisionWhileASeedConnects(t *testing.T) {
	NewWithT(t).Expect(Decide(request(""), &Fleet{Seeds: []*Seed{NewSeed(seed("east", ""), false, nil)}})).To(BeZero())
}

func TestFreeCapacityAccountsForTheNodesThatOtherDatacentersUse(t *testing.T) {
	seed := sandboxtest.Decode[seedbed.Seed](`{spec: {datacenters: {default: {}, gpu: {}}}, status: {nodes: {groups: [
  {datacenters: [default], allocatable: {pods: 32}}, {datacenters: [default, gpu], allocatable: {pods: 32}, ours: {pods: 24}}]}}}`)
	for placed, free := range map[int64]int64{0: 8, 5: 3} {
		s := NewSeed(seed, true, map[string]seedbed.Amounts{"default": {"pods": 24}, "gpu": {"pods": placed}})
		NewWithT(t).Expect(s.datacenter("gpu").free).To(HaveKeyWithValue(corev1.ResourcePods, free))
	}
}

func TestMaxWorkloadsOfZeroIsPermanentEvenWithWorkloadsPlaced(t *testing.T) {
	seed := sandboxtest.Decode[seedbed.Seed](`spec: {datacenters: {default: {maxWorkloads: 0}}}`)
	s := NewSeed(seed, true, map[string]seedbed.Amounts{"default": {resources.Workloads: 1}})
	NewWithT(t).Expect(s.datacenter("default").filterCapacity(new(Request).resourceRequest(nil)).filterCode).To(Equal(maxWorkloadsZero))
}

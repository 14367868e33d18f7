package scheduler

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// requestFor returns the request of a Sandbox with one CPU. fields holds further fields of its Pod spec, in YAML.
func requestFor(fields string) *Request {
	needs, err := workload.Sandboxes.Wrap(sandboxtest.WithTemplate(`spec: {containers: [{name: main, image: busybox, resources: {requests: {cpu: 1}}}], ` + fields + `}`)).Requirements()
	if err != nil {
		panic(err)
	}
	return &Request{Key: "box", Kind: "Sandbox", Namespace: "team", Demand: needs.Demand}
}

func requiring(terms string) string {
	return `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [` + terms + `]}}}`
}

func TestAPodsOwnConstraintsAreMatchedAgainstTheNodes(t *testing.T) {
	east := seedtest.New("east", "",
		seedtest.Node("a", "cpu=4", map[string]string{"os": "linux", "disk": "ssd", "zone": "1"}),
		seedtest.Node("b", "cpu=4", map[string]string{"os": "linux", "zone": "2"}),
		seedtest.Node("tiny", "cpu=500m", map[string]string{"os": "linux", "zone": "3"}))
	for fields, want := range map[string]string{
		`nodeSelector: {os: linux, disk: ssd}`: "east/default",
		`nodeSelector: {disk: hdd}`:            "1 lacks a node that matches the Pod's nodeSelector disk=hdd",
		`nodeSelector: {disk: ssd, zone: "2"}`: "lacks a node that matches",
		`nodeSelector: {zone: "3"}`:            "has no node that is big enough",

		requiring(`{matchExpressions: [{key: zone, operator: Gt, values: ["1"]}, {key: disk, operator: DoesNotExist}]}`):   "east/default",
		requiring(`{matchExpressions: [{key: gpu, operator: Exists}]}, {matchExpressions: [{key: os, operator: Exists}]}`): "east/default",
		requiring(`{matchExpressions: [{key: os, operator: NotIn, values: [linux]}]}`):                                     "node affinity os notin (linux)",
		requiring(`{matchFields: [{key: metadata.name, operator: In, values: [b]}]}`):                                      "east/default",
		requiring(`{matchFields: [{key: metadata.name, operator: In, values: [c]}]}`):                                      "lacks a node that matches",
		requiring(`{matchExpressions: [{key: os, operator: Near}]}`):                                                       "a malformed requirement",
	} {
		g, r := NewWithT(t), requestFor(fields)
		g.Expect(outcome(r, fleetOf(east))).To(ContainSubstring(want), fields)
		if want != "east/default" {
			g.Expect(outcome(r, fleetOf(east))).To(HaveSuffix(Explain(r, fleetOf(east))[0].Verdict), fields)
		}
	}
}

func TestUncertainNodeMatchRanksLastAndRejectsRunningWorkloads(t *testing.T) {
	var many []corev1.Node
	for i := range 100 {
		many = append(many, seedtest.Node(fmt.Sprint("n", i), "cpu=4", map[string]string{"disk": fmt.Sprint("serial-", i)}))
	}
	unlabelled := seed("east", "")
	unlabelled.Status.Nodes.Groups[0].Labels = nil
	for name, east := range map[string]*seedbed.Seed{
		"the datacenter scales from zero": seedtest.New("east", `datacenters: {default: {capacity: {cpu: 100}}}`),
		"the label has too many values":   seedtest.New("east", "", many...),
		"the seedlet reports no labels":   unlabelled,
	} {
		t.Run(name, func(t *testing.T) {
			g, r := NewWithT(t), requestFor(`nodeSelector: {disk: ssd}`)
			west := seedtest.New("west", "", seedtest.Node("a", "cpu=2", map[string]string{"disk": "ssd"}))
			g.Expect(outcome(r, fleetOf(east, west))).To(Equal("west/default"))
			g.Expect(outcome(r, fleetOf(east))).To(Equal("east/default"))
			r.Running = true
			g.Expect(outcome(r, fleetOf(east))).To(ContainSubstring("is not known to have a node that matches"))
		})
	}
}

func TestAutoscaledNodesMatchTheirDatacentersSelector(t *testing.T) {
	g, fleet := NewWithT(t), fleetOf(seedtest.New("east", `datacenters: {auto: {capacity: {cpu: 100}, nodeSelector: {pool: gpu}}}`))
	r := requestFor(requiring(`{matchExpressions: [{key: pool, operator: In, values: [gpu]}]}`))
	r.Running = true
	g.Expect(outcome(r, fleet)).To(Equal("east/auto"))
	g.Expect(outcome(requestFor(requiring(`{matchExpressions: [{key: pool, operator: In, values: [cpu]}]}`)), fleet)).To(ContainSubstring("lacks a node"))
}

func TestAPodWaitsWhileTheNodesThatItMatchesAreFull(t *testing.T) {
	east := seedtest.New("east", "", seedtest.Node("a", "cpu=4", map[string]string{"disk": "ssd"}), seedtest.Node("b", "cpu=4", map[string]string{"disk": "hdd"}))
	east.Status.Nodes.Groups[0].Labels.Sets[1].LargestFree = of("pods=9")
	NewWithT(t).Expect(outcome(requestFor(`nodeSelector: {disk: ssd}`), fleetOf(east))).To(HaveSuffix("has no node with enough free resources"))
}

func TestPodIsPlacedOnlyWhereItsFieldsAreSupported(t *testing.T) {
	g, r := NewWithT(t), requestFor(`hostUsers: false`)
	old, recent := seed("old", ""), seed("recent", "")
	old.Status.Versions.Cluster, recent.Status.Versions.Cluster = "v1.32.4-eks-1", "v1.33.0"
	g.Expect(outcome(r, fleetOf(old))).To(HaveSuffix("lacks the Pod field hostUsers"))
	g.Expect(outcome(r, fleetOf(old, recent).put("recent/default", "cpu=3"))).To(Equal("recent/default"))

	// The Pod fields that a seedlet reports take precedence over the Kubernetes version.
	old.Status.Capabilities.PodFields, recent.Status.Capabilities.PodFields = []string{"hostUsers"}, []string{"resources"}
	g.Expect(outcome(r, fleetOf(old, recent).put("old/default", "cpu=3"))).To(Equal("old/default"))
}

func TestSeedWithRecentStartFailuresRanksLast(t *testing.T) {
	g, r, fleet := NewWithT(t), request("cpu=1"), fleetOf(seed("east", ""), seed("west", "")).put("west/default", "cpu=3")
	r.StartFailures = map[string]int{"east": 1}
	g.Expect(outcome(r, fleet)).To(Equal("west/default"))
	g.Expect(outcome(r, fleet.put("west/default", "cpu=5"))).To(Equal("east/default"))
}

func TestResourceThatAQuotaLimitsMustBeRequested(t *testing.T) {
	for name, c := range map[string]struct {
		fields, quota, held string
		refused             bool
	}{
		"no container requests memory":                          {quota: `hard: {memory: 1Gi}`, refused: true},
		"the limit is zero":                                     {quota: `hard: {memory: 0}`, refused: true},
		"only one container requests cpu":                       {quota: `hard: {cpu: 9}`, fields: `initContainers: [{name: a, image: a}]`, refused: true},
		"a container requests zero cpu":                         {quota: `hard: {cpu: 9}`, fields: `initContainers: [{name: a, image: a, resources: {requests: {cpu: 0}}}]`, refused: true},
		"a limit counts as a request":                           {quota: `hard: {cpu: 9}`, fields: `initContainers: [{name: a, image: a, resources: {limits: {cpu: 1}}}]`},
		"other resources need no request":                       {quota: `hard: {nvidia.com/gpu: 1, ephemeral-storage: 1Gi}`},
		"a workload that runs without a request may be resized": {quota: `hard: {memory: 1Gi}`, held: "cpu=500m pods=1"},
		"an existing request may not be removed":                {quota: `hard: {memory: 1Gi}`, held: "cpu=1 memory=1Gi pods=1", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			r, fleet := requestFor(c.fields), fleetOf(seed("east", ""))
			fleet.Quota.FleetQuotas = []*seedbed.FleetQuota{seedtest.Quota("team", c.quota)}
			if c.held != "" {
				r.allocatedIn("east/default", c.held)
			}
			want := Equal("east/default")
			if c.refused {
				want = ContainSubstring("must request it")
			}
			NewWithT(t).Expect(outcome(r, fleet)).To(want)
		})
	}
}

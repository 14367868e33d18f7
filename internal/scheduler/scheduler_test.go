package scheduler

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/health"
)

func healthy(name string) Candidate {
	seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"region": "eu"}}}
	seed.Status.Capabilities.Kinds = []string{"Sandbox"}
	seed.Status.Conditions = map[seedbed.SeedConditionType]seedbed.SeedCondition{}
	for _, conditionType := range health.ConditionTypes {
		seed.Status.Conditions[conditionType] = seedbed.SeedCondition{Status: metav1.ConditionTrue}
	}
	return Candidate{Seed: seed, Connected: true}
}

func request(key string) Request {
	return Request{Key: key, Kind: "Sandbox", Selector: labels.SelectorFromSet(labels.Set{"region": "eu"})}
}

func TestEachMisfitIsExplained(t *testing.T) {
	fail := func(conditionType seedbed.SeedConditionType) func(*seedbed.Seed) {
		return func(s *seedbed.Seed) {
			s.Status.Conditions[conditionType] = seedbed.SeedCondition{Status: metav1.ConditionFalse}
		}
	}
	only := func(datacenter seedbed.Datacenter) func(*seedbed.Seed) {
		return func(s *seedbed.Seed) { s.Spec.Datacenters = map[string]seedbed.Datacenter{"a": datacenter} }
	}
	for explanation, change := range map[string]func(*seedbed.Seed){
		"does not match the seed selector": only(seedbed.Datacenter{Labels: map[string]string{"region": "us"}}),
		"is closed to this namespace":      only(seedbed.Datacenter{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}}),
		"is at maxWorkloads":               only(seedbed.Datacenter{MaxWorkloads: new(int32(0))}),
		"is being deleted":                 func(s *seedbed.Seed) { s.DeletionTimestamp = new(metav1.Now()) },
		"is paused":                        func(s *seedbed.Seed) { s.Annotations = map[string]string{seedbed.SkipReconcilingAnnotation: ""} },
		"is cordoned":                      func(s *seedbed.Seed) { s.Spec.Unschedulable = true },
		"is tainted":                       func(s *seedbed.Seed) { s.Spec.Taints = []seedbed.Taint{{Key: "k", Effect: "NoSchedule"}} },
		"is unreachable":                   fail(seedbed.SeedReachable),
		"is not healthy":                   fail(seedbed.SeedResourcesReconciled),
		"does not run this kind":           func(s *seedbed.Seed) { s.Status.Capabilities.Kinds = nil },
	} {
		t.Run(explanation, func(t *testing.T) {
			candidate := healthy("a")
			change(candidate.Seed)
			NewWithT(t).Expect(Decide(request("box"), []Candidate{candidate}, NewLoad())).To(Equal(Decision{Explanation: "0/1 seeds fit: 1 " + explanation}))
		})
	}
}

func TestOnlyASeedWithTheCapabilityFits(t *testing.T) {
	g, plain, able, demanding := NewWithT(t), healthy("plain"), healthy("able"), request("box")
	demanding.Freeze, demanding.Runtimes = true, []string{"csi", "proxy"}
	able.Seed.Status.Capabilities.Freeze, able.Seed.Status.Capabilities.Runtimes = true, []string{"csi"}
	g.Expect(Decide(demanding, []Candidate{plain, able}, NewLoad()).Explanation).
		To(Equal("0/2 seeds fit: 1 cannot keep spec.persistentContents, 1 lacks a sidecar of spec.runtimes (csi, proxy)"))

	able.Seed.Status.Capabilities.Runtimes = []string{"csi", "other", "proxy"}
	g.Expect(Decide(demanding, []Candidate{plain, able}, NewLoad()).Seed).To(Equal("able"))
}

func TestTheLeastLoadedWins(t *testing.T) {
	g, load := NewWithT(t), NewLoad()
	busy, idle, avoided := healthy("busy"), healthy("idle"), healthy("avoided")
	idle.Seed.Spec.Datacenters = map[string]seedbed.Datacenter{"used": {}, "free": {}}
	avoided.Seed.Spec.Taints = []seedbed.Taint{{Key: "k", Effect: "PreferNoSchedule"}}
	load.Add(Slot{"busy", "default"}, 2)
	load.Add(Slot{"idle", "used"}, 1)

	g.Expect(Decide(request("box"), []Candidate{busy, idle, avoided}, load).Slot).To(Equal(Slot{"idle", "free"}))
	g.Expect(Decide(request("box"), []Candidate{avoided}, load).Seed).To(Equal("avoided"))
}

func TestTiesUseEverySeedAndIgnoreOrder(t *testing.T) {
	g, a, b, c := NewWithT(t), healthy("a"), healthy("b"), healthy("c")
	chosen := map[string]int{}
	for i := range 300 {
		decision := Decide(request(fmt.Sprint(i)), []Candidate{a, b, c}, NewLoad())
		g.Expect(Decide(request(fmt.Sprint(i)), []Candidate{c, a, b}, NewLoad())).To(Equal(decision))
		chosen[decision.Seed]++
	}
	g.Expect(chosen).To(And(HaveLen(3), HaveEach(BeNumerically(">", 70))))
}

func TestNoVerdictWhileASeedConnects(t *testing.T) {
	connecting := healthy("a")
	connecting.Connected = false
	NewWithT(t).Expect(Decide(request("box"), []Candidate{connecting}, NewLoad())).To(Equal(Decision{Deferred: true}))
}

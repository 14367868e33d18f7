package ocm

import (
	"testing"

	. "github.com/onsi/gomega"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

var cluster = sandboxtest.Decode[clusterv1.ManagedCluster]

func TestSeedSyncsWithItsManagedClusterButKeepsAdminEdits(t *testing.T) {
	g, seed := NewWithT(t), &seedbed.Seed{}
	SyncSeed(seed, cluster(`
metadata: {labels: {moves: a, edited: a, removed: a, goes: a, argocd.argoproj.io/instance: a}}
spec: {taints: [{key: goes, effect: NoSelectIfNew}, {key: removed, effect: NoSelect}]}
status: {clusterClaims: [{name: region.example.com, value: eu}, {name: url, value: "https://no.label"}]}`))
	g.Expect(seed.Labels).To(Equal(map[string]string{"moves": "a", "edited": "a", "removed": "a", "goes": "a", "claim.seedbed.dev/region.example.com": "eu"}))
	g.Expect(seed.Spec.Taints).To(Equal([]seedbed.Taint{{Key: "goes", Effect: "NoSchedule"}, {Key: "removed", Effect: "NoSchedule"}}))

	seed.Labels["edited"], seed.Labels["added"] = "mine", "mine"
	delete(seed.Labels, "removed")
	seed.Spec.Taints[1].Key = "mine"
	for range 2 {
		SyncSeed(seed, cluster(`
metadata: {labels: {moves: b, edited: b, removed: b, added: b}}
spec: {taints: [{key: removed, effect: NoSelect}, {key: new, effect: PreferNoSelect}]}`))
		g.Expect(seed.Labels).To(Equal(map[string]string{"moves": "b", "edited": "mine", "added": "mine"}))
		g.Expect(seed.Spec.Taints).To(Equal([]seedbed.Taint{{Key: "mine", Effect: "NoSchedule"}, {Key: "new", Effect: "PreferNoSchedule"}}))
	}
}

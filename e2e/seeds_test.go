package e2e

import (
	"encoding/base64"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

func seedOf(spoke *devfleet.Cluster) *seedbed.Seed {
	return &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: spoke.Name}}
}

func theFleet() *seedbed.Fleet {
	return &seedbed.Fleet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.FleetName}}
}

func theSeedlet() *seedbed.Seedlet {
	return &seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SeedletName}}
}

func awaitHealthy(spoke *devfleet.Cluster) *seedbed.Seed {
	GinkgoHelper()
	return awaitOn(hub, seedOf(spoke), seedInPhase(seedbed.SeedPhaseHealthy),
		Satisfy(func(seed *seedbed.Seed) bool { return seed.Status.ObservedGeneration == seed.Generation }))
}

func seedInPhase(phase seedbed.SeedPhase) types.GomegaMatcher {
	return HaveField("Status.Phase", phase)
}

func haveSeedCondition(conditionType seedbed.SeedConditionType, status metav1.ConditionStatus, reason string, words ...string) types.GomegaMatcher {
	return HaveField("Status.Conditions", HaveKeyWithValue(conditionType, beCondition(status, reason, words)))
}

func beInvalid(reason string, words ...string) types.GomegaMatcher {
	return And(seedInPhase(seedbed.SeedPhaseInvalid), haveSeedCondition(seedbed.SeedKubeconfigValid, "False", reason, words...))
}

func secretOf(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seed-" + name}}
}

// credentialOf returns the kubeconfig by which the hub reaches a spoke.
func credentialOf(spoke *devfleet.Cluster) []byte {
	GinkgoHelper()
	return awaitOn(hub, secretOf(spoke.Name)).Data[seedbed.DefaultKubeconfigKey]
}

// swapCredential changes that kubeconfig until the spec ends.
func swapCredential(spoke *devfleet.Cluster, kubeconfig []byte) {
	GinkgoHelper()
	asPatch := func(data []byte) string {
		return `{"data":{"kubeconfig":"` + base64.StdEncoding.EncodeToString(data) + `"}}`
	}
	patchForSpec(hub, secretOf(spoke.Name), asPatch(kubeconfig), asPatch(credentialOf(spoke)))
}

func newSeed(name string) *seedbed.Seed {
	return &seedbed.Seed{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       seedbed.SeedSpec{Connection: seedbed.Connection{KubeconfigSecretRef: &seedbed.SecretKeyRef{Name: secretOf(name).Name}}},
	}
}

// register creates a Seed without seedbed join, and deletes it when the spec ends.
func register(name string, kubeconfig []byte) *seedbed.Seed {
	GinkgoHelper()
	secret := secretOf(name)
	secret.Data = map[string][]byte{seedbed.DefaultKubeconfigKey: kubeconfig}
	create(hub, secret)
	return create(hub, newSeed(name))
}

// cut blocks all traffic to a spoke, until the spec ends or heals it.
func cut(spoke *devfleet.Cluster) {
	GinkgoHelper()
	requireDisruptive()
	Expect(spoke.Cut()).To(Succeed())
	DeferCleanup(spoke.Heal)
}

// kill stops a cluster's hub or seedlet, until the spec ends or restarts it.
func kill(cluster *devfleet.Cluster) {
	GinkgoHelper()
	requireDisruptive()
	Expect(cluster.Kill(ctx)).To(Succeed())
	DeferCleanup(restart, cluster)
}

func restart(cluster *devfleet.Cluster) {
	GinkgoHelper()
	requireDisruptive()
	Expect(cluster.Restart(ctx)).To(Succeed())
}

// useExternalRuntime leaves the spoke's Sandboxes to the spec, which acts as the other controller.
func useExternalRuntime(spoke *devfleet.Cluster) {
	GinkgoHelper()
	Expect(spoke.Restart(ctx, "--sandbox-runtime=external")).To(Succeed())
	DeferCleanup(func() {
		restart(spoke)
		awaitOn(hub, seedOf(spoke), HaveField("Status.Capabilities.SandboxRuntime", seedbed.SandboxRuntimeBuiltin))
	})
	awaitOn(hub, seedOf(spoke), HaveField("Status.Capabilities.SandboxRuntime", seedbed.SandboxRuntimeExternal))
}

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

func withRuntime(name string) option {
	return func(d *draft) { d.Spec.Runtimes = append(d.Spec.Runtimes, agents.Runtime{Name: name}) }
}

// configureRuntime sets one key of a spoke's sidecar configuration until the spec ends.
func configureRuntime(spoke *devfleet.Cluster, configNamespace, name, config string) {
	GinkgoHelper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: configNamespace, Name: "sandbox-injection-config"}}
	Expect(client.IgnoreAlreadyExists(spoke.Client.Create(ctx, configMap))).To(Succeed())
	patch(spoke, configMap, `{"data":{%q:%q}}`, name, config)
	DeferCleanup(func() { patch(spoke, configMap, `{"data":{%q:null}}`, name) })
}

// offerRuntime gives one spoke a runtime that only this spec uses, and returns its name.
func offerRuntime(spoke *devfleet.Cluster, config string) string {
	GinkgoHelper()
	configureRuntime(spoke, seedbed.SystemNamespace, namespace, config)
	return namespace
}

var _ = Describe("Sidecars", func() {
	sidecar := func(name string) string {
		return `{"name": "` + name + `", "image": "` + image + `", "command": ["sleep", "inf"], "restartPolicy": "Always"}`
	}

	It("keep a Sandbox waiting until a Seed offers them, and the Sandbox is then placed there", func() {
		sandbox := await(apply("box", withRuntime(namespace)), haveCondition("Placed", "False", "NoSeedFits", "lack the sidecar "+namespace))
		offerRuntime(far, `{"initContainers": [`+sidecar("proxy")+`]}`)
		Expect(spokeOf(await(sandbox, beRunning()))).To(BeIdenticalTo(far))
		Expect(awaitOn(far, podOf(sandbox)).Spec.InitContainers).To(ConsistOf(HaveField("Name", "proxy")))
	})

	It("come from the two annotations too", func() {
		configureRuntime(near, seedbed.SystemNamespace, "csi", `{"csiSidecar": [`+sidecar("csi")+`]}`)
		configureRuntime(near, seedbed.SystemNamespace, "agent-runtime", `{"csiSidecar": [`+sidecar("agent")+`], "mainContainer": {"env": [{"name": "AGENT", "value": "yes"}]}}`)
		sandbox := run("box", withAnnotation(agents.InjectCSIPluginAnnotation, "true"), withAnnotation(agents.InjectAgentRuntimeAnnotation, "true"))
		pod := awaitOn(near, podOf(sandbox))
		Expect(pod.Spec.InitContainers).To(HaveExactElements(HaveField("Name", "agent"), HaveField("Name", "csi")))
		Expect(pod.Spec.Containers[0].Env).To(ConsistOf(HaveField("Name", "AGENT")))
		Expect(sandbox.Spec.Runtimes).To(BeEmpty())
	})

	It("are not offered if their configuration is faulty, and the Seedlet says why", func() {
		runtime := offerRuntime(near, `{"volumes": []}`)
		Expect(awaitOn(near, theSeedlet(), haveCondition("RuntimesValid", "False", "InvalidSpec", runtime, `"volumes"`)).Status.Capabilities.Runtimes).NotTo(ContainElement(runtime))
	})
})

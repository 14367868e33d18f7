package agentpod

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	podresources "k8s.io/component-helpers/resource"
	"k8s.io/kubectl/pkg/util/qos"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

var options = Options{Image: "seedbed", LinkPort: 99, Key: Key("key"), PullSecrets: []string{"login"}}

func newPod(spec string) *corev1.Pod {
	return sandboxtest.Decode[corev1.Pod](`{metadata: {namespace: team, labels: {` + seedbed.BindingIDLabel + `: one}}, spec: ` + spec + `}`)
}

func withAgent(g Gomega, spec string) *corev1.Pod {
	pod := newPod(spec)
	g.Expect(Add(pod, options)).To(Succeed())
	return pod
}

func TestAPodHoldsOnlyTheDigestOfItsOwnSecret(t *testing.T) {
	g := NewWithT(t)
	pod := withAgent(g, `{initContainers: [{name: first}], containers: [{name: main}, {name: side}], imagePullSecrets: [{name: login}]}`)
	g.Expect(pod.Spec.InitContainers).To(HaveExactElements(HaveField("Command", ContainElement(options.Key.SecretFor(pod).Digest())), HaveField("Name", "first")))
	g.Expect(pod.Spec.Containers[0].VolumeMounts).To(ConsistOf(HaveField("ReadOnly", true)))
	g.Expect(pod.Spec.Containers[1]).To(Equal(corev1.Container{Name: "side"}))
	g.Expect(pod.Spec.ImagePullSecrets).To(HaveLen(1))
	agent, found := Of(pod)
	g.Expect(found).To(BeTrue())
	g.Expect(agent).To(Equal(Agent{Container: "main", LinkPort: 99}))

	neighbour := pod.DeepCopy()
	neighbour.Labels[seedbed.BindingIDLabel] = "two"
	g.Expect(options.Key.SecretFor(neighbour)).NotTo(Equal(options.Key.SecretFor(pod)))
}

func TestTheAgentChangesNeitherAPodsSizeNorItsQoSClass(t *testing.T) {
	for _, resources := range []string{
		`{}`, `{requests: {cpu: 1m}}`, `{limits: {memory: 1Gi}}`, `{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2, memory: 2Gi}}`,
		`{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}`, `{requests: {cpu: 2m, memory: 8Mi}, limits: {cpu: 2m, memory: 8Mi}}`,
	} {
		g, spec := NewWithT(t), `{containers: [{name: main, resources: `+resources+`}]}`
		before, after := newPod(spec), withAgent(g, spec)
		before.Spec.Containers[0].Resources.Requests = overlaid(before)
		after.Spec.Containers[0].Resources.Requests = overlaid(before)
		g.Expect(qos.ComputePodQOS(after)).To(Equal(qos.ComputePodQOS(before)), resources)
		g.Expect(podresources.PodRequests(after, podresources.PodResourcesOptions{})).To(BeComparableTo(podresources.PodRequests(before, podresources.PodResourcesOptions{})), resources)
	}
}

// overlaid returns the first container's requests as the API server defaults them.
func overlaid(pod *corev1.Pod) corev1.ResourceList {
	return resources.Overlay(pod.Spec.Containers[0].Resources.Limits, pod.Spec.Containers[0].Resources.Requests)
}

func TestAContainersOwnHookIsKept(t *testing.T) {
	for hook, want := range map[string]string{
		`null`:                           `{exec: {command: [/.seedbed-agent/agent, start]}}`,
		`{exec: {command: [touch, /a]}}`: `{exec: {command: [/.seedbed-agent/agent, start, --, touch, /a]}}`,
		`{httpGet: {port: 80}}`:          `{httpGet: {port: 80}}`,
	} {
		g := NewWithT(t)
		g.Expect(withAgent(g, `{containers: [{name: main, lifecycle: {postStart: `+hook+`}}]}`).Spec.Containers[0].Lifecycle.PostStart).To(Equal(sandboxtest.Decode[corev1.LifecycleHandler](want)))
	}
}

func TestAPodThatCannotHaveTheAgentIsRefused(t *testing.T) {
	for spec, complaint := range map[string]string{
		`{hostNetwork: true, containers: [{name: main}]}`:                         "hostNetwork",
		`{os: {name: windows}, containers: [{name: main}]}`:                       "Linux",
		`{volumes: [{name: seedbed-agent}], containers: [{name: main}]}`:          "volume",
		`{containers: [{name: seedbed-agent}]}`:                                   "container",
		`{containers: [{name: main}, {name: web, ports: [{containerPort: 99}]}]}`: "port 99",
	} {
		NewWithT(t).Expect(Add(newPod(spec), options)).To(MatchError(ContainSubstring(complaint)))
	}
}

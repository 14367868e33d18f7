package wardenpod

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

var spec = sandboxtest.Decode[corev1.PodSpec]

func podWithWarden(g Gomega, document string) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec(document)}
	g.Expect(Add(pod, Options{Image: "warden", Port: 99})).To(Succeed())
	g.Expect(Port(pod)).To(BeEquivalentTo(99))
	return pod
}

func TestPodsThatCannotBeFrozen(t *testing.T) {
	g := NewWithT(t)
	for name, document := range map[string]string{
		"hostPID": "hostPID: true", "hostNetwork": "hostNetwork: true", "shareProcessNamespace": "shareProcessNamespace: false",
		"os": "os: {name: windows}", "containers": "initContainers: [{name: seedbed-warden}]",
	} {
		g.Expect(ValidateForFreeze(spec(document), field.NewPath("spec"))).To(ConsistOf(HaveField("Field", "spec."+name)))
	}
	g.Expect(Add(&corev1.Pod{}, Options{})).To(MatchError(ContainSubstring("no warden")))
	g.Expect(Add(&corev1.Pod{Spec: *spec(`containers: [{name: a, ports: [{containerPort: 99}]}]`)}, Options{Image: "warden", Port: 99})).
		To(MatchError(ContainSubstring("container a has port 99")))
}

func TestWardenIsRootOnlyIfUsersCanDiffer(t *testing.T) {
	const fixed = "allowPrivilegeEscalation: false"
	for containers, user := range map[string]int64{
		`{securityContext: {` + fixed + `}}`:                                                   7,
		`{securityContext: {` + fixed + `, runAsUser: 8}}`:                                     8,
		`{securityContext: {` + fixed + `}}, {securityContext: {` + fixed + `, runAsUser: 8}}`: 0,
		`{}`: 0,
	} {
		g := NewWithT(t)
		context := podWithWarden(g, `{securityContext: {runAsUser: 7}, containers: [`+containers+`]}`).Spec.InitContainers[0].SecurityContext
		g.Expect(*context.RunAsUser).To(Equal(user), containers)
		g.Expect(slices.Contains(context.Capabilities.Add, "KILL")).To(Equal(user == 0))
	}
}

func TestGuaranteedPodKeepsItsQoSClass(t *testing.T) {
	g := NewWithT(t)
	resources := podWithWarden(g, `containers: [{resources: {limits: {cpu: 1, memory: 1Gi}}}]`).Spec.InitContainers[0].Resources
	g.Expect(resources.Requests).To(And(HaveLen(2), Equal(resources.Limits)))
}

func TestProbesGoThroughTheWarden(t *testing.T) {
	g := NewWithT(t)
	pod := podWithWarden(g, `
containers:
- name: main
  ports: [{name: web, containerPort: 80}]
  startupProbe: {tcpSocket: {port: 81}}
  livenessProbe: {httpGet: {port: web, path: /$(A)}, timeoutSeconds: 5}
  readinessProbe: {exec: {command: [test, -e, /ok]}}
`)
	g.Expect(pod.Spec.Containers[0]).To(BeComparableTo(*sandboxtest.Decode[corev1.Container](`
name: main
ports: [{name: web, containerPort: 80}]
volumeMounts: [{name: seedbed-warden, mountPath: /.seedbed, readOnly: true}]
startupProbe: {httpGet: {port: 99, path: /probe/0}, timeoutSeconds: 2}
livenessProbe: {httpGet: {port: 99, path: /probe/1}, timeoutSeconds: 6}
readinessProbe: {exec: {command: [/.seedbed/warden, probe, "1", main, test, -e, /ok]}, timeoutSeconds: 2}
`)))
	g.Expect(pod.Spec.InitContainers[0].Env).To(ContainElement(And(HaveField("Name", wardenapi.ProbesEnv),
		HaveField("Value", MatchJSON(`[{"timeout": 1, "scheme": "tcp", "port": 81}, {"timeout": 5, "scheme": "http", "port": 80, "path": "/$$(A)"}]`)))))
}

package sidecar

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

var config = Config{
	"agent-runtime": `{"mainContainer": {"env": [{"name": "A", "value": "ours"}, {"name": "B", "value": "ours"}], "volumeMounts": [{"name": "bin", "mountPath": "/mnt"}],
		"lifecycle": {"postStart": {"exec": {"command": ["start"]}}}}, "csiSidecar": [{"name": "runtime"}], "volume": [{"name": "bin", "emptyDir": {}}]}`,
	"csi-config": `{"csiSidecar": [{"name": "csi"}], "volume": [{"name": "bin", "emptyDir": {}}]}`,
	"proxy":      `{"initContainers": [{"name": "rules"}], "containers": [{"name": "proxy"}], "labels": {"a": "ours", "b": "ours"}}`,
	"typo":       `{"volumes": []}`,
	"blank":      ``,
}

var pod = sandboxtest.Decode[corev1.Pod]

func TestNamesListsOnlyValidRuntimes(t *testing.T) {
	g := NewWithT(t)
	names, err := config.Names()
	g.Expect(names).To(Equal([]string{"agent-runtime", "csi", "proxy"}))
	g.Expect(err).To(MatchError(And(ContainSubstring(`unknown field "volumes"`), ContainSubstring("key blank is empty"))))
}

func TestInject(t *testing.T) {
	g := NewWithT(t)
	injected := pod(`{metadata: {labels: {a: own}}, spec: {containers: [{name: main, env: [{name: A, value: own}], lifecycle: {postStart: {exec: {command: [own]}}}}]}}`)
	g.Expect(config.Inject(injected, []string{"proxy", "csi", "agent-runtime", "proxy"})).To(Succeed())
	g.Expect(injected).To(BeComparableTo(pod(`
metadata: {labels: {a: own, b: ours}, annotations: {}}
spec:
  initContainers: [{name: runtime}, {name: csi}, {name: rules}]
  containers:
  - name: main
    env: [{name: A, value: own}, {name: B, value: ours}]
    volumeMounts: [{name: bin, mountPath: /mnt}]
    lifecycle: {postStart: {exec: {command: [start, --, own]}}}
  - name: proxy
  volumes: [{name: bin, emptyDir: {}}]
`)))
}

func TestInjectSkipsRuntimeThatTemplateIncludes(t *testing.T) {
	const own = `spec: {initContainers: [{name: runtime}], containers: [{name: main}]}`
	g, injected := NewWithT(t), pod(own)
	g.Expect(config.Inject(injected, []string{"agent-runtime"})).To(Succeed())
	g.Expect(injected).To(Equal(pod(own)))
}

func TestInjectErrors(t *testing.T) {
	for name, cause := range map[string]string{
		"absent": "the spoke has no runtime absent", "typo": "runtime typo: key typo", "proxy": "already has a container proxy", "csi": "already has another volume bin",
	} {
		clashing := pod(`spec: {containers: [{name: proxy}], volumes: [{name: bin, hostPath: {path: /}}]}`)
		NewWithT(t).Expect(config.Inject(clashing, []string{name})).To(MatchError(ContainSubstring(cause)))
	}
}

func TestInjectRefusesPodThatMountsRuntimeSecret(t *testing.T) {
	keyed := Config{"keyed": `{"volume": [{"name": "key", "secret": {"secretName": "theirs"}}]}`}
	tenantPod := pod(`spec: {containers: [{name: main, volumeMounts: [{name: key, mountPath: /key}]}]}`)
	NewWithT(t).Expect(keyed.Inject(tenantPod, []string{"keyed"})).To(MatchError(ContainSubstring("the runtime's own volume key")))
}

package podaccess

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

func TestChoose(t *testing.T) {
	pods := *sandboxtest.Decode[[]corev1.Pod](`
- {metadata: {name: a-job}, spec: {containers: [{name: job}]}, status: {phase: Succeeded}}
- {metadata: {name: b-db}, spec: {containers: [{name: db, ports: [{name: sql, containerPort: 5432}]}]}, status: {phase: Running}}
- metadata: {name: c-web, annotations: {kubectl.kubernetes.io/default-container: web}}
  spec: {containers: [{name: helper}, {name: web}], initContainers: [{name: setup}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	for selection, wanted := range map[Selection]string{
		{}: "c-web/web", {Container: "job"}: "a-job/job", {Container: "setup"}: "c-web/setup", {Pod: "b-db"}: "b-db/db",
		{Port: "sql"}: "b-db/db", {Port: "5432"}: "b-db/db", {Port: "80"}: "c-web/web",
		{Pod: "other"}: `has no Pod "other"; available: a-job, b-db, c-web`, {Pod: "b-db", Container: "web"}: `has no container "web"; available: db`,
	} {
		pod, container, err := Choose(pods, selection)
		got := fmt.Sprint(err)
		if err == nil {
			got = pod.Name + "/" + container.Name
		}
		NewWithT(t).Expect(got).To(Equal(wanted), "%+v", selection)
	}
}

func TestOnlyAContainersOwnPrivilegeKeepsATenantOut(t *testing.T) {
	g, baseline := NewWithT(t), tenancy.LevelOf(&corev1.Namespace{}, psa.LevelBaseline)
	pod := sandboxtest.Decode[corev1.Pod](`spec: {volumes: [{name: v, hostPath: {path: /}}], containers: [{name: main}, {name: mounter, securityContext: {privileged: true}}]}`)
	g.Expect(CheckContainer(pod, &pod.Spec.Containers[0], baseline)).To(Succeed())
	g.Expect(CheckContainer(pod, &pod.Spec.Containers[1], baseline)).To(MatchError(ContainSubstring("privileged")))
}

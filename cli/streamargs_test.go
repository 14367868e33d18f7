package cli

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func TestALocalPathWithAColonIsNotAWorkload(t *testing.T) {
	for arg, want := range map[string][2]string{
		"box:/tmp/a:b":   {"box", "/tmp/a:b"},
		"erda/shop:data": {"erda/shop", "data"},
		"report.csv":     {"", "report.csv"},
		"./12:00.log":    {"", "./12:00.log"},
		"/var/12:00.log": {"", "/var/12:00.log"},
	} {
		name, path := splitPath(arg)
		NewWithT(t).Expect([2]string{name, path}).To(Equal(want))
	}
}

func TestForwardedPortsAreResolvedInOnePod(t *testing.T) {
	pods := *sandboxtest.Decode[[]corev1.Pod](`[
  {metadata: {name: db}, spec: {containers: [{name: db, ports: [{name: sql, containerPort: 5432}]}]}},
  {metadata: {name: web}, spec: {containers: [{name: web, ports: [{name: http, containerPort: 80}]}]}}]`)
	g, sandbox := NewWithT(t), sandboxtest.New("box")
	box := &target{Workload: workload.Sandboxes.Wrap(sandbox)}

	ports := []string{"3000:http", ":9090"}
	g.Expect(resolvePorts(box, pods, podaccess.Selection{}, ports)).To(Equal("web"))
	g.Expect(ports).To(Equal([]string{"3000:80", ":9090"}))

	g.Expect(resolvePorts(box, pods, podaccess.Selection{}, []string{"http", "sql"})).Error().To(MatchError(ContainSubstring(`no TCP port "sql"`)))
	g.Expect(resolvePorts(box, nil, podaccess.Selection{}, []string{"80"})).Error().To(MatchError(ContainSubstring("no Pod yet")))
	sandbox.Spec.Paused = true
	g.Expect(resolvePorts(box, pods, podaccess.Selection{}, []string{"80"})).Error().To(MatchError(ContainSubstring("is paused")))
}

package erdaplan

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/testing/golden"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestGolden(t *testing.T) {
	golden.Each(t, func(input []byte) (*plan.Plan, error) {
		return Render(sandboxtest.Decode[erda.Erda](string(input)), nil)
	})
}

// with returns an Erda whose component "web" has those fields, and then those other components.
func with(fields string, others ...string) *erda.Erda {
	if !strings.Contains(fields, "imageInfo") {
		fields = "imageInfo: {image: x}, " + fields
	}
	components := strings.Join(append([]string{"{name: web, " + fields + "}"}, others...), ", ")
	return sandboxtest.Decode[erda.Erda](`{metadata: {name: e, namespace: ns}, spec: {applications: [{name: a, components: [` + components + `]}]}}`)
}

func TestMistakesAreNamed(t *testing.T) {
	const port = "network: {serviceDiscovery: [{port: 80}]"
	for wanted, source := range map[string]*erda.Erda{
		`components[1].name: Duplicate value: "web"`: with(``, `{name: web, imageInfo: {image: x}}`),
		`components[1].name: Invalid value: "Web"`:   with(``, `{name: Web, imageInfo: {image: x}}`),
		`components[1].name: Too long`:               with(``, `{name: `+strings.Repeat("a", 53)+`, workload: Stateful, imageInfo: {image: x}}`),
		`dependsOn[0]: Invalid value: "db"`:          with(`dependsOn: [db]`),
		`imageInfo.password: Required`:               with(`imageInfo: {image: x, userName: u}`),
		`imageInfo.userName: Required`:               with(`imageInfo: {image: x, password: hunter2}`),
		`imageInfo.pullSecret: Forbidden`:            with(`imageInfo: {image: x, pullSecret: s, userName: u, password: hunter2}`),
		`volumes[0].size: Required`:                  with(`storage: {volumes: [{storageClass: fast, targetPath: /a}]}`),
		`volumes[0].size: "1e-999999999"`:            with(`storage: {volumes: [{size: "1e-999999999", targetPath: /a}]}`),
		`volumes[0].snapshot: Forbidden`:             with(`storage: {volumes: [{sourcePath: /a, targetPath: /a, snapshot: {}}]}`),
		`have this targetPath`:                       with(`storage: {volumes: [{sourcePath: /a, targetPath: /a}]}, configurations: [{name: c, type: Secret, targetPath: /a}]`),
		`configurations[0].type: Unsupported`:        with(`configurations: [{name: c, type: File, targetPath: /a}]`),
		`makes another Secret of this name`: with(`configurations: [{name: c, type: Secret, targetPath: /a, stringData: {k: hunter2}},
			{name: c, type: Secret, targetPath: /b, stringData: {k: other}}]`),
		`hosts[0]: Invalid value: "name"`:         with(`hosts: [name 192.0.2.1]`),
		`affinity[0].type: Unsupported`:           with(`affinity: [{key: k, type: Node}]`),
		`network.type: Unsupported`:               with(`network: {type: bridge}`),
		`serviceDiscovery[0].port: Invalid`:       with(`network: {serviceDiscovery: [{port: 70000}]}`),
		`serviceDiscovery[0].domain: Forbidden`:   with(`network: {serviceDiscovery: [{port: 53, protocol: UDP, domain: a.example}]}`),
		`endpoints[0]: Forbidden`:                 with(`network: {microcomponent: {endpoints: [{domain: a.example}]}}`),
		`endpoints[0].domain: Required`:           with(port + `, microservice: {endpoints: [{path: /}]}}`),
		`microservices: Forbidden: it is another`: with(port + `, microcomponents: {}, microservices: {}}`),
		`httpCheck.port: Invalid`:                 with(`healthCheck: {httpCheck: {path: /}}`),
		`must be a YAML map`:                      with(`annotations: {erda.erda.cloud/ingress-annotations: "[x"}`),
		`requests[cpu]: Invalid`:                  with(`resources: {requests: {cpu: "-1"}}`),
		`it makes 1001 Pods`:                      with(`replicas: 1000`, `{name: more, imageInfo: {image: x}}`),
		`the limit is 1 MiB`:                      with(`command: [` + strings.Repeat("x", maxSpecBytes) + `]`),
	} {
		_, err := Render(source, nil)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(wanted), Not(ContainSubstring("hunter2")))), wanted)
	}
}

func TestOnlyAChangedConfigurationChangesThePods(t *testing.T) {
	g := NewWithT(t)
	stamps := func(own, followed string) (all []string) {
		source := with(`configurations: [{name: own, type: ConfigMap, targetPath: /a, stringData: {k: `+own+`}}]`,
			`{name: reader, imageInfo: {image: x}, envFrom: [{configMapRef: {name: own}}]}`,
			`{name: follower, imageInfo: {image: x}, configurations: [{name: other, type: Secret, targetPath: /a}]}`)
		p, err := Render(source, nil)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(p.References()).To(Equal(p.Followed))
		p.Settle(source, schema.GroupVersionKind{}, plan.SpokeSettings{Contents: map[seedbed.Reference]string{p.Followed[0]: followed}})
		for _, runner := range p.Runners() {
			all = append(all, runner.Template.Annotations[seedbed.ConfigurationAnnotation])
		}
		return all
	}
	was := stamps("a", "a")
	g.Expect(stamps("b", "a")).To(HaveExactElements(Not(Equal(was[0])), Not(Equal(was[1])), was[2]))
	g.Expect(stamps("a", "b")).To(HaveExactElements(was[0], was[1], Not(Equal(was[2]))))
}

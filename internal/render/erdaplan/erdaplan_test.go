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

// newErda returns an Erda that has a component "web" with the given fields, followed by the other components.
func newErda(fields string, others ...string) *erda.Erda {
	if !strings.Contains(fields, "imageInfo") {
		fields = "imageInfo: {image: x}, " + fields
	}
	components := strings.Join(append([]string{"{name: web, " + fields + "}"}, others...), ", ")
	return sandboxtest.Decode[erda.Erda](`{metadata: {name: e, namespace: ns}, spec: {applications: [{name: a, components: [` + components + `]}]}}`)
}

func TestRenderErrorsNameTheField(t *testing.T) {
	const port = "network: {serviceDiscovery: [{port: 80}]"
	for wanted, source := range map[string]*erda.Erda{
		`components[1].name: Duplicate value: "web"`: newErda(``, `{name: web, imageInfo: {image: x}}`),
		`components[1].name: Invalid value: "Web"`:   newErda(``, `{name: Web, imageInfo: {image: x}}`),
		`components[1].name: Too long`:               newErda(``, `{name: `+strings.Repeat("a", 53)+`, workload: Stateful, imageInfo: {image: x}}`),
		`dependsOn[0]: Invalid value: "db"`:          newErda(`dependsOn: [db]`),
		`imageInfo.password: Required`:               newErda(`imageInfo: {image: x, userName: u}`),
		`imageInfo.userName: Required`:               newErda(`imageInfo: {image: x, password: hunter2}`),
		`imageInfo.pullSecret: Forbidden`:            newErda(`imageInfo: {image: x, pullSecret: s, userName: u, password: hunter2}`),
		`volumes[0].size: Required`:                  newErda(`storage: {volumes: [{storageClass: fast, targetPath: /a}]}`),
		`volumes[0].size: "1e-999999999"`:            newErda(`storage: {volumes: [{size: "1e-999999999", targetPath: /a}]}`),
		`volumes[0].snapshot: Forbidden`:             newErda(`storage: {volumes: [{sourcePath: /a, targetPath: /a, snapshot: {}}]}`),
		`have this targetPath`:                       newErda(`storage: {volumes: [{sourcePath: /a, targetPath: /a}]}, configurations: [{name: c, type: Secret, targetPath: /a}]`),
		`configurations[0].type: Unsupported`:        newErda(`configurations: [{name: c, type: File, targetPath: /a}]`),
		`creates a different Secret with this name`: newErda(`configurations: [{name: c, type: Secret, targetPath: /a, stringData: {k: hunter2}},
			{name: c, type: Secret, targetPath: /b, stringData: {k: other}}]`),
		`hosts[0]: Invalid value: "name"`:                 newErda(`hosts: [name 192.0.2.1]`),
		`affinity[0].type: Unsupported`:                   newErda(`affinity: [{key: k, type: Node}]`),
		`network.type: Unsupported`:                       newErda(`network: {type: bridge}`),
		`serviceDiscovery[0].port: Invalid`:               newErda(`network: {serviceDiscovery: [{port: 70000}]}`),
		`serviceDiscovery[0].domain: Forbidden`:           newErda(`network: {serviceDiscovery: [{port: 53, protocol: UDP, domain: a.example}]}`),
		`endpoints[0]: Forbidden`:                         newErda(`network: {microcomponent: {endpoints: [{domain: a.example}]}}`),
		`endpoints[0].domain: Required`:                   newErda(port + `, microservice: {endpoints: [{path: /}]}}`),
		`microservices: Forbidden: this field is another`: newErda(port + `, microcomponents: {}, microservices: {}}`),
		`httpCheck.port: Invalid`:                         newErda(`healthCheck: {httpCheck: {path: /}}`),
		`must be a YAML map`:                              newErda(`annotations: {erda.erda.cloud/ingress-annotations: "[x"}`),
		`requests[cpu]: Invalid`:                          newErda(`resources: {requests: {cpu: "-1"}}`),
		`the application has 1001 Pods`:                   newErda(`replicas: 1000`, `{name: more, imageInfo: {image: x}}`),
		`the limit is 1 MiB`:                              newErda(`command: [` + strings.Repeat("x", maxSpecBytes) + `]`),
	} {
		_, err := Render(source, nil)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(wanted), Not(ContainSubstring("hunter2")))), wanted)
	}
}

func TestConfigurationChangeRollsOnlyThePodsThatUseIt(t *testing.T) {
	g := NewWithT(t)
	digests := func(own, followed string) (all []string) {
		source := newErda(`configurations: [{name: own, type: ConfigMap, targetPath: /a, stringData: {k: `+own+`}}]`,
			`{name: reader, imageInfo: {image: x}, envFrom: [{configMapRef: {name: own}}]}`,
			`{name: follower, imageInfo: {image: x}, configurations: [{name: other, type: Secret, targetPath: /a}]}`)
		p, err := Render(source, nil)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(p.References()).To(Equal(p.RolloutTriggers))
		p.PrepareForSpoke(source, schema.GroupVersionKind{}, plan.SpokeSettings{ContentDigests: map[seedbed.Reference]string{p.RolloutTriggers[0]: followed}})
		for _, runner := range p.Runners() {
			all = append(all, runner.Template.Annotations[seedbed.ConfigurationAnnotation])
		}
		return all
	}
	before := digests("a", "a")
	g.Expect(digests("b", "a")).To(HaveExactElements(Not(Equal(before[0])), Not(Equal(before[1])), before[2]))
	g.Expect(digests("a", "b")).To(HaveExactElements(before[0], before[1], Not(Equal(before[2]))))
}

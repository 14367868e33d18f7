package podspecplan

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/render/podspec"
	"github.com/seedbed-dev/seedbed/internal/render/sandboxpod"
	"github.com/seedbed-dev/seedbed/internal/testing/golden"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestGolden(t *testing.T) {
	golden.Each(t, func(input []byte) (*plan.Plan, error) {
		return Render(sandboxtest.Decode[seedbed.PodSpecApp](string(input)))
	})
}

func fixtures(t testing.TB) (apps []*seedbed.PodSpecApp) {
	paths, _ := filepath.Glob("testdata/*.in.yaml")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		apps = append(apps, sandboxtest.Decode[seedbed.PodSpecApp](string(data)))
	}
	return apps
}

func TestRenderErrorsNameTheField(t *testing.T) {
	const crd = `kubernetesResources: {customResourceDefinitions: {as.b.example: {group: b.example, version: v1, scope: Cluster, names: {kind: A, plural: as}}}, `
	for wanted, tc := range map[string]struct{ spec, doc string }{
		"service.scalePolicy: Forbidden":                 {`workload: stateless`, `service: {scalePolicy: serial}`},
		"updateStrategy.type: Unsupported":               {``, `service: {updateStrategy: {type: OnDelete}}`},
		"rollingUpdate.partition: Forbidden":             {``, `service: {updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}`},
		"rollingUpdate.maxSurge: Forbidden":              {`workload: daemon`, `service: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}}`},
		"rollingUpdate: Required":                        {`workload: stateful`, `service: {updateStrategy: {type: RollingUpdate, rollingUpdate: {}}}`},
		"rollingUpdate: Forbidden":                       {``, `service: {updateStrategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}}`},
		"no container has a port":                        {`serviceType: cluster`, ``},
		"spec.externalName: Required":                    {`serviceType: external`, ``},
		"ports[1].name: Required":                        {``, `containers: [{name: c, image: i, ports: [{containerPort: 1, name: a}, {containerPort: 2}]}]`},
		`ingressResources[0].name: Invalid`:              {``, `kubernetesResources: {ingressResources: [{name: app, spec: {}}]}`},
		"spec.storage[0]: Forbidden":                     {`workload: daemon, storage: [{name: s, size: 1, mountPath: /s}]`, ``},
		"its plural and its group: as.b.example":         {``, strings.Replace(crd, "as.b", "bs.b", 1) + `}`},
		"the resource's CRD does not serve this version": {``, crd + `customResources: {as.b.example: [{apiVersion: b.example/v2, kind: A, metadata: {name: a}}]}}`},
		"creates a different ConfigMap with this name":   {``, "configmaps: {app-f-config: {}}\ncontainers: [{name: c, image: i, files: [{name: f, mountPath: /f, files: {a: b}}]}]"},
		`no such key, service.scalePolicy: Forbid`:       {`workload: daemon`, "service: {scalePolicy: serial}\ntypo: 1"},
	} {
		app := sandboxtest.Decode[seedbed.PodSpecApp](`{metadata: {name: app, namespace: ns}, spec: {` + tc.spec + `}}`)
		app.Spec.PodSpec = "version: 2\ncontainers: [{name: c, image: i}]\n" + tc.doc
		NewWithT(t).Expect(Render(app)).Error().To(MatchError(ContainSubstring(wanted)), wanted)
	}
}

func TestSandboxTemplate(t *testing.T) {
	g := NewWithT(t)
	p, err := Render(fixtures(t)[2])
	g.Expect(err).NotTo(HaveOccurred())
	objects, leftOut, err := SandboxTemplate(p)
	g.Expect(objects, err).To(HaveExactElements(HaveField("Name", "levels"), HaveField("Name", "lock"), HaveField("Name", "silo-run-config"), HaveField("Name", "silo")))
	g.Expect(leftOut).To(ContainElements("Service barn", "ServiceAccount silo", "Role silo1", HavePrefix("StatefulSet silo")))

	sandbox := &agents.Sandbox{Spec: agents.SandboxSpec{Blueprint: objects[3].(*agents.SandboxTemplate).Spec.Blueprint}}
	template, err := sandboxpod.Parse(sandbox)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(template.PVCs()).To(HaveLen(1))
	g.Expect(template.PodSpec().ServiceAccountName).To(BeEmpty())
}

// FuzzParse checks that no input causes a panic, and that a valid input renders the same objects after it is converted to
// version 3.
func FuzzParse(f *testing.F) {
	for _, app := range fixtures(f) {
		f.Add(app.Spec.PodSpec, app.Spec.K8sResources)
	}
	f.Add(`{"version": 2, "containers": [{"name": "c", "image": "i", "config": {"A": 1.10}}]}`, "")
	f.Add("version: 2\ncontainers: [&c {name: c, image: i}, {<<: *c, name: d}]", `kubernetesResources: {customResourceDefinitions: {as.b.example: {group: b.example,
  scope: Cluster, names: {kind: A, plural: as}, versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {properties: {spec: {items: {}}}}}}]}}}`)
	f.Fuzz(func(t *testing.T, spec, resources string) {
		g, app := NewWithT(t), &seedbed.PodSpecApp{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "app"}}
		app.Spec = seedbed.PodSpecAppSpec{PodSpec: spec, K8sResources: resources, ServiceType: seedbed.ServiceOmit}
		first, err := Render(app)
		if err != nil {
			g.Expect(Render(app)).Error().To(MatchError(err.Error()))
			return
		}
		doc, _ := podspec.Parse([]byte(spec), []byte(resources))
		converted, err := doc.YAML()
		g.Expect(err).NotTo(HaveOccurred())
		app.Spec.PodSpec, app.Spec.K8sResources = string(converted), ""
		second, err := Render(app)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(second.Items).To(HaveLen(len(first.Items)))
		for i, item := range second.Items {
			wanted, _ := json.Marshal(first.Items[i].Object)
			g.Expect(json.Marshal(item.Object)).To(MatchJSON(wanted))
		}
	})
}

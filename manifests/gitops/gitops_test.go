package gitops

import (
	"os"
	"testing"

	"github.com/google/cel-go/cel"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"
)

// The checks run in the interpreters that Argo CD and Flux use, not in those tools themselves.

const (
	good    = `KubeconfigValid: {status: "True"}, ClusterInitialized: {status: "True"}, ResourcesReconciled: {status: "True"}`
	current = `observedGeneration: 2`
)

var cases = []struct{ name, kind, status, argo, flux string }{
	{"healthy", "Seed", `{` + current + `, clusterID: a, conditions: {` + good + `, Reachable: {status: "True"}}}`, "Healthy", "current"},
	{"outdated", "Seed", `{observedGeneration: 1, clusterID: a, conditions: {` + good + `, Reachable: {status: "True"}}}`, "Progressing", "inProgress"},
	{"unreachable", "Seed", `{` + current + `, clusterID: a, conditions: {` + good + `, Reachable: {status: "False", reason: ProbeFailed}}}`, "Degraded", "failed"},
	{"yet to join", "Seed", `{` + current + `, conditions: {KubeconfigValid: {status: "False", reason: KubeconfigMissing}}}`, "Progressing", "inProgress"},
	{"new", "Seed", `{}`, "Progressing", "inProgress"},
	{"ready", "Sandbox", `{` + current + `, phase: Running, conditions: [{type: Ready, status: "True"}]}`, "Healthy", "current"},
	{"on an unreachable Seed", "Sandbox", `{` + current + `, phase: Running, conditions: [{type: Ready, status: Unknown}]}`, "Progressing", "inProgress"},
	{"unplaced", "Sandbox", `{phase: Pending, conditions: [{type: Placed, status: "False"}]}`, "Progressing", "inProgress"},
	{"paused", "Sandbox", `{` + current + `, phase: Paused, conditions: [{type: SandboxPaused, status: "True"}]}`, "Suspended", "current"},
	{"failed", "Sandbox", `{phase: Failed}`, "Degraded", "failed"},
	{"ready", "Erda", `{` + current + `, conditions: [{type: Ready, status: "True", reason: Ready}]}`, "Healthy", "current"},
	{"outdated", "Erda", `{observedGeneration: 1, conditions: [{type: Ready, status: "True", reason: Ready}]}`, "Progressing", "inProgress"},
	{"broken", "Erda", `{` + current + `, conditions: [{type: Ready, status: "False", reason: Unready}]}`, "Degraded", "failed"},
	{"ready", "PodSpecApp", `{` + current + `, conditions: [{type: Ready, status: "True", reason: Ready}]}`, "Healthy", "current"},
	{"outdated", "PodSpecApp", `{observedGeneration: 1, conditions: [{type: Ready, status: "True", reason: Ready}]}`, "Progressing", "inProgress"},
	{"broken", "PodSpecApp", `{` + current + `, conditions: [{type: Ready, status: "False", reason: Unready}]}`, "Degraded", "failed"},
}

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	NewWithT(t).Expect(yaml.Unmarshal([]byte(document), &value)).To(Succeed())
	return value
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func object(t *testing.T, status string) map[string]any {
	return decode[map[string]any](t, `{metadata: {generation: 2}, status: `+status+`}`)
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	}
	return table
}

func TestArgoCD(t *testing.T) {
	scripts := decode[struct{ Data map[string]string }](t, read(t, "argocd-cm.yaml")).Data
	keys := map[string]string{"Seed": "seedbed.dev_Seed", "Sandbox": "agents.kruise.io_Sandbox", "Erda": "core.erda.cloud_Erda", "PodSpecApp": "seedbed.dev_PodSpecApp"}
	for _, tc := range cases {
		t.Run(tc.kind+" "+tc.name, func(t *testing.T) {
			g, state := NewWithT(t), lua.NewState()
			defer state.Close()
			state.SetGlobal("obj", toLua(state, object(t, tc.status)))
			g.Expect(state.DoString(scripts["resource.customizations.health."+keys[tc.kind]])).To(Succeed())
			g.Expect(state.GetField(state.Get(-1), "status").String()).To(Equal(tc.argo))
		})
	}
}

func TestFlux(t *testing.T) {
	checks := map[string]map[string]string{}
	for _, check := range decode[struct {
		Spec struct{ HealthCheckExprs []map[string]string }
	}](t, read(t, "flux-kustomization.yaml")).Spec.HealthCheckExprs {
		checks[check["kind"]] = check
	}
	environment, err := cel.NewEnv(cel.Variable("metadata", cel.DynType), cel.Variable("status", cel.DynType))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	for _, tc := range cases {
		t.Run(tc.kind+" "+tc.name, func(t *testing.T) {
			g, verdict := NewWithT(t), "inProgress"
			for _, name := range []string{"inProgress", "failed", "current"} { // the first that holds wins
				ast, issues := environment.Compile(checks[tc.kind][name])
				g.Expect(issues.Err()).NotTo(HaveOccurred())
				program, err := environment.Program(ast)
				g.Expect(err).NotTo(HaveOccurred())
				result, _, err := program.Eval(object(t, tc.status))
				g.Expect(err).NotTo(HaveOccurred())
				if result.Value() == true {
					verdict = name
					break
				}
			}
			g.Expect(verdict).To(Equal(tc.flux))
		})
	}
}

package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/seedbed-dev/seedbed/internal/install"
)

// seedbedCommand runs a command that needs no cluster.
func seedbedCommand(t *testing.T, stdin string, args ...string) (string, error) {
	var out strings.Builder
	root := New()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func saved(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func manifestOf(name string) string {
	return "apiVersion: agents.kruise.io/v1alpha1\nkind: Sandbox\nmetadata: {name: " + name + "}\nspec: {template: {spec: {containers: [{name: main, image: busybox}]}}}\n"
}

func TestRenderPrintsEverySandboxOfAFile(t *testing.T) {
	three := manifestOf("a") + "---\n" + manifestOf("b") + "---\n" + manifestOf("c")
	for _, path := range []string{saved(t, "cr.yaml", strings.ReplaceAll(three, "\n", "\r")), filepath.Dir(saved(t, "BOXES.YAML", three))} {
		out, err := seedbedCommand(t, "", "render", "-f", path)
		NewWithT(t).Expect(strings.Count(out, "kind: Pod\n"), err).To(Equal(3))
	}
}

func TestRenderRefusesWhatItWouldDropOrGarble(t *testing.T) {
	first := manifestOf("a") + "---\n"
	for content, cause := range map[string]string{
		manifestOf("a") + manifestOf("b"): `line 5: the key "apiVersion" was already given at line 1`,
		first + "# Zo\xeb\n":              "line 6: the file is not UTF-8",
		first + strings.Replace(manifestOf("b"), "Sandbox", "SANDBOX", 1): "line 6: a hub has no kind SANDBOX",
		first + strings.Replace(manifestOf("b"), "kruise", "kruse", 1):    "write apiVersion: agents.kruise.io/v1alpha1",
		first + strings.Replace(manifestOf("a"), "busybox", "other", 1):   "line 6: the Sandbox a is also at",
		first + manifestOf(`""`):                 "line 6: metadata.name: Required",
		first + manifestOf("b, lables: {}"):      `unknown field "metadata.lables"`,
		first + manifestOf("b, namespace: 2027"): "line 6: in metadata",
	} {
		NewWithT(t).Expect(seedbedCommand(t, "", "render", "-f", saved(t, "box.yaml", content))).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestAPodSpecIsRefusedWherePartOfItWouldBeDropped(t *testing.T) {
	const spec = "version: 3\ncontainers: [{name: web, image: nginx}]\n"
	for content, cause := range map[string]string{
		spec + spec:           `line 3: the key "version" was already given at line 1`,
		spec + "---\n" + spec: "line 4: a second document",
		spec + "# Zo\xeb\n":   "line 3: the file is not UTF-8",
	} {
		NewWithT(t).Expect(seedbedCommand(t, content, "podspec", "validate", "-")).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestValuesAreTakenAsPeopleHaveThem(t *testing.T) {
	g, cmd := NewWithT(t), &cobra.Command{}
	flags := addChartFlags(cmd)
	cmd.SetIn(strings.NewReader("podAnnotations:\n#  team: blue\nimage:\nextraArgs:\n"))
	g.Expect(cmd.ParseFlags([]string{"--values", "-", "--values", saved(t, "utf16.yaml", "\xff\xfer\x00e\x00p\x00l\x00i\x00c\x00a\x00s\x00:\x00 \x003\x00")})).To(Succeed())
	values, err := flags.values()
	g.Expect(values, err).To(HaveKeyWithValue("replicas", BeEquivalentTo(3)))
	for _, chart := range []install.Chart{install.Hub, install.Seedlet} {
		g.Expect(chart.Render(t.Context(), values)).Error().NotTo(HaveOccurred())
	}

	g.Expect(install.Hub.Render(t.Context(), install.Values{"fleetID": 2027})).Error().To(MatchError(ContainSubstring("--set-string")))
	g.Expect(cmd.ParseFlags([]string{"--set-string", "fleetID=2027"})).To(Succeed())
	g.Expect(flags.values()).To(HaveKeyWithValue("fleetID", "2027"))
}

func TestAKubeconfigThatNamesNoServerGetsAdviceAndNoCall(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	defaults := clientcmd.ClusterDefaults
	clientcmd.ClusterDefaults.Server = server.URL
	defer func() { clientcmd.ClusterDefaults = defaults }()

	file := "apiVersion: v1\nkind: Config\nclusters: [{name: hub, cluster: {server: '" + server.URL + "'}}]\ncontexts: [{name: hub, context: {cluster: hub}}, {name: old, context: {cluster: gone}}]\n"
	for current, cause := range map[string]string{`""`: "no current context: choose the hub's among hub, old", "old": `names the cluster "gone"`} {
		for _, command := range []string{"status", "install", "doctor"} {
			NewWithT(t).Expect(seedbedCommand(t, "", command, "--kubeconfig", saved(t, "config", file+"current-context: "+current))).Error().To(MatchError(ContainSubstring(cause)))
		}
	}
	NewWithT(t).Expect(calls.Load()).To(BeZero())
}

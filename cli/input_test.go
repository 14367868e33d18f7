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

// runSeedbed runs the program in this process, and returns its combined output.
func runSeedbed(t *testing.T, stdin string, args ...string) (string, error) {
	var out strings.Builder
	root := New()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func tempFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func sandboxManifest(name string) string {
	return "apiVersion: agents.kruise.io/v1alpha1\nkind: Sandbox\nmetadata: {name: " + name + "}\nspec: {template: {spec: {containers: [{name: main, image: busybox}]}}}\n"
}

func TestRenderPrintsEverySandboxOfAFile(t *testing.T) {
	three := sandboxManifest("a") + "---\n" + sandboxManifest("b") + "---\n" + sandboxManifest("c")
	for _, path := range []string{tempFile(t, "cr.yaml", strings.ReplaceAll(three, "\n", "\r")), filepath.Dir(tempFile(t, "BOXES.YAML", three))} {
		out, err := runSeedbed(t, "", "render", "-f", path)
		NewWithT(t).Expect(strings.Count(out, "kind: Pod\n"), err).To(Equal(3))
	}
}

func TestRenderRejectsFilesThatItWouldMisread(t *testing.T) {
	first := sandboxManifest("a") + "---\n"
	for content, cause := range map[string]string{
		sandboxManifest("a") + sandboxManifest("b"):                            `line 5: the key "apiVersion" was already given at line 1`,
		first + "# Zo\xeb\n":                                                   "line 6: the file is not UTF-8",
		first + strings.Replace(sandboxManifest("b"), "Sandbox", "SANDBOX", 1): "line 6: a hub has no kind SANDBOX",
		first + strings.Replace(sandboxManifest("b"), "kruise", "kruse", 1):    "write apiVersion: agents.kruise.io/v1alpha1",
		first + strings.Replace(sandboxManifest("a"), "busybox", "other", 1):   "line 6: the Sandbox a is also defined at",
		first + sandboxManifest(`""`):                                          "line 6: metadata.name: Required",
		first + sandboxManifest("b, lables: {}"):                               `unknown field "metadata.lables"`,
		first + sandboxManifest("b, namespace: 2027"):                          "line 6: in metadata",
	} {
		NewWithT(t).Expect(runSeedbed(t, "", "render", "-f", tempFile(t, "box.yaml", content))).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestPodSpecIsRejectedIfPartOfItWouldBeIgnored(t *testing.T) {
	const spec = "version: 3\ncontainers: [{name: web, image: nginx}]\n"
	for content, cause := range map[string]string{
		spec + spec:           `line 3: the key "version" was already given at line 1`,
		spec + "---\n" + spec: "line 4: a second document",
		spec + "# Zo\xeb\n":   "line 3: the file is not UTF-8",
	} {
		NewWithT(t).Expect(runSeedbed(t, content, "podspec", "validate", "-")).Error().To(MatchError(ContainSubstring(cause)))
	}
}

func TestChartValuesAcceptStdinUTF16AndEmptyKeys(t *testing.T) {
	g, cmd := NewWithT(t), &cobra.Command{}
	flags := addChartFlags(cmd)
	cmd.SetIn(strings.NewReader("podAnnotations:\n#  team: blue\nimage:\nextraArgs:\n"))
	g.Expect(cmd.ParseFlags([]string{"--values", "-", "--values", tempFile(t, "utf16.yaml", "\xff\xfer\x00e\x00p\x00l\x00i\x00c\x00a\x00s\x00:\x00 \x003\x00")})).To(Succeed())
	values, err := flags.values()
	g.Expect(values, err).To(HaveKeyWithValue("replicas", BeEquivalentTo(3)))
	for _, chart := range []install.Chart{install.Hub, install.Seedlet} {
		g.Expect(chart.Render(t.Context(), values)).Error().NotTo(HaveOccurred())
	}

	g.Expect(install.Hub.Render(t.Context(), install.Values{"fleetID": 2027})).Error().To(MatchError(ContainSubstring("--set-string")))
	g.Expect(cmd.ParseFlags([]string{"--set-string", "fleetID=2027"})).To(Succeed())
	g.Expect(flags.values()).To(HaveKeyWithValue("fleetID", "2027"))
}

func TestKubeconfigWithoutServerFailsBeforeAnyRequest(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	defaults := clientcmd.ClusterDefaults
	clientcmd.ClusterDefaults.Server = server.URL
	defer func() { clientcmd.ClusterDefaults = defaults }()

	file := "apiVersion: v1\nkind: Config\nclusters: [{name: hub, cluster: {server: '" + server.URL + "'}}]\ncontexts: [{name: hub, context: {cluster: hub}}, {name: old, context: {cluster: gone}}]\n"
	for current, cause := range map[string]string{`""`: `no current context: choose the hub's context with --context or "kubectl config use-context"; available: hub, old`, "old": `names the cluster "gone"`} {
		for _, command := range []string{"status", "install", "doctor"} {
			NewWithT(t).Expect(runSeedbed(t, "", command, "--kubeconfig", tempFile(t, "config", file+"current-context: "+current))).Error().To(MatchError(ContainSubstring(cause)))
		}
	}
	NewWithT(t).Expect(calls.Load()).To(BeZero())
}

package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAMistypedCommandLineGetsOneLineOfAdvice(t *testing.T) {
	for args, want := range map[string]string{
		"stauts":                     `unknown command "stauts" for "seedbed". Did you mean this? status`,
		"describe sandbox workspace": "received 2; the usage is: seedbed describe [KIND/]NAME",
		"token create":               "received 0; the usage is: seedbed token create ",
		"exec workspace ls":          `then "--", then the command`,
	} {
		var out strings.Builder
		g, root := NewWithT(t), New()
		root.SetErr(&out)
		g.Expect(Main(t.Context(), root, strings.Fields("seedbed "+args))).NotTo(BeZero())
		g.Expect(strings.Split(strings.TrimSpace(out.String()), "\n")).To(ConsistOf(ContainSubstring(want)), args)
	}
}

func TestAMistypedSpokeContextIsNamed(t *testing.T) {
	kubeconfig := tempFile(t, "config", `{apiVersion: v1, kind: Config, contexts: [{name: east, context: {cluster: east}}]}`)
	_, _, err := (&spokeFlags{kubeconfig: kubeconfig, context: "eats"}).connect(addClusterFlags(New(), namespaced))
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring(`has no context "eats"`)))
}

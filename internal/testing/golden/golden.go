// Package golden compares a renderer's output with golden files, which hold the reviewed, expected output.
package golden

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/internal/render/plan"
)

var update = flag.Bool("update", false, "overwrite the golden files with the current output")

// Each renders every testdata/*.in.yaml, and compares the plan with the .out.yaml file of the same name.
func Each(t *testing.T, render func(input []byte) (*plan.Plan, error)) {
	inputs, _ := filepath.Glob("testdata/*.in.yaml")
	NewWithT(t).Expect(inputs).NotTo(BeEmpty())
	for _, input := range inputs {
		t.Run(filepath.Base(input), func(t *testing.T) {
			g, output := NewWithT(t), strings.Replace(input, ".in.", ".out.", 1)
			data, err := os.ReadFile(input)
			g.Expect(err).NotTo(HaveOccurred())
			p, err := render(data)
			g.Expect(err).NotTo(HaveOccurred())
			if *update {
				g.Expect(os.WriteFile(output, []byte(format(g, p)), 0o600)).To(Succeed())
			}
			wanted, err := os.ReadFile(output)
			g.Expect(strings.Split(format(g, p), "\n"), err).To(BeComparableTo(strings.Split(string(wanted), "\n")))
		})
	}
}

// format returns a plan as YAML: its notes as comments, followed by its objects.
func format(g Gomega, p *plan.Plan) string {
	var out strings.Builder
	for _, note := range p.Notes {
		fmt.Fprintf(&out, "# %s\n", note)
	}
	for _, item := range p.Items {
		manifest, err := plan.Manifest(item.Object)
		g.Expect(err).NotTo(HaveOccurred())
		data, err := yaml.Marshal(manifest)
		g.Expect(err).NotTo(HaveOccurred())
		fmt.Fprintf(&out, "--- # stage %d, from %s\n%s", item.Stage, item.Field, data)
	}
	return out.String()
}

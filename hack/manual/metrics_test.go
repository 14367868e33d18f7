package manual

import (
	"go/ast"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// TestMetricReference reads the source, and not a registry, because a metric has no series until its object exists.
func TestMetricReference(t *testing.T) {
	g := NewWithT(t)
	var rows [][]string
	for _, file := range parse(g, "hub/metrics/*.go") {
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok {
				if row := metricRow(call); row != nil {
					rows = append(rows, row)
				}
			}
		}
	}
	g.Expect(rows).To(ContainElements(ContainElement("gauge"), ContainElement("counter"), ContainElement("histogram")))
	slices.SortFunc(rows, slices.Compare)

	p := newPage("Metrics", "hub/metrics",
		"The leading hub serves these metrics at `:8080/metrics`, together with those of controller-runtime. A standby serves only those of its relay. "+
			"[Monitoring](../admins/monitoring.md) says how to collect them, and has the alerts.")
	p.tableOf(rows, "Metric", "Type", "Labels", "Meaning")
	p.expectInFile(t, "metrics.md")
}

// metricRow returns the row for a call that declares a metric by its name, help text and labels. For any other call it returns nil.
func metricRow(call *ast.CallExpr) []string {
	function, ok := call.Fun.(*ast.Ident)
	if !ok {
		return nil
	}
	metricType := map[string]string{"describe": "gauge", "histogram": "histogram"}[function.Name]
	if metricType == "" {
		return nil
	}
	args := stringLiterals(call.Args)
	name := "seedbed_" + strings.TrimPrefix(args[0], "seedbed_")
	if strings.HasSuffix(name, "_total") {
		metricType = "counter"
	}
	return []string{code(name), metricType, code(args[2:]...), prose(args[1])}
}

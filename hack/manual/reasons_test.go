package manual

import (
	"go/ast"
	"go/token"
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"
)

// TestReasonReference requires each constant ReasonX to have a comment that starts "ReasonX means that", in a group whose
// comment starts with the heading, "Reasons of ...".
func TestReasonReference(t *testing.T) {
	g := NewWithT(t)
	p := newPage("Reasons", "the constants in apis/",
		"A condition's reason is a fixed word that programs can match. Its message is for people, and may change in any release. "+
			"[Find out why a workload waits](../tenants/status.md) says which condition to read first.")
	for _, file := range append(parse(g, "apis/seedbed/*/*.go"), parse(g, "apis/agents/*/*.go")...) {
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.CONST {
				writeReasons(g, p, group)
			}
		}
	}
	p.expectInFile(t, "reasons.md")
}

func writeReasons(g Gomega, p *page, group *ast.GenDecl) {
	var rows [][]string
	for _, spec := range group.Specs {
		constant := spec.(*ast.ValueSpec)
		name := constant.Names[0].Name
		if !strings.HasPrefix(name, "Reason") {
			continue
		}
		meaning, documented := strings.CutPrefix(prose(constant.Doc.Text()), name+" means that ")
		g.Expect(documented).To(BeTrue(), `The comment of %s must start with "%[1]s means that".`, name)
		g.Expect(group.Doc.Text()).To(HavePrefix("Reasons "), "The comment of the group that has %s is its heading.", name)
		rows = append(rows, []string{code(stringLiterals(constant.Values)...), string(unicode.ToUpper(rune(meaning[0]))) + meaning[1:]})
	}
	if len(rows) == 0 {
		return
	}
	p.paragraph("## %s", strings.TrimSuffix(prose(group.Doc.Text()), "."))
	p.tableOf(rows, "Reason", "Meaning")
}
